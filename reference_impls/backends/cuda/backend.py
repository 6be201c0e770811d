"""The backend for `device="cuda"`, and what it refuses. The modules that need CUDA are imported only with a GPU."""

import importlib.util

import scipy.sparse

from ...boosting.losses import LogLoss, Softmax, SquaredError
from ...core.inputs import Examples, Matrix
from ...kernels.runtime.compiler import Array
from ...model.trees import Ensemble
from ..protocol import BackendLimits, FitRequest, Refusal, Trainable, validation_examples
from .kernels.layout import MAX_BINS

MAX_GPU_ROWS = 2**31 - 1


class NotOnDevice(NotImplementedError, ValueError):
    def __str__(self) -> str:
        return f"device='cuda' does not support {self.args[0]}. Use device='cpu'."


def _only(parameter: str, supported: object) -> Refusal:
    return Refusal(parameter, lambda value: value != supported)


GPU_LIMITS = BackendLimits(
    NotOnDevice,
    refusals=[
        _only("boosting_type", "Plain"),
        _only("category_encoder", None),
        _only("data_sample_strategy", "bagging"),
        Refusal("max_bins", lambda value: value is None or value > MAX_BINS),
        _only("max_conflict_rate", 0),
        _only("objective", None),
        _only("row_sampler", None),
        _only("split_gain", None),
        _only("tree_learner", "serial"),
        _only("tree_method", "hist"),
    ],
    losses=[SquaredError, LogLoss, Softmax],
)


class CUDABackend:
    def fit(self, model: Trainable, request: FitRequest) -> None:
        GPU_LIMITS.check_parameters(model.parameters)
        _require_gpu()
        from .recipes import on_device

        training = model.learn_table(request.training)
        recipe = model.recipe()
        GPU_LIMITS.check_loss(recipe.loss)
        _check_rows(training, model)
        model.boost(on_device(recipe), training, validation_examples(model, training, request.validation), request)

    def raw_scores(self, ensemble: Ensemble, matrix: Matrix, n_jobs: int | None) -> Array:
        """Predict on the GPU where that is possible, or else on the CPU, which gives the same scores."""
        if not has_gpu() or scipy.sparse.issparse(matrix) or ensemble.category_tables:
            return ensemble.raw_scores(matrix, n_jobs)
        from .prediction import raw_scores

        return raw_scores(ensemble, matrix)


def has_gpu() -> bool:
    if not _has_compiler():
        return False
    from .kernels.compiler import cuda

    return bool(cuda.is_available())


def _has_compiler() -> bool:
    return importlib.util.find_spec("numba_cuda_mlir") is not None


def _require_gpu() -> None:
    if not _has_compiler():
        raise RuntimeError("device='cuda' needs gbdt-harness's extra [cuda], and an NVIDIA GPU.")
    if not has_gpu():
        raise RuntimeError("device='cuda' needs an NVIDIA GPU with its driver.")


def _check_rows(training: Examples, model: Trainable) -> None:
    if scipy.sparse.issparse(training.matrix):
        raise NotOnDevice("a sparse X")
    if len(training.y) > MAX_GPU_ROWS:
        raise NotOnDevice(f"more than {MAX_GPU_ROWS:,} rows")
    # The GPU has no target statistics, so oblivious trees take only the features that they encode one-hot.
    most_levels = model.parameters.get("one_hot_max_size", MAX_BINS)
    for position, levels in model.categories.levels.items():
        if len(levels) > most_levels:
            raise NotOnDevice(f"more than {most_levels} categories here, and column {position} has {len(levels):,}")
