import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from harness import Dataset, Handles
from harness.data import encoding
from harness.data.encoding import Unsuitable, encode
from harness.data.float32_range import Rescaling, learn_target_rescaling
from harness.data.loading.building import make_table
from harness.data.splits import Split

NATIVE = Handles(categories=True, missing=True)


def shown(X, handles, test_rows=2, y=None):
    """What an estimator gets when the last rows are the test."""
    rows = np.arange(X.shape[0])
    table = make_table("t", Dataset(X, rows + 0.5 if y is None else y))
    is_test = rows >= len(rows) - test_rows
    return encode(table, Split(0, 0, 0, ~is_test, is_test), handles, False).inputs


def test_the_plain_matrix_is_imputed_and_one_hot_from_training_rows_alone():
    frame = pd.DataFrame({"c": ["b", "a", None, "new", "a"], "x": [1, 3, None, None, 1000]})
    inputs = shown(frame, Handles())
    assert inputs.X.tolist() == [[0, 0, 1, 1], [0, 1, 0, 3], [1, 0, 0, 2]]
    assert inputs.X_test.tolist() == [[0, 0, 0, 2], [0, 1, 0, 1000]]


def test_native_categories_are_integers_with_one_for_unseen_levels():
    inputs = shown(pd.DataFrame({"a b": ["Köln", "Zürich", None, "München", "Zürich"]}), NATIVE)
    assert (list(inputs.X["f0"]), list(inputs.X_test["f0"])) == ([1, 2, 0], [3, 2])
    assert inputs.X["f0"].dtype == inputs.X_test["f0"].dtype


def test_unseen_levels_come_as_missing_on_request():
    inputs = shown(pd.DataFrame({"c": ["a", "b", "new", "b"]}), Handles(categories=True, missing_categories=True))
    assert list(inputs.X_test["f0"].cat.codes) == [-1, 1]


@pytest.mark.parametrize(("handles", "width"), [(Handles(), 64), (Handles(categories=True, max_categories=10), 10)])
def test_rare_levels_are_pooled(handles, width):
    levels = [f"rare{i}" for i in range(200)] + ["common"] * 50
    X = shown(pd.DataFrame({"c": levels}), handles).X
    distinct, counts = np.unique(np.asarray(X), axis=0, return_counts=True)
    assert len(distinct) == width
    assert 48 in counts


def test_labels_are_consecutive_in_each_split():
    inputs = shown(np.ones((6, 1)), NATIVE, y=["a", "b", "d", "d", "c", "a"])
    assert (list(inputs.y), inputs.task.classes) == ([0, 1, 2, 2], ("a", "b", "d"))


def test_a_split_with_one_class_is_unsuitable():
    with pytest.raises(Unsuitable, match="one class"):
        shown(np.ones((6, 1)), NATIVE, y=[0, 0, 0, 0, 1, 1])


def test_ordinary_numbers_are_left_untouched():
    X = np.random.default_rng(0).normal(size=(200_000, 3)) * [1, 1e-3, 1e6]
    np.testing.assert_array_equal(shown(X, NATIVE).X, X[:-2])


@given(
    st.sampled_from([0, 1.7e9, -1e15]), st.sampled_from([1, 1e40, 1e-42, 1e200]), st.sampled_from([0, np.inf, -1e300])
)
def test_float32_keeps_the_order_of_what_is_shown(shift, scale, outlier):
    values = np.append((np.arange(1.0, 40) + shift) * scale, outlier)
    seen = shown(np.append(values, values[:2]).reshape(-1, 1), NATIVE).X[:, 0].astype(np.float32)
    assert np.isfinite(seen).all()
    assert np.all(np.diff(seen[np.argsort(values)]) > 0)


@pytest.mark.parametrize("form", [np.array, np.float32, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("scale", [1e-7, 1e-20])
def test_small_features_are_spread_beyond_scikit_learns_step(form, scale):
    X = np.arange(-20, 22).reshape(-1, 1) * scale
    seen = scipy.sparse.csr_matrix(shown(form(X), Handles(sparse=True)).X).toarray()[:, 0]
    assert np.diff(seen).min() > 1e-3
    assert seen[20] == 0


def test_a_code_for_missing_does_not_hide_small_values():
    X = np.float32([-999, *np.arange(41) * 1e-9]).reshape(-1, 1)
    assert np.diff(shown(X, NATIVE).X[:, 0]).min() > 1e-3


def test_float32_keeps_the_order_of_epoch_seconds_in_a_sparse_matrix():
    X = scipy.sparse.csr_matrix(np.r_[0, 1.7e9 + np.arange(20), 5, 0].reshape(-1, 1))
    inputs = shown(X, Handles(sparse=True))
    assert np.diff(inputs.X.toarray()[:, 0].astype(np.float32)).min() > 0
    assert inputs.X[0, 0] == 0 < inputs.X_test[0, 0] < inputs.X[1, 0]


@given(st.sampled_from([0, 290, 1e9]), st.sampled_from([1e-200, 1e-6, 1, 1e30]), st.booleans())
def test_a_target_is_brought_within_reach_and_is_shifted_only_if_allowed(offset, scale, may_shift):
    y = (offset + np.arange(1, 9) / 8) * scale
    rescaling = learn_target_rescaling(y, may_shift) or Rescaling()
    seen = rescaling.apply(y)
    np.testing.assert_allclose(rescaling.undo(seen), y, rtol=1e-15)
    assert 0.01 < np.abs(seen).max() < 2e12
    if may_shift:
        assert np.abs(seen).max() < 1000 * np.ptp(seen)
    else:
        np.testing.assert_array_equal(seen / seen[0], y / y[0])


def test_a_rescaling_can_be_undone():
    values = 1e9 + np.arange(50) / 8
    rescaling = Rescaling.learn(values)
    np.testing.assert_array_equal(rescaling.undo(rescaling.apply(values).astype(np.float32).astype(float)), values)


def test_a_sparse_matrix_is_made_dense_only_if_needed_and_small(monkeypatch):
    X = scipy.sparse.random_array((50, 9), density=0.2, rng=0)
    assert isinstance(shown(X, Handles(sparse=True)).X, scipy.sparse.csr_matrix)
    np.testing.assert_array_equal(shown(X, Handles()).X, X.toarray()[:-2])
    monkeypatch.setattr(encoding, "MAX_DENSIFIED_BYTES", 100)
    with pytest.raises(Unsuitable, match="sparse"):
        shown(X, Handles())
