"""The same data in another form gives the same answer: in training, as a test set, and at prediction."""

import decimal
import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

import harness
from harness import Dataset, UsageError

ROWS = 40


def arrow(kind):
    return lambda column: pd.Series(pa.array(column).cast(kind), dtype=pd.ArrowDtype(kind))


def cast(*dtypes):
    return [lambda column, dtype=dtype: column.astype(dtype) for dtype in dtypes]


def each(convert):
    return lambda column: column.astype(object).map(convert, na_action="ignore").where(column.notna(), None)


def big_endian(column):
    return pd.Series(column.to_numpy().astype(column.dtype.newbyteorder(">")))


NUMBERS = [*cast("Float64", "float32", "float16", "double[pyarrow]", "Sparse[float]", object), big_endian]
LABELS = [*cast(object, "category", "string", pd.ArrowDtype(pa.string())), arrow(pa.dictionary(pa.int8(), pa.string()))]
FORMS = {
    "size": [*NUMBERS, each(decimal.Decimal), each(str), arrow(pa.decimal128(9, 2))],
    "count": [*NUMBERS, *cast("uint8", "Int16", "int64[pyarrow]", "Sparse[int]"), each(str)],
    "flag": [*cast(object, "bool[pyarrow]", "Float32"), each(str), each(lambda flag: str(flag).upper())],
    "city": LABELS,
    "shop": [*NUMBERS, *cast("Int64", "int16[pyarrow]", "category"), each(lambda code: f"{code:.0f}")],
    "day": [
        *cast("M8[s]", "M8[ms]", "timestamp[us][pyarrow]"),
        arrow(pa.date32()),
        each(pd.Timestamp.date),
        each(lambda day: f"{day:%d %B %Y}"),
        lambda days: days.dt.to_period("D"),
    ],
    "moment": [
        *cast("datetime64[ns, Asia/Tokyo]", object),
        arrow(pa.timestamp("s", "America/Lima")),
        each(lambda moment: moment.tz_convert("Europe/Oslo").isoformat()),
    ],
    "wait": [
        *cast("m8[s]", "duration[ns][pyarrow]"),
        each(pd.Timedelta.to_pytimedelta),
        each(lambda wait: (pd.Timestamp(0) + wait).time()),
        each(lambda wait: f"{wait.seconds // 3600}h {wait.seconds // 60 % 60}m"),
    ],
}
TARGETS = {
    "integers": ([3, 10, -1], [*cast("int8", "Int64", "int32[pyarrow]", "category", object), big_endian]),
    "flags": ([False, True], cast("boolean", "bool[pyarrow]", "category", object)),
    "words": (["no", "yes", "maybe"], LABELS),
    "amounts": (np.arange(50) / 4, NUMBERS),
}


def pick(random, choices):
    return choices[random.integers(len(choices))]


def make_frame(random, target):
    def drawn(values, dtype=None, gaps=0.15):
        return pd.Series(random.choice(values, ROWS), dtype=dtype).mask(random.random(ROWS) < gaps)

    return pd.DataFrame(
        {
            "size": drawn(np.arange(-20, 20) / 4),
            "count": drawn([0, 0, 1, 7], gaps=0),
            "flag": drawn([True, False], "boolean"),
            "city": drawn(["Graz", "Köln", "Ulm"], "str"),
            "shop": drawn([2.0, 10.0, 11.0]),
            "day": drawn(np.array(["1601-03-04", "2023-11-05", "2024-02-29", "9999-12-31"], "M8[us]")),
            "moment": drawn(np.datetime64("2024-03-30", "us") + np.arange(9).astype("m8[h]") * 7).dt.tz_localize("UTC"),
            "wait": drawn(np.arange(5, 900, 50).astype("m8[m]").astype("m8[us]")),
            "y": drawn(TARGETS[target][0], gaps=0),
        }
    )


def another_form(random, frame, target, name):
    """Each column takes a type of its own, and the table is a DataFrame or a file."""
    forms = FORMS | {"y": TARGETS[target][1]}
    changed = pd.DataFrame({column: pick(random, forms[column])(frame[column]) for column in frame})
    container = pick(random, ["frame", "frame", "csv", "parquet"])
    if container == "frame":
        return changed.set_axis(random.permutation(len(frame)))
    if container == "csv":
        changed.assign(size=frame["size"]).to_csv(name, index=False, na_rep=pick(random, ["", "?", "NULL"]))
    else:
        frame.assign(day=changed["day"].astype(str), city=changed["city"]).to_parquet(name)
    return Path(name)


def assert_same_table(table, expected):
    assert not table.is_sparse or table.numbers.data.all()
    numbers = table.numbers.toarray() if table.is_sparse else table.numbers
    np.testing.assert_array_equal(numbers, expected.numbers)
    np.testing.assert_array_equal(table.codes, expected.codes)
    np.testing.assert_array_equal(table.y, expected.y)
    assert (table.task.name, list(table.task.classes)) == (expected.task.name, list(expected.task.classes))
    assert (table.labels.tolist(), table.labels.dtype.kind) == (expected.labels.tolist(), expected.labels.dtype.kind)


@pytest.mark.parametrize("seed", range(len(TARGETS)))
def test_a_table_means_the_same_in_every_form(load, seed):
    random, target = np.random.default_rng(seed), list(TARGETS)[seed % len(TARGETS)]
    frame, options = make_frame(random, target), {"categorical": "shop", "shuffle": True, "keep": list(FORMS)}
    expected = load(frame, **options)
    assert_same_table(load(another_form(random, frame, target, "all"), **options), expected)

    parts = frame[:30], frame[30:].reset_index(drop=True)
    training, test = (another_form(random, part, target, f"part{len(part)}") for part in parts)
    assert_same_table(load(training, test=test, **options), expected)

    # A full tree tells every row apart, so it gives back each one's target only if it reads the row as before.
    model = fit(another_form(random, frame, target, "all"), categorical="shop")
    for size in (1, 3, ROWS):
        rows = frame.sample(size, random_state=random).reset_index(drop=True)
        predicted = model.predict(another_form(random, rows, target, "new"))
        np.testing.assert_array_equal(predicted, rows["y"])


def with_written_zeros(X):
    rows, columns = np.indices(X.shape).reshape(2, -1)
    return scipy.sparse.coo_array((X.ravel(), (rows, columns)))


def masked(values):
    return np.ma.array(np.nan_to_num(values, nan=77), mask=np.isnan(values))


MATRICES = [
    lambda X: np.asfortranarray(X, ">f4"),
    lambda X: np.where(np.isnan(X), pd.NA, X),
    lambda X: masked(X).astype(int),
    lambda X: pd.DataFrame(X).astype("Sparse[float]"),
    lambda X: np.rec.fromarrays(X.T.astype(">f8"), names="0,1,2"),
    np.ndarray.tolist,
    masked,
    scipy.sparse.csc_matrix,
    with_written_zeros,
]
VECTORS = [lambda y: y.astype(">i2"), np.ma.array, pa.array]


def test_a_matrix_means_the_same_in_every_form(load):
    random = np.random.default_rng(0)
    X = np.column_stack([random.permutation(ROWS), random.choice([0, 0, -2, 5, np.nan], (ROWS, 2))])
    y = random.integers(3, size=ROWS)
    expected = load(Dataset(X, y), shuffle=True)
    for form, vector in zip(MATRICES, itertools.cycle(VECTORS)):
        assert_same_table(load(Dataset(form(X), vector(y)), shuffle=True), expected)
    for source in (Dataset(masked(X), y), Dataset(with_written_zeros(X), y), pd.DataFrame(X).assign(y=y)):
        model = fit(source, **({} if isinstance(source, Dataset) else {"keep": "0"}))
        for form in MATRICES:
            np.testing.assert_array_equal(model.predict(form(X)), y)


@pytest.mark.parametrize("estimator", ["sklearn-cart", "sklearn-gbdt[n_estimators=3]"])
def test_a_sparse_model_takes_missing_values_that_it_never_saw(estimator):
    X = np.array([[0], [0], [1], [5]] * 3, float)
    sparse, dense = (fit(Dataset(form(X), X[:, 0] / 3), estimator) for form in (scipy.sparse.csr_array, np.array))
    np.testing.assert_array_equal(sparse.predict([[np.nan]]), dense.predict([[np.nan]]))


def fit(source, estimator="sklearn-cart", **options):
    named = {} if isinstance(source, Dataset) else {"target": "y"}
    return harness.fit(estimator, source, mode="defaults", threads=1, **named, **options)


@pytest.fixture(scope="module")
def parcels():
    """Two rows, in which every column could be misread."""
    frame = pd.DataFrame(
        {
            "weight": ["80 kg", "5 kg"],
            "share": ["12%", "3%"],
            "price": ["1.200", "950"],
            "rate": ["0,5", "0,25"],
            "sent": ["13/02/2024", "01/03/2024"],
            "seen": ["2024-01-01 10:00Z", "2024-01-02 10:00Z"],
            "wait": ["2h 5m", "45m"],
            "size": ["large", "small"],
            "y": ["1", "0"],
        }
    )
    return frame, pickle.loads(pickle.dumps(fit(frame, decimal="comma", missing="unknown")))


def test_new_rows_are_read_with_the_formats_of_training(parcels):
    frame, model = parcels
    assert list(model.predict(frame)) == ["1", "0"]
    assert list(model.classes_) == list(model.predict_proba(frame)) == ["0", "1"]
    assert list(model.predict(frame[1:].assign(weight=5))) == ["0"]
    assert len(model.predict(frame.assign(weight=["unknown", "tba"]), missing="tba")) == 2


@pytest.mark.parametrize(
    ("name", "cell", "cause"),
    [
        ("weight", "80 g", "in 'kg' .* now has numbers in 'g'"),
        ("share", 0.12, "in '%' .* now has bare numbers"),
        ("price", 1.2, "thousands set off by points"),
        ("sent", "02/13/2024", "day-first dates .* --dates month-first"),
        ("sent", pd.Timestamp("2024-02-13", tz="Asia/Tokyo"), "without a time zone"),
        ("seen", "2024-01-01 10:00", "with a time zone"),
        ("wait", 125, "held durations"),
        ("size", 1, "held labels such as 'large'"),
    ],
)
def test_a_change_of_meaning_is_named(parcels, name, cell, cause):
    frame, model = parcels
    with pytest.raises(UsageError, match=f"column '{name}' .*{cause}|column '{name}' {cause}"):
        model.predict(frame.assign(**{name: cell}))


def test_levels_that_pandas_reads_as_nan_are_restored_or_named(write):
    path = write("homes.csv", "alley,garage,y\nNA,NA,1\npaved,None,2\nNA,brick,3\npaved,brick,4\n")
    model, frame = fit(path), pd.read_csv(path)
    assert list(model.predict(frame[2:])) == [3, 4]
    with pytest.raises(UsageError, match=r"'garage' has NaN.*'NA', 'None'.*keep_default_na=False"):
        model.predict(frame)
    assert list(model.predict(pd.read_csv(path, keep_default_na=False))) == [1, 2, 3, 4]
