"""What `device="cuda"` needs, and what it lacks. `cuda/` does the work, and is imported only with a GPU at hand."""

import importlib.util
from collections.abc import Mapping
from typing import Any

import scipy.sparse

from ...core.inputs import Categories, Examples

MAX_BINS, MAX_ROWS = 255, 2**31 - 1  # a bin, or the one for missing values, is a byte

# Options that the GPU has only one value of.
_FIXED = {
    **dict.fromkeys(("objective", "row_sampler", "category_encoder", "split_gain")),
    "tree_method": "hist",
    "tree_learner": "serial",
    "data_sample_strategy": "bagging",
    "max_conflict_rate": 0,
    "boosting_type": "Plain",
}


class NotOnDevice(NotImplementedError, ValueError):
    def __str__(self) -> str:
        return f"device='cuda' does not support {self.args[0]}. Use device='cpu'."


def has_gpu() -> bool:
    return importlib.util.find_spec("numba_cuda_mlir") is not None and _is_available()


def _is_available() -> bool:
    from .kernels.compiler import cuda

    return bool(cuda.is_available())


def check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        has_too_many_bins = name == "max_bins" and (value is None or value > MAX_BINS)
        if has_too_many_bins or (name in _FIXED and value != _FIXED[name]):
            raise NotOnDevice(f"{name}={getattr(value, '__name__', value)!r}")
    if not has_gpu():
        is_installed = importlib.util.find_spec("numba_cuda_mlir") is not None
        lacking = "an NVIDIA GPU with its driver" if is_installed else "gbdt-harness's extra [cuda], and an NVIDIA GPU"
        raise RuntimeError(f"device='cuda' needs {lacking}.")


def check_rows(training: Examples, categories: Categories, most_levels: int) -> None:
    if scipy.sparse.issparse(training.matrix):
        raise NotOnDevice("a sparse X")
    if len(training.y) > MAX_ROWS:
        raise NotOnDevice(f"more than {MAX_ROWS:,} rows")
    for position, levels in categories.levels.items():
        if len(levels) > most_levels:
            raise NotOnDevice(f"more than {most_levels} categories here, and column {position} has {len(levels):,}")
