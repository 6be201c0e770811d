import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.data.readers.text.dialects import Dialect, find_dialect


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,5;2,5\n3,25;4,75\n", Dialect(";")),
        ("1,5 2,5\n3,25 4,75\n", Dialect(" ")),
        ("2024-01-01 10:00,5\n2024-01-02 11:30,7\n", Dialect(",")),
        ("1,a|b,3\n2,c|d,4\n", Dialect(",")),
        ("Sales, by region: 2024\nx\ty\n1\t2\n3\t4\n", Dialect("\t")),
        ("x,y\n'90s music,1\njazz,2\n'80s music,3\n", Dialect(",")),
        ("x,y\n'Smith, Ann',1\n'Jones, Bo',2\n", Dialect(",", "'")),
        ('x,y\n"say \\"no\\", twice",1\nyes,2\n', Dialect(",", escape="\\")),
        ('x,y\n"C:\\data\\",1\n"D:\\",2\n', Dialect(",")),
        ("one\ntwo\n", Dialect(",")),
    ],
)
def test_a_file_that_reads_in_two_ways(text, expected):
    assert find_dialect(text.splitlines(keepends=True), None) == expected


CELLS = st.sampled_from(
    ["12", "-0.5", "1,5", "Ann", "O'Brien", "New York, NY", 'a "b"', "10:30", "2024-01-02 10:30", ""]
)


@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=5, max_size=20), st.sampled_from(",;\t|^~"))
def test_what_the_csv_module_writes_is_read_back(rows, separator):
    rows = [["name", "size", "kind"], *map(list, rows)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    lines = text.getvalue().splitlines(keepends=True)
    assert list(find_dialect(lines, None).reader(lines)) == rows
