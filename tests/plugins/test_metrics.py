import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as official

from harness_plugins import metrics


@given(st.integers(0, 10_000), st.integers(2, 5), st.sampled_from([3, 1000]), st.booleans())
def test_classification_metrics_equal_scikit_learns(seed, classes, distinct_scores, weighted):
    random = np.random.default_rng(seed)
    y = np.append(random.integers(0, classes, 60), range(classes))
    p = random.integers(0, distinct_scores, (len(y), classes)) + np.eye(classes)[random.integers(0, classes, len(y))]
    p /= p.sum(axis=1, keepdims=True)
    weights = {"sample_weight": random.lognormal(size=len(y))} if weighted else {}
    scores = p[:, 1] if classes == 2 else p
    assert metrics.log_loss(y, p, **weights) == pytest.approx(official.log_loss(y, p, **weights))
    assert metrics.roc_auc(y, p, **weights) == pytest.approx(
        official.roc_auc_score(y, scores, multi_class="ovr", **weights)
    )
    assert metrics.average_precision(y, p, **weights) == pytest.approx(
        official.average_precision_score(y, scores, **weights)
    )
    assert metrics.accuracy(y, p, **weights) == pytest.approx(official.accuracy_score(y, p.argmax(axis=1), **weights))
    average = "binary" if classes == 2 else "macro"
    assert metrics.f1(y, p, **weights) == pytest.approx(
        official.f1_score(y, p.argmax(axis=1), average=average, **weights)
    )


@given(st.integers(0, 10_000), st.booleans())
def test_regression_metrics_equal_scikit_learns(seed, weighted):
    y, predicted = np.random.default_rng(seed).normal(size=(2, 30))
    weights = {"sample_weight": np.exp(y + predicted)} if weighted else {}
    assert metrics.rmse(y, predicted, **weights) == pytest.approx(
        official.root_mean_squared_error(y, predicted, **weights)
    )
    assert metrics.mae(y, predicted, **weights) == pytest.approx(official.mean_absolute_error(y, predicted, **weights))
    assert metrics.r2(y, predicted, **weights) == pytest.approx(official.r2_score(y, predicted, **weights))


def test_a_test_fold_may_lack_a_class():
    y, p = np.array([0, 1]), np.array([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1]])
    assert metrics.log_loss(y, p) == pytest.approx(0.22314, abs=1e-5)
    assert metrics.roc_auc(y, p) == metrics.f1(y, p) == 1
    assert math.isnan(metrics.roc_auc(y[:1], p[:1]))
