import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.svm import SVC

from harness.statistics.means import Mean, VarianceComponent, fdr_adjusted, holm_adjusted


def test_the_corrected_t_test_gives_scikit_learns_published_figures():
    """Its example "Statistical comparison of models using grid search" prints t = 0.750 and a one-sided p of 0.227."""
    X, y = make_moons(noise=0.352, random_state=1, n_samples=100)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    radial, linear = (
        cross_val_score(SVC(kernel=kernel), X, y, cv=folds, scoring="roc_auc") for kernel in ("rbf", "linear")
    )
    mean = Mean.of(radial - linear, test_train_ratio=10 / 90)
    assert (mean.value / mean.standard_error, mean.p_value / 2) == pytest.approx((0.750, 0.227), abs=5e-4)


@given(st.integers(0, 1000), st.integers(3, 30))
def test_without_the_correction_it_is_scipys_t_test_and_skips_what_is_missing(seed, size):
    values = np.random.default_rng(seed).normal(0.3, size=size)
    expected, mean = stats.ttest_1samp(values, 0), Mean.of(np.append(values, np.nan))
    assert mean.p_value == pytest.approx(expected.pvalue)
    assert (mean.interval().low, mean.interval().high) == pytest.approx(tuple(expected.confidence_interval()))


def test_two_measurements_have_a_test_but_no_interval():
    mean = Mean.of(np.array([3.0, 3.1]))
    assert mean.p_value == pytest.approx(stats.ttest_1samp([3.0, 3.1], 0).pvalue)
    assert np.isnan([mean.interval().low, mean.interval().high]).all()


def test_a_ratio_has_no_interval_where_it_would_say_nothing():
    ratio = Mean.of(np.log([0.2, 1, 9])).interval().exp()
    assert ratio.value == pytest.approx(1.8 ** (1 / 3))
    assert np.isnan([ratio.low, ratio.high]).all()


def test_one_measurement_has_no_interval():
    mean = Mean.of(np.array([3.0]))
    assert mean.value == 3
    assert np.isnan([mean.interval().low, mean.p_value]).all()


def test_the_jackknife_of_a_mean_is_its_usual_variance():
    blocks = np.random.default_rng(0).normal(size=10)
    noise = VarianceComponent.of_jackknife(((blocks.sum() - blocks) / 9)[np.newaxis])
    assert (noise.variance, noise.degrees_of_freedom) == (pytest.approx(stats.sem(blocks) ** 2), 9)


def share_called_different(folds, seed_deviation, lead=0.0, with_jackknife=True):
    """Each fold's difference has noise of size 1 from its test rows, and of size `seed_deviation` from its fit."""
    random = np.random.default_rng(0)
    blocks = (
        lead
        + random.normal(size=(20_000, folds, 10)) * 10**0.5
        + seed_deviation * random.normal(size=(20_000, folds, 1))
    )
    noise = (
        VarianceComponent.of_jackknife((blocks.sum(axis=-1, keepdims=True) - blocks) / 9) if with_jackknife else None
    )
    return np.mean(Mean.of(blocks.mean(axis=-1), 1 / (folds - 1), noise).p_value < 0.05)


@pytest.mark.parametrize("folds", [3, 5, 10])
@pytest.mark.parametrize("seed_deviation", [0, 1, 2, 4, 10, 100])
def test_equals_are_called_different_about_5_percent_of_the_time_at_most(folds, seed_deviation):
    assert share_called_different(folds, seed_deviation) < 0.055


def test_the_jackknife_lets_three_folds_find_what_they_would_miss():
    assert share_called_different(3, 0, lead=4) > 0.8 > 0.65 > share_called_different(3, 0, 4, with_jackknife=False)


def test_the_adjustment_rejects_four_of_benjamini_and_hochbergs_fifteen():
    published = [0.0001, 0.0004, 0.0019, 0.0095, 0.0201, 0.0278, 0.0298, 0.0344, 0.0459, 0.324, 0.4262, 0.5719, 0.6528]
    assert list(np.flatnonzero(fdr_adjusted(np.array([*published, 0.759, 1, np.nan])) < 0.05)) == [0, 1, 2, 3]


def test_holms_adjustment_steps_down_from_the_smallest():
    np.testing.assert_allclose(holm_adjusted(np.array([0.04, 0.01, 0.03, 0.9])), [0.09, 0.04, 0.09, 0.9])
