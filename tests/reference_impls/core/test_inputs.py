import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from reference_impls import XGBoostRegressor

CITIES = {"Genève": 1.0, "Köln": 5.0, "München": 2.0, "Zürich": 9.0, "Wien": 4.0}


def fitted(X, y):
    return XGBoostRegressor(n_estimators=60).fit(X, y)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: X.astype(np.int64),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X.astype(">f8"),
        lambda X: X.tolist(),
        lambda X: X.astype(float) + 1.7e9,
        lambda X: X.astype(float) * 1e40,
        lambda X: np.where(X == 32, np.inf, np.where(X == 1, -np.inf, X)),
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "Float64", 2: "int32[pyarrow]", 3: object}),
        scipy.sparse.csc_matrix,
        lambda X: scipy.sparse.coo_array(X - 16),
    ],
)
def test_every_form_of_the_same_table_gives_the_same_model(levels, convert):
    X, _, y = levels
    np.testing.assert_array_equal(fitted(convert(X), y).predict(convert(X)), fitted(X, y).predict(X))


@pytest.mark.parametrize("dtype", ["category", "str", object, "string[pyarrow]"])
def test_a_row_scores_the_same_alone_as_in_the_whole_frame(dtype):
    frame = pd.DataFrame({"city": list(CITIES) * 20}, dtype=dtype)
    model = fitted(frame, list(CITIES.values()) * 20)
    for city, value in CITIES.items():
        assert model.predict(pd.DataFrame({"city": [city]}, dtype=dtype))[0] == pytest.approx(value, abs=1e-3)


def test_an_unseen_category_counts_as_missing():
    model = fitted(pd.DataFrame({"city": [*CITIES, None] * 20}), [*CITIES.values(), 30] * 20)
    assert model.predict(pd.DataFrame({"city": ["Kyiv", None]})) == pytest.approx([30, 30], abs=1e-3)


def test_integer_categories_are_matched_by_value_in_an_array():
    frame = pd.DataFrame({"c": pd.Categorical([10, 40, 20, 30] * 20)})
    model = fitted(frame, [1, 2, 3, 4] * 20)
    with pytest.warns(UserWarning, match="feature names"):
        assert model.predict(np.array([[40], [20]])) == pytest.approx([2, 3], abs=1e-3)


def test_columns_without_information_change_nothing(levels):
    X, _, y = levels
    padded = pd.DataFrame(X).rename(columns=str).assign(gap=np.nan, same=7, no_level=pd.Categorical([None] * len(X)))
    np.testing.assert_array_equal(fitted(padded, y).predict(padded), fitted(X, y).predict(X))


def test_missing_is_told_apart_from_infinite():
    X = np.array([[1.0], [np.inf], [-np.inf], [np.nan]] * 20)
    assert fitted(X, [1, 2, 3, 4] * 20).predict(X[:4]) == pytest.approx([1, 2, 3, 4], abs=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame[["b", "a"]], "same order"),
        (lambda frame: frame.assign(a="text"), "'a' held numbers"),
        (lambda frame: frame.assign(b="1"), "'b' had levels such as"),
        (lambda frame: frame.to_numpy()[:, :1], "1 features"),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_table_unlike_the_training_one_is_refused(change, message):
    frame = pd.DataFrame({"a": np.arange(20.0), "b": pd.Categorical(np.arange(20) % 2)})
    with pytest.raises((ValueError, TypeError), match=message):
        fitted(frame, np.arange(20)).predict(change(frame))


def test_a_dask_frame_keeps_its_names_and_categories():
    dask_frames = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame({"a": np.arange(90.0), "b": np.arange(90.0) % 7, "kind": pd.Categorical(list("uvw") * 30)})
    y = frame["a"] + 50 * (frame["kind"] == "v")
    lazy = dask_frames.from_pandas(frame, npartitions=3)
    model = XGBoostRegressor(n_estimators=5).fit(lazy, y)
    assert np.array_equal(model.predict(lazy), XGBoostRegressor(n_estimators=5).fit(frame, y).predict(frame))
    with pytest.raises(ValueError, match="same order"):
        model.predict(lazy[["b", "a", "kind"]])
