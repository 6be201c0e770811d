import numpy as np
import pytest
from scipy.special import expit, softmax

from reference_impls.boosting.losses import LogLoss, Softmax, SquaredError
from reference_impls.core.loss_context import LossContext


def gradients_of(loss, y, scores):
    out = np.zeros((*scores.shape, 2), np.float32)
    for rows in (slice(0, 700), slice(700, len(y))):
        loss.fill_gradients(LossContext(y), scores, out, rows)
    return out[..., 0], out[..., 1]


def test_logistic_gradients_keep_their_digits_at_the_extremes():
    scores = np.linspace(-30, 30, 1501)[np.newaxis]
    y = np.arange(1501, dtype=np.int32) % 2
    gradient, hessian = gradients_of(LogLoss(), y, scores)
    np.testing.assert_allclose(gradient, np.where(y, -expit(-scores), expit(scores)), rtol=5e-6)
    np.testing.assert_allclose(hessian, expit(scores) * expit(-scores), rtol=5e-6)


def test_softmax_gradients():
    random = np.random.default_rng(0)
    scores = random.normal(scale=8, size=(5, 1500)) + 300
    y = random.integers(0, 5, 1500, np.int32)
    gradient, hessian = gradients_of(Softmax(5, "doubled"), y, scores)
    p = softmax(scores, axis=0)
    np.testing.assert_allclose(gradient, p - np.eye(5)[y].T, atol=1e-6)
    np.testing.assert_allclose(hessian, 2 * p * (1 - p), atol=1e-6)


@pytest.mark.parametrize(("loss", "outputs"), [(SquaredError(), 1), (LogLoss(), 1), (Softmax(3, "friedman"), 3)])
def test_gradients_are_the_slope_of_the_loss(loss, outputs):
    random = np.random.default_rng(1)
    y = random.integers(0, max(outputs, 2), 1000).astype(float if loss == SquaredError() else np.int32)
    scores = random.normal(size=(outputs, 1000))
    step = np.eye(outputs)[0][:, np.newaxis] * 1e-5
    slope = (loss.row_losses(LossContext(y), scores + step) - loss.row_losses(LossContext(y), scores - step)) / 2e-5
    np.testing.assert_allclose(gradients_of(loss, y, scores)[0][0], slope, atol=1e-6)


def test_a_context_divides_its_rows_without_gaps_and_keeps_each_weight_with_its_target():
    context = LossContext(np.arange(10), np.arange(10) / 2)
    blocks = [context.take(block) for part in context.divide(3) for block in context.blocks(part, 2)]
    assert [block.y.tolist() for block in blocks] == [[0, 1], [2], [3, 4], [5], [6, 7], [8, 9]]
    assert all(np.array_equal(block.weights, block.y / 2) for block in blocks)
