import numpy as np
import pytest
from scipy.special import expit, softmax

from reference_impls.boosting.losses import LogLoss, Softmax, SquaredError


def gradients_of(loss, y, scores):
    out = np.zeros((*scores.shape, 2), np.float32)
    loss.fill_gradients(y, scores, out, 0, 700)
    loss.fill_gradients(y, scores, out, 700, len(y))
    return out[..., 0], out[..., 1]


def test_logistic_gradients_keep_their_digits_at_the_extremes():
    scores, y = np.linspace(-30, 30, 1501)[np.newaxis], np.arange(1501, dtype=np.int32) % 2
    gradient, hessian = gradients_of(LogLoss(), y, scores)
    np.testing.assert_allclose(gradient, np.where(y, -expit(-scores), expit(scores)), rtol=5e-6)
    np.testing.assert_allclose(hessian, expit(scores) * expit(-scores), rtol=5e-6)


def test_softmax_gradients():
    random = np.random.default_rng(0)
    scores, y = random.normal(scale=8, size=(5, 1500)) + 300, random.integers(0, 5, 1500, np.int32)
    gradient, hessian = gradients_of(Softmax(5, "doubled"), y, scores)
    p = softmax(scores, axis=0)
    np.testing.assert_allclose(gradient, p - np.eye(5)[y].T, atol=1e-6)
    np.testing.assert_allclose(hessian, 2 * p * (1 - p), atol=1e-6)


@pytest.mark.parametrize(("loss", "outputs"), [(SquaredError(), 1), (LogLoss(), 1), (Softmax(3, "friedman"), 3)])
def test_gradients_are_the_slope_of_the_loss(loss, outputs):
    random = np.random.default_rng(1)
    y = random.integers(0, max(outputs, 2), 1000).astype(float if loss == SquaredError() else np.int32)
    scores, step = random.normal(size=(outputs, 1000)), np.eye(outputs)[0][:, np.newaxis] * 1e-5
    slope = (loss.row_losses(y, scores + step) - loss.row_losses(y, scores - step)) / 2e-5
    np.testing.assert_allclose(gradients_of(loss, y, scores)[0][0], slope, atol=1e-6)
