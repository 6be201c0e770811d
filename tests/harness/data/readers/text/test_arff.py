import numpy as np
import pandas as pd
import pytest

from harness import UsageError

HEADER = "@relation r\n@attribute x integer\n@attribute kind {NULL,'a b',c}\n@attribute y {no,yes}\n@data\n"


def dated(pattern, *cells):
    rows = "".join(f"'{cell}',{row}\n" for row, cell in enumerate(cells))
    return f"@relation r\n@attribute d date {pattern}\n@attribute y real\n@data\n{rows}"


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "0.5,NULL,no\n?,'a b',yes\n0,?,no\n",
        HEADER + '0.5\tNULL\tno\n?  "a b" yes\n0 , ? , no\n',
        HEADER + "0.5,NULL,no % it's, well\n  % between\n?,'a\\040b',yes%glued\n0,,no,\n",
        HEADER + "{0 0.5}\n{0 ?, 1 'a b', 2 yes}\n{1 ?}\n",
        "  % about\n@RELATION\tr\n@ATTRIBUTE\t'x'\tREAL % cm\n@attribute kind{ NULL 'a b' c } % {d}\n"
        "@attribute y {no,yes}\n@DATA\n0.5,NULL,no\n?,'a b',yes\n0,?,no\n",
    ],
    ids=["plain", "white space", "comments", "sparse", "declarations"],
)
def test_each_spelling_gives_the_declared_values(load, text):
    table = load(text, target=None)
    np.testing.assert_array_equal(table.numbers[:, 0], [0.5, np.nan, 0])
    assert (list(table.levels[0]), list(table.codes[:, 0]), list(table.y)) == (["a b", "NULL"], [2, 1, 0], [0, 1, 0])


def test_a_percent_sign_in_a_declared_value_starts_no_comment(load):
    assert list(
        load("@relation r\n@attribute x real\n@attribute y {5%,9%}\n@data\n1,5%\n2,9% % no\n").task.classes
    ) == [
        "5%",
        "9%",
    ]


def test_rows_have_the_weights_that_the_file_gives(load, write):
    write("test.arff", HEADER + "5,c,no\n")
    table = load(HEADER + "1,c,no,{3}\n{0 7,2 yes} {0.5}\n3,c,no, {0.5}\n4,c,yes\n", test="test.arff")
    np.testing.assert_allclose(table.weights / table.weights[-1], [3, 0.5, 0.5, 1, 1])


@pytest.mark.parametrize(
    ("pattern", "cells"),
    [
        ("yyMMdd", ["500102", "300304"]),
        ('"MM/dd/yyyy"', ["01/02/1950", "03/04/2030"]),
        ("'yyyy.dd.MM'", ["1950.02.01", "2030.04.03"]),
        ("\"d MMM yyyy 'at' h a Z\"", ["2 Jan 1950 at 2 AM +0200", "3 Mar 2030 at 11 PM -0100"]),
        ("", ["1950-01-02T00:00:00", "2030-03-04T00:00:00"]),
    ],
)
def test_dates_are_read_as_declared(load, pattern, cells):
    days = (pd.to_datetime(["1950-01-02", "2030-03-04"]) - pd.Timestamp(0)).days
    assert list(load(dated(pattern, *cells)).numbers[:, 0]) == list(days)


def test_a_declared_time_of_day_is_in_seconds(load):
    assert list(load(dated("HHmm", "0001", "0200")).numbers[:, 0]) == [60, 7200]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,c,no\n% so\n1,c,no,7\n", "line 8 has 4 values for 3 attributes"),
        (HEADER + "1,c,no\n1,d,yes\n", "line 7 has 'd' for 'kind', which is not among its declared values"),
        (HEADER + "1,c,no\nmany,c,yes\n", "line 7 has 'many' for 'x', which is not a number"),
        (HEADER + "{3 1}\n", "line 6 has the index 3"),
        (dated("yyMMdd", "500102", "501302"), "line 6 has '501302' for 'd', which is not a date as yyMMdd"),
        ("@relation r\n@attribute bag relational\n", "line 2 declares the type 'relational'"),
    ],
    ids=["width", "nominal", "numeric", "index", "date", "type"],
)
def test_a_mistake_is_named_with_its_line(load, text, message):
    with pytest.raises(UsageError, match=message):
        load(text)
