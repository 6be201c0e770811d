import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reference_impls.binning import bin_edges as cutting
from reference_impls.binning.bin_edges import BinMapper
from reference_impls.core.inputs import Categories
from reference_impls.core.thread_pool import ThreadPool


def cuts_of(values, max_bins, weights=None, **options):
    [found] = BinMapper(max_bins, **options).find(
        np.array(values, float).reshape(-1, 1), weights, Categories({}), ThreadPool(1)
    )
    return found.edges


@given(st.lists(st.integers(-30, 30), min_size=1, max_size=300), st.integers(2, 40))
def test_bins_are_as_many_as_allowed_and_never_empty(values, max_bins):
    edges = cuts_of(values, max_bins)
    distinct = np.unique(values)
    assert len(edges) + 1 == min(max_bins, len(distinct))
    assert np.all(np.diff(edges) > 0)
    assert set(edges) <= set(distinct[1:])


def test_bins_hold_equal_counts():
    values = np.random.default_rng(0).lognormal(size=10_000)
    assert set(np.bincount(np.searchsorted(cuts_of(values, 100), values, "right"))) == {100}


@pytest.mark.parametrize("heavy", [-5.0, 0.5, 5.0])
def test_a_heavy_value_takes_one_bin_and_leaves_the_rest(heavy):
    values = np.concatenate([np.full(9000, heavy), np.linspace(0, 1, 1000)])
    counts = np.sort(np.bincount(np.searchsorted(cuts_of(values, 21), values, "right")))
    assert counts[-1] == 9000
    assert counts[-2] <= 60


def test_weights_count_as_repeats():
    random = np.random.default_rng(0)
    values = random.normal(size=500)
    repeats = random.integers(0, 4, 500)
    np.testing.assert_array_equal(cuts_of(values, 16, repeats.astype("f4")), cuts_of(values.repeat(repeats), 16))


def test_sampling_is_not_fooled_by_periodic_rows():
    assert list(cuts_of(np.arange(800_000) % 4, 255)) == [1, 2, 3]


def test_uniform_bins_have_equal_widths():
    values = [*np.geomspace(1, 101, 50), np.inf]
    np.testing.assert_allclose(cuts_of(values, 4, strategy="uniform"), [26, 51, 76])
    assert list(cuts_of([1, 2, 101], 4, strategy="uniform")) == [2, 101]


def test_halfway_cuts_keep_neighbouring_floats_apart():
    values = [-np.inf, 1.0, np.nextafter(1, 2), 3.0, np.inf]
    assert list(np.searchsorted(cuts_of(values, 9, halfway=True), [*values, 2.0, 2.1], "right")) == [
        0,
        1,
        2,
        3,
        4,
        2,
        3,
    ]


@pytest.mark.parametrize("order", ["C", "F"])
def test_values_that_the_sample_misses_get_bins(monkeypatch, order):
    monkeypatch.setattr(cutting, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(cutting, "_SAMPLE_ROWS_PER_BIN", 1)
    X = np.array(np.tile([0, 0, np.nan, 5], (20_000, 1)), order=order)
    X[::2, 1] = 4
    X[[7, 19_999]] = [[1, 2, 8, -np.inf], [1, 3, 9, np.nan]]
    X[11] = 100
    weights = (np.arange(len(X)) != 11).astype(np.float32)
    found = BinMapper(8).find(X, weights, Categories({}), ThreadPool(1))
    assert [list(feature.edges) for feature in found] == [[1], [2, 3, 4], [9], [5]]
