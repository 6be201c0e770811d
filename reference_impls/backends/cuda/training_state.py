"""The rows' scores and gradients, on the GPU."""

import numpy as np

from ...boosting.losses import LogLoss, Loss, Softmax, SquaredError
from ...boosting.sampling.row_samplers import RowSampler, UniformRows
from ...boosting.training_state import TrainingState
from ...core.inputs import Examples
from ...core.loss_context import LossContext
from ...core.thread_pool import ThreadPool
from ...kernels.runtime.compiler import Array
from .arrays import DeviceArray, empty, full, starting_scores, to_device
from .kernels import gradients
from .kernels.compiler import THREADS, blocks_for, launch


class DeviceTargets:
    """A loss's context on the GPU."""

    def __init__(self, context: LossContext) -> None:
        self.y = to_device(context.y)
        self.weights = full(context.rows, 1, np.float32) if context.weights is None else to_device(context.weights)
        self._scratch: DeviceArray = None

    def differentiate(self, loss: Loss, scores: DeviceArray, out: DeviceArray) -> None:
        blocks = blocks_for(len(self.y))
        if isinstance(loss, Softmax):
            if self._scratch is None:
                self._scratch = empty((blocks * THREADS, loss.classes + 2, 1), np.float32)
            launch(gradients.softmax, blocks, self.y, scores, loss.hessian_factors, self._scratch, out)
        else:
            kernels = {LogLoss: gradients.logistic, SquaredError: gradients.squared_error}
            kernel = kernels[type(loss)]
            launch(kernel, blocks, self.y, scores, out)


class DeviceTrainingState(TrainingState):
    """Each output's gradients and hessians are interleaved in one row. There are always weights."""

    def __init__(self, training: Examples, validation: Examples | None, pool: ThreadPool) -> None:
        super().__init__(training, validation, pool)
        self._targets = DeviceTargets(training.context)

    def start_at(self, initial_scores: Array) -> None:
        self.scores = starting_scores(initial_scores, self._all_rows)
        self.gradients = empty((len(initial_scores), 2 * self._rows), np.float32)

    def differentiate(self, loss: Loss) -> None:
        self._targets.differentiate(loss, self.scores, self.gradients)

    def sample(self, sampler: RowSampler, random: np.random.Generator) -> DeviceArray:
        assert isinstance(sampler, UniformRows)
        if sampler.fraction == 1:
            return self._targets.weights
        sampled = empty(self._rows, np.float32)
        seed = int(random.integers(2**62))
        launch(gradients.sample, blocks_for(self._rows), self._targets.weights, float(sampler.fraction), seed, sampled)
        if not any(self._samples_have_rows):  # After one sample with rows, no other is copied back.
            self._samples_have_rows.append(bool(sampled.copy_to_host().max() > 0))
        return sampled

    def _validation_scores(self) -> Array:
        scores: DeviceArray = self.scores
        return np.array([scores[output][self._rows :].copy_to_host() for output in range(len(scores))])
