import numpy as np
import pandas as pd
import pytest

from harness import Dataset, UsageError
from harness.data.loading.building import make_table


def column(*cells, times=1, **others):
    """A file in which `x` holds these cells."""
    frame = pd.DataFrame({"x": list(cells) * times, **others})
    return frame.assign(y=np.resize(["a", "b"], len(frame))).to_csv(index=False)


def test_na_is_missing_among_numbers_and_a_level_among_words(load):
    table = load("x,region,y\n1.5,NA,a\nNA,EU,b\n ,None,a\n-,,b\n#DIV/0!,?,a\n")
    np.testing.assert_array_equal(table.numbers[:, 0], [1.5, *[np.nan] * 4])
    assert list(table.codes[:, 0]) == [2, 1, 3, 0, 0]


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (["1,234", "950"], {"decimal": "point"}, [1234, 950]),
        (["1,234", "950"], {"decimal": ","}, [1.234, 950]),
        (["1.234", "2.500"], {}, [1.234, 2.5]),
        (["1.234", "950"], {"decimal": "comma"}, [1234, 950]),
        (["25.461", "28.9", "30.814", "27.001", "26"], {"decimal": "comma"}, [25461, 28900, 30814, 27001, 26000]),
        (["1,234,567", "12,34,567", "1'000"], {}, [1234567, 1234567, 1000]),
        (["USD 1,200.50", "USD 3"], {}, [1200.5, 3]),
        ([" $1,200.50 ", " $(4.50)", " $-   "], {}, [1200.5, -4.5, 0]),
        (["36 m²", "2309 m²"], {}, [36, 2309]),
        (["41 sq ft", "7 sq ft"], {}, [41, 7]),
        (["1 month", "2 months"], {}, [1, 2]),
        (["2309,-", "12,50"], {}, [2309, 12.5]),
        (["$2309/mo", "$99/mo"], {}, [2309, 99]),
        (["0 days 01:00:00", "2 days 00:00:01"], {}, [3600, 172_801]),
        (["25:30", "3:00"], {}, [91_800, 10_800]),
        (["2h 50m", "19h", "1 hr 5 mins", "1m30s"], {}, [10_200, 68_400, 3900, 90]),
        (["PT2H50M", "P1DT1S", "-1 day, 23:00:00", "2 weeks"], {}, [10_200, 86_401, -3600, 1_209_600]),
        (["2H 50M", "1h30"], {}, [10_200, 5400]),
        (["45 min", "5 min"], {}, [45, 5]),
        ([f"ca. {n}.5" for n in range(30)], {}, np.arange(30) + 0.5),
        (["TRUE", "false", "NA"], {}, [1, 0, np.nan]),
        (["12%", "7.5 %"], {}, [12, 7.5]),
        (["$5", "7", "5-"], {}, [5, 7, -5]),
        (["18.30.00", "6:15 PM", "00:00"], {}, [66600, 65700, 0]),
        (["-200,0", "3,5", "-200"], {"missing": -200}, [np.nan, 3.5, np.nan]),
        (["unknown", "3"], {"missing": "unknown"}, [np.nan, 3]),
    ],
)
def test_numbers_as_people_write_them(load, cells, options, numbers):
    np.testing.assert_array_equal(load(column(*cells), **options).numbers[:, 0], numbers)


def test_another_column_settles_a_decimal_mark(load):
    assert list(load(column("1,234", "950", other=["0.5", "2"])).numbers[:, 0]) == [1234, 950]
    assert list(load(column("1,234", "950", other=["0,5", "2"])).numbers[:, 0]) == [1.234, 950]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (column("1,234", "950"), "'x' has numbers such as '1,234', which may mean 1.234 or 1234. Pass --decimal comma"),
        (column("25.461", "28.9", "30.814", "27.001", other=["27,3"] * 4), "'25.461'.*--decimal point"),
        (column("1.234", "950", times=6), "'1.234'"),
        (column("01/02/2024", "03/04/2024"), "'x' has dates such as '01/02/2024'.*--dates day-first"),
        (column("13/02/2024", "02/13/2024"), "no one order"),
        (column(*["2024-01-05"] * 20, "2024-02-30"), "holds dates, but line 22 has '2024-02-30'"),
        (column(*["2024-01-05"] * 20, "soon"), "holds dates, but line 22 has 'soon'"),
        (column(*range(40), "about 5"), "holds numbers, but line 42 has 'about 5'.*--missing.*--categorical 'x'"),
        (column(*[cell for i in range(30) for cell in (i + 0.5, "unknown")]), "line 3 has 'unknown' \\(30 such"),
        (column("$5", "$6", "€7"), "line 4 has '€7'"),
        (column("1,234.5", "1.234,5"), "some a decimal comma"),
        (column("5%", "0.07", "12%"), "'0.07'. Its unit differs from that of '5%'"),
        (column("23-12-30", "23-12-31", "24-01-01"), "--dates day-first or --dates year-first"),
        ("x;y\n11.000;a\n4.500;b\n", "may mean 11.000 or 11000"),
        (column(*range(40), "10k"), "'10k'"),
        (column(*range(40), "tba", "-x"), "pass --missing 'tba' --missing=-x if those mean missing"),
        (column(*(f"2024-01-{day:02}" for day in range(1, 29)), *["not sent"] * 40), "holds dates.*'not sent'"),
        (column(*["01/02/2024"] * 20, "soon"), "has 'soon'.*--dates day-first"),
        (column(*(n + 0.5 for n in range(40)), *["<LOD", "trace", "high"] * 5), "holds numbers.*--missing 'high'"),
        (column(*(f"{n} {unit}" for n in range(30) for unit in ("kg", "g"))), "Its unit differs"),
        (column("2024-01-05 10:00Z", "2024-01-05 11:00"), "line 3 .* no time zone"),
    ],
    ids=range(21),
)
def test_what_is_ambiguous_names_the_column_the_cause_and_the_option(load, text, message):
    with pytest.raises(UsageError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("cells", "options", "meant"),
    [
        (["23-12-30", "24-01-01"], {"dates": "year-first"}, ["2023-12-30", "2024-01-01"]),
        (["12.2019", "01.2020"], {}, ["2019-12-01", "2020-01-01"]),
        (["1/15/76", "2/20/24"], {}, ["1976-01-15", "2024-02-20"]),
        (["15-FEB-65", "01-MAR-05"], {}, ["1965-02-15", "2005-03-01"]),
        (["2024/01/05 3:00:00 PM GMT+3", "2024/01/06 3:00:00 AM GMT-3"], {}, ["2024-01-05 12:00", "2024-01-06 06:00"]),
        (["Monday, January 08, 2024", "Tue, 09 Jan 2024"], {}, ["2024-01-08", "2024-01-09"]),
        (["2024Q1", "Q4 2024"], {}, ["2024-01-01", "2024-10-01"]),
        (
            ["Mar-2018", "April 2018", "Dec-11", "2018 Sept"],
            {},
            ["2018-03-01", "2018-04-01", "2011-12-01", "2018-09-01"],
        ),
        (["15MAR2018:06:00:00", "March 5th, 2018 18:00"], {}, ["2018-03-15 06:00", "2018-03-05 18:00"]),
        (["03.04.2024", "05.04.2024"], {"dates": "month-first"}, ["2024-03-04", "2024-05-04"]),
    ],
)
def test_dates_as_programs_write_them(load, cells, options, meant):
    assert list(pd.to_datetime(load(column(*cells), **options).numbers[:, 0], unit="D")) == list(pd.to_datetime(meant))


@pytest.mark.parametrize("cells", [["9999-12-31", "0001-01-01"], ["31/12/9999", "01/01/0001"]])
def test_the_first_and_the_last_date_are_dates_like_others(load, cells):
    table = load(column(*cells))
    assert list(table.numbers[:, 0]) == list(np.array(["9999-12-31", "0001-01-01"], "M8[D]").astype(int))
    assert "0001-01-01 to 9999-12-31" in table.notes[0]


def test_a_named_index_is_a_column_and_bytes_are_labels(load):
    frame = pd.DataFrame({"region": ["n", "s", "s"], "hash": [b"a", b"\xff", b"a"], "y": [0, 1, 1]}).set_index("region")
    assert load(frame).codes.T.tolist() == [[1, 2, 2], [1, 2, 1]]


def test_a_test_set_that_spells_its_categories_otherwise_stands_out(load):
    table = load("c,y\nred,a\nblue,b\n", test=pd.DataFrame({"c": ["R", "B"], "y": ["a", "b"]}))
    assert table.warnings == ["In 100% of the test set, c has a value that training lacks."]


@pytest.mark.parametrize(("order", "months"), [("day-first", [2, 4]), ("month-first", [1, 3])])
def test_the_order_of_dates_can_be_said(load, order, months):
    table = load(column("01/02/2024 06:30", "03/04/2024 7:00 PM"), dates=order)
    parts = dict(zip(table.columns, table.numbers.T.tolist(), strict=True))
    assert (parts["x (month)"], parts["x (hour)"]) == (months, [6.5, 19])


@pytest.mark.parametrize(
    ("cells", "levels", "said"),
    [
        (["1st", "2nd", "3rd"], 3, None),
        (["A1", "A2", "B1"], 3, None),
        (["AA", "Aa", "aa"], 3, None),
        (["Paris", "PARIS", "paris", "Rome"], 2, "as 'Paris'"),
        (["02134", "10001", "94110"], 3, "begin with a zero"),
        (["Graz", "Graz", "\uff27\uff52\uff41\uff5a", "New\xa0York", "New York"], 2, "as 'Graz'"),
        ([f"{'EK'[n % 2]}{n}.5" for n in range(30)], 30, None),
        ([f"{n}{seat}" for n in range(1, 11) for seat in "ABCDEF"], 60, "mixes numbers with other text"),
        (["10s", "5h", "2d"], 3, None),
        (["Market 2018", "Decade 2010"], 2, None),
        ([*range(30), *"ABC" * 3, *[""] * 300], 33, "mixes numbers with other text"),
    ],
    ids=str,
)
def test_what_stays_a_category(load, cells, levels, said):
    table = load(column(*cells, times=2))
    assert table.codes.max() == levels
    notes = " ".join(note for note in table.notes if note.startswith("Read"))
    assert said in notes if said else not notes


def test_categories_can_be_declared_one_by_one_or_all_at_once(load):
    text = "zip,shop,size,y\n01,7,0.5,3\n1,8,2,4\n1,7,2,5\n"
    assert list(load(text, categorical="zip").codes[:, 0]) == [1, 2, 2]
    everything = load(text, categorical="all")
    assert (list(everything.is_categorical), everything.task.name) == ([True, True, False], "regression")


def test_identifiers_and_counters_are_left_out_unless_kept(load):
    random = np.random.default_rng(0)
    unique = random.permutation(10_000)[:30]
    frame = pd.DataFrame({"n": range(1, 31), "code": [f"k{i}" for i in unique], "CustomerID": unique, "income": unique})
    frame["y"] = random.integers(0, 2, 30)
    assert load(frame).columns == ["income"]
    assert load(frame, keep="n,customerid", drop="income").columns == ["n", "CustomerID"]


def test_text_in_a_frame_is_read_as_in_a_file(load):
    frame = pd.DataFrame({0: ["1.5", " ", "3"], 1: pd.Series([2, "?", 4.5], dtype=object), 2: [True, False, True]})
    np.testing.assert_array_equal(load(frame, target=2).numbers, [[1.5, 2], [np.nan, np.nan], [3, 4.5]])


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (column(-999, 3, 5, 4, 4, times=4), "--missing=-999"),
        (column(1, 2, times=12, order_id=np.arange(24) // 2), "--group order_id"),
    ],
    ids=range(2),
)
def test_suspicious_columns_get_a_warning(load, text, warning):
    [only] = load(text).warnings
    assert warning in only


@pytest.mark.parametrize("as_arrays", [False, True])
@pytest.mark.parametrize(
    ("y", "mark"),
    [
        (["yes", "no", "NA"] * 10, "NA"),
        ([0, 1, -999] * 10, -999),
        ([*np.arange(29) / 4, -999], -999),
        ([*np.arange(27) / 4, *[9999] * 3], 9999),
    ],
    ids=["class", "code", "once", "high"],
)
def test_a_mark_in_the_target_is_asked_about_and_either_answer_settles_it(load, y, mark, as_arrays):
    frame = pd.DataFrame({"x": np.ones(30), "y": y})
    source = Dataset(np.ones((30, 1)), frame["y"]) if as_arrays else frame
    with pytest.raises(UsageError, match=f"target 'y' has '{mark}'.*--missing.'?{mark}.*--keep y"):
        load(source)
    assert load(source, missing=mark).rows == 30 - y.count(mark)
    assert load(source, keep="y").rows == 30


@pytest.mark.parametrize("y", [["+", "-", "0"], ["yes", "None"], ["none", "mild", "severe"], [-1, 0, 1], [60, 80, 99]])
def test_an_ordinary_target_is_not_asked_about(load, y):
    assert len(list(load(pd.DataFrame({"x": 1, "y": y * 10})).task.classes)) == len(y)


def test_one_message_has_every_question(load):
    strays = [*map(str, range(29)), "V57"]
    with pytest.raises(UsageError, match=r"3 questions are open.\n1. column 'a'.*\n2. column 'b'.*\n3. the target"):
        load(pd.DataFrame({"a": strays, "b": strays, "x": 1, "y": ["yes", "no", "N/A"] * 10}))


def test_a_number_and_its_numeral_are_one_class(load):
    table = load(Dataset(np.ones((8, 1)), pd.Series(["0", 1, 0.0, "1"] * 2)))
    assert (list(table.task.classes), list(table.y)) == (["0", "1"], [0, 1] * 4)


def test_long_numerals_stay_apart_as_classes(load):
    assert load(f"x,y\n1,{2**53}\n1,{2**53 + 1}\n").labels.tolist() == [2**53, 2**53 + 1]


def test_rows_without_a_target_a_time_or_any_weight_are_left_out_and_counted(load):
    table = load("x,t,w, Y \n1,1,1,a\n5,2,1,\n6,,1,a\n7,4,0,a\n3,5,3,b\n", time="t", weight="w")
    assert (table.columns, list(table.numbers[:, 0]), list(table.weights)) == (["x"], [1, 3], [0.5, 1.5])
    assert table.notes == [
        f"Left out 1 row {why}." for why in ("without a target", "without a time", "with a weight of 0")
    ]


def test_any_class_can_be_the_positive_one(load):
    text = "x,y\n1,Bad\n2,good\n3,good\n"
    assert (list(load(text).task.classes), list(load(text, positive="bad").task.classes)) == (
        ["Bad", "good"],
        ["good", "Bad"],
    )
    table = load(text + "4,fair\n", positive="good")
    assert (table.task.name, list(table.task.classes), list(table.y)) == ("binary", ["not good", "good"], [0, 1, 1, 0])


def test_a_sample_is_stratified(load):
    y = np.repeat([0, 1, 2], [900, 99, 1])
    table = load(Dataset(np.arange(1000.0).reshape(-1, 1), y), max_rows=100)
    assert list(np.bincount(table.y)) == [89, 10, 1]
    assert list(y[table.numbers[:, 0].astype(int)]) == list(table.y)


def test_a_test_file_is_matched_by_name_and_typed_with_the_training_file(load, write):
    write("test.csv", "Y;colour;x\nB;green;2,5\na;red;4\n")
    table = load("x;colour;y\n1;red;a\n3;blue;B\n", test="test.csv")
    assert (list(table.numbers[:, 0]), list(table.codes[:, 0]), list(table.y)) == (
        [1, 3, 2.5, 4],
        [3, 1, 2, 3],
        [0, 1, 1, 0],
    )
    assert list(table.given_tests[0][0]) == [False, False, True, True]


def test_a_registered_dataset_takes_the_options_too(load):
    table = load("titanic", target="sex", drop="age", max_rows=100)
    assert (list(table.task.classes), table.rows, len(table.columns)) == (["female", "male"], 100, 2)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,y\n1,a\n", {"target": None}, "--target.*It has x, y"),
        ("x,Churn\n1,a\n", {"target": "chrun"}, "Did you mean 'Churn'"),
        ("x,y,y\n1,2,a\n", {}, "columns 2 and 3 are both named 'y'"),
        ("x,y\n1,a\n2,a\n", {}, "nothing to learn"),
        ("y,z\na,1\nb,2\n", {"drop": "z"}, "no column to learn from"),
        ("x,y\n1,a\n2,b\n", {"drop": "y"}, "--target and --drop both name 'y'"),
        ("x,y\n1,a\n2,b\n", {"positive": "c"}, "Unknown class"),
        ("x,w,y\n1,1,a\n2,-1,b\n", {"weight": "w"}, "row 2 has -1"),
        ("x,t,y\n1,soon,a\n2,late,b\n", {"time": "t"}, "needs dates or numbers"),
        ("x,y\n1,2024-01-01\n2,2024-01-02\n", {}, "holds dates"),
        ("x,y\n1,a\n2,b\n", {"test": pd.DataFrame({"x": [1]})}, "test set has no column 'y'"),
        ("x,y\n1,a\n2,b\n", {"test": pd.DataFrame({"x": [1], "y": ["a."]})}, "classes that training lacks: 'a.'"),
        ("x,y\n1,a\n2,b\n", {"encoding": "klingon"}, "--encoding can't be 'klingon'"),
        ("x,y\n" + "".join(f"1,name{i}\n" for i in range(50)), {}, "50 classes in 50 rows"),
    ],
    ids=range(14),
)
def test_mistakes_are_explained(load, text, options, message):
    with pytest.raises(UsageError, match=message):
        load(text, **options)


def test_a_dropped_column_is_not_checked(load):
    assert load("x,when,y\n1,01/02/2024,a\n1,03/04/2024,b\n", drop="when").columns == ["x"]


def test_a_column_of_lists_is_named(load):
    with pytest.raises(UsageError, match="'tags'"):
        load(pd.DataFrame({"tags": [[1], [2]], "y": [0, 1]}))


@pytest.mark.parametrize(
    ("y", "task"),
    [
        ([True, False] * 20, "binary"),
        ([1, 2] * 20, "binary"),
        (list("abcd") * 10, "multiclass"),
        ([3, 4, 5, 6] * 10, "multiclass"),
        ([0.5, 1, 2, 3] * 10, "regression"),
        (list(range(40)), "regression"),
    ],
)
def test_the_task_is_inferred(y, task):
    assert make_table("t", Dataset(np.ones((40, 1)), y)).task.name == task


def test_the_dtype_of_a_column_does_not_change_its_content():
    frame = pd.DataFrame({"c": ["b", "a", None, "b"], "x": [1, None, 3, 4]})
    forms = [{}, {"c": object, "x": "Int64"}, {"c": pd.CategoricalDtype(["z", "b", "a"]), "x": "double[pyarrow]"}]
    assert len({make_table("t", Dataset(frame.astype(form), [0, 1, 0, 1])).content_hash for form in forms}) == 1
