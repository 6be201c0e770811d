"""The same data in another form gives the same answer."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge

import reference_impls as impls
from reference_impls.core.inputs import Categories

ROWS = 60
ONE = {"n_jobs": 1}
FEW = {"n_estimators": 2, "n_jobs": 1}
MODELS = [
    impls.XGBoostClassifier(**FEW),
    impls.LightGBMRegressor(min_samples_leaf=2, min_data_per_group=2, **FEW),
    impls.CatBoostClassifier(**FEW),
    impls.GBDTRegressor(**FEW),
    impls.CARTClassifier(**ONE),
    impls.C45Classifier(**ONE),
    impls.ID3Classifier(**ONE),
    impls.RandomForestRegressor(**FEW),
    impls.ExtraTreesClassifier(**FEW),
    impls.AdaBoostClassifier(**FEW),
    impls.BaggingRegressor(**FEW),
    impls.RandomTreesEmbedding(**FEW),
]

pytestmark = pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")


def objects(values, mark=None, convert=lambda value: value):
    return pd.Series([mark if pd.isna(value) else convert(value) for value in values], dtype=object)


def masked(values):
    """Under the mask lies a number that would do harm."""
    return np.ma.masked_array(np.nan_to_num(values, nan=7), np.isnan(values))


def with_written_zeros(matrix):
    rows, columns = np.indices(matrix.shape).reshape(2, -1)
    return scipy.sparse.coo_array((matrix.ravel(), (rows, columns)))


def in_reverse(values):
    return pd.Categorical(values, pd.Categorical(values).categories[::-1])


# Each takes a column of whole numbers, as floats with NaN.
NUMBERS = [
    lambda values: values,
    lambda values: values.astype(np.float32),
    lambda values: values.astype(np.float16),
    lambda values: pd.array(values, "Int64"),
    lambda values: pd.array(values, "Float32"),
    lambda values: pd.array(values, "Int16").astype("int16[pyarrow]"),
    lambda values: pd.array(objects(values, convert=Decimal), pd.ArrowDtype(pa.decimal128(5, 1))),
    lambda values: objects(values, None, int),
    lambda values: objects(values, pd.NA, float),
    lambda values: objects(values, np.nan, Decimal),
    lambda values: objects(values, None, lambda value: Decimal(value) if value % 2 else int(value)),
    lambda values: pd.arrays.SparseArray(values),
    lambda values: pd.arrays.SparseArray(values, fill_value=0),
    lambda values: pd.arrays.SparseArray(values, fill_value=1),
]
FLAGS = [
    *NUMBERS,
    lambda values: pd.array(values, "boolean"),
    lambda values: pd.array(values, "boolean").astype("bool[pyarrow]"),
    lambda values: objects(values, np.nan, bool),
]
TEXTS = [
    lambda values: objects(values),
    lambda values: objects(values, pd.NA),
    lambda values: pd.array(values, "str"),
    lambda values: pd.array(values, "string[python]"),
    lambda values: pd.array(values, pd.ArrowDtype(pa.string())),
    lambda values: pd.arrays.ArrowExtensionArray(pa.array(values).dictionary_encode()),
    lambda values: pd.arrays.SparseArray(values),
    pd.Categorical,
    in_reverse,
]
# Each takes a matrix of such columns.
MATRICES = [
    np.asfortranarray,
    masked,
    lambda matrix: masked(matrix).astype(np.int8),
    lambda matrix: list(masked(matrix)),
    lambda matrix: matrix.tolist(),
    lambda matrix: np.where(np.isnan(matrix), None, matrix).tolist(),
    lambda matrix: np.where(np.isnan(matrix), np.array(pd.NA), matrix),
    scipy.sparse.csr_array,
    scipy.sparse.csc_matrix,
    with_written_zeros,
    lambda matrix: pa.table({str(at): pa.array(column, from_pandas=True) for at, column in enumerate(matrix.T)}),
    *(lambda matrix, form=form: pd.DataFrame(dict(enumerate(map(form, matrix.T)))) for form in NUMBERS),
]
LABELS = [
    lambda y: y,
    lambda y: y.tolist(),
    np.ma.masked_array,
    lambda y: y.astype(object),
    pd.Series,
    lambda y: pd.Series(y).convert_dtypes(),
    lambda y: pd.Series(y).convert_dtypes(dtype_backend="pyarrow"),
    lambda y: pd.Series(in_reverse(y)),
    pd.array,
    pa.array,
]


def pick(random, choices):
    return choices[random.integers(len(choices))]


def whole_numbers(random, below):
    return np.where(random.random(ROWS) < 0.15, np.nan, random.integers(below, size=ROWS))


def answers(model, X):
    if hasattr(model, "transform"):
        return model.transform(X).toarray()
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def numeric_table(random, seed):
    """The plain table, another form of it for training, one for prediction, and a target."""
    matrix = np.column_stack([whole_numbers(random, below) for below in (2, 4, 9)])
    signal = np.nan_to_num(matrix, nan=-3) @ [3, 2, 1]
    return matrix, MATRICES[seed % len(MATRICES)](matrix), pick(random, MATRICES)(matrix), signal


def mixed_table(random, seed):
    flag, size, coded_flag, code, word = (whole_numbers(random, below) for below in (2, 9, 2, 4, 4))
    text = np.array(["oak", "elm", "fir", "ash", None])[np.nan_to_num(word, nan=4).astype(int)]
    columns = {"flag": flag, "size": size, "coded flag": coded_flag, "code": code, "text": text}
    plain = pd.DataFrame(columns).astype({"coded flag": "category", "code": "category"})
    forms = dict(zip(columns, [FLAGS, NUMBERS, FLAGS, NUMBERS, TEXTS], strict=True))
    training, given = (pd.DataFrame({name: pick(random, forms[name])(columns[name]) for name in columns}) for _ in "12")
    training["text"] = TEXTS[seed % len(TEXTS)](text)
    for name in ("coded flag", "code"):
        is_indexable = training[name].dtype != np.float16 and not isinstance(training[name].dtype, pd.SparseDtype)
        training[name] = in_reverse(training[name] if is_indexable else columns[name])
    if seed % 4 == 0:
        given = pick(random, [given.astype(object).to_numpy(), given.astype(object).to_numpy().tolist()])
    signal = np.nan_to_num(np.column_stack([flag, size, coded_flag, code, word]), nan=-1) @ [4, 1, 5, 2, 2]
    return plain, training, given, signal


@pytest.mark.parametrize("make_table", [numeric_table, mixed_table])
@pytest.mark.parametrize("seed", range(36))
def test_every_form_gives_the_same_answers_in_training_and_in_prediction(make_table, seed):
    random = np.random.default_rng(seed)
    plain, training, given, y = make_table(random, seed)
    model = MODELS[seed % len(MODELS)]
    weights = random.integers(1, 4, ROWS)
    if is_classifier(model):
        classes = pick(random, [[False, True], [2**60, 2**60 + 1], ["no", "yes"], np.array([3, 5], np.int32)])
        y = np.array(classes)[(y > np.median(y)).astype(int)]
    expected = clone(model).fit(plain, y, weights)
    fitted = clone(model).fit(training, pick(random, LABELS)(y), pick(random, LABELS)(weights))
    np.testing.assert_allclose(answers(fitted, given), answers(expected, plain), atol=1e-9)
    if is_classifier(model):
        labels = fitted.predict(given).tolist()
        assert labels == expected.predict(plain).tolist()
        assert fitted.score(given, pick(random, LABELS)(y)) == expected.score(plain, y)
        assert type(labels[0]) is type(y.tolist()[0])


def tree(X, y):
    return impls.CARTRegressor(n_jobs=1).fit(X, y)


@pytest.mark.parametrize(
    ("trained", "given"), [("f8", "f4"), ("f4", "f8"), ("Float32", object), ("f8", "float[pyarrow]")]
)
def test_fractions_are_the_same_levels_in_either_precision(trained, given):
    levels = pd.Series([0.1, 0.2, 0.7])
    model = tree(levels.astype(trained).astype("category").to_frame(), [1, 2, 3])
    assert list(model.predict(levels.astype(given).to_frame())) == [1, 2, 3]


@pytest.mark.parametrize(
    ("levels", "given", "message"),
    [
        ([2**24, 2**24 + 1], np.array([2**24], np.float32), "stands for several levels"),
        (pd.Index(["1", "2"], dtype=object), [1], "had levels such as"),
        (pd.to_datetime(["2020", "2021"]), ["soon"], "had levels such as"),
        (pd.to_datetime(["2020", "2021"]), pd.to_datetime(["2020"], utc=True), "had levels such as"),
    ],
)
def test_levels_that_cannot_be_matched_are_refused(levels, given, message):
    model = tree(pd.DataFrame({"kind": pd.Categorical(levels)}), [1, 2])
    with pytest.raises(TypeError, match=message):
        model.predict(pd.DataFrame({"kind": given}))


@pytest.mark.parametrize("dtype", [object, "str", "category", pd.ArrowDtype(pa.null())], ids=str)
def test_a_column_of_missing_values_fits_any_feature(dtype):
    model = tree(pd.DataFrame({"size": [1, 2, None], "word": ["a", "b", None]}), [1, 2, 3])
    assert list(model.predict(pd.DataFrame({"size": [None], "word": [None]}, dtype=dtype))) == [3]


@pytest.mark.parametrize("dtype", ["datetime64[s]", "date32[pyarrow]", object])
def test_dates_are_refused_in_every_form(dtype):
    with pytest.raises(TypeError, match="holds dates"):
        tree(pd.Series(pd.to_datetime(["2020", "2021"])).astype(dtype).to_frame(), [1, 2])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ma.masked_equal([1, 2, 0], 0), "NaN"),
        (pd.array([True, False, None]), "missing value"),
        (["a", "b", np.nan], "missing value"),
        (["a", "b", 1], "int and str"),
    ],
)
def test_a_label_that_is_missing_or_of_another_kind_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        impls.CARTClassifier().fit(np.eye(3), y)


@pytest.mark.parametrize("model", [impls.CARTRegressor(**ONE), impls.BaggingRegressor(estimator=Ridge(), **FEW)])
@pytest.mark.parametrize("names", [[2022, 2023], [0, 1], ["2022", "2023"]], ids=str)
def test_columns_are_known_by_names_of_any_type(model, names):
    X = pd.DataFrame(np.eye(2), columns=names)
    model.fit(X, [1, 2])
    np.testing.assert_array_equal(model.predict(pd.DataFrame(np.eye(2))), model.predict(X))
    with pytest.raises(ValueError, match="same order"):
        model.predict(X.rename(columns=int).iloc[:, ::-1])


def test_sparse_columns_of_several_types_stay_sparse():
    columns = {"count": [0, 2, 0], "flag": [False, False, True]}
    frame = pd.DataFrame({name: pd.arrays.SparseArray(values) for name, values in columns.items()})
    matrix = Categories({}).encode(frame)
    assert (matrix.nnz, matrix.toarray().tolist()) == (2, [[0, 0], [2, 0], [0, 1]])


def test_a_saved_model_keeps_its_numbered_columns_and_the_type_of_its_labels(tmp_path):
    X = pd.DataFrame(np.eye(2), columns=[2022, 2023])
    y = np.array(["no", "yes"])
    impls.CARTClassifier(n_jobs=1).fit(X, y).save(tmp_path / "model")
    model = impls.load(tmp_path / "model")
    assert model.predict(X).dtype == y.dtype
    with pytest.raises(ValueError, match="2024 stands where 2023 was"):
        model.predict(X.rename(columns={2023: 2024}))
