"""How kernels are compiled for the GPU, the CPU's among them, and how they are launched."""

import contextlib
import dis
import functools
import importlib
import math
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba import config
from numba.core.registry import CPUDispatcher

from .... import kernels
from ....kernels.boosted import gradients
from ....kernels.boosted.splits import objective
from ....kernels.runtime.compiler import KERNELS_FOLDER, digest_of_sources

IS_SIMULATED = bool(config.ENABLE_CUDASIM)
# The compiler, numba-cuda-mlir, has no simulator. Numba's own has the same interface.
cuda: Any = importlib.import_module("numba.cuda" if IS_SIMULATED else "numba_cuda_mlir.cuda")
# Our annotations are for mypy, and the compiler would take them for signatures.
_OPTIONS = {} if IS_SIMULATED else {"annotations_as_signatures": False}
# The simulator makes a Python thread of each GPU thread, so it gets just enough to test their interplay.
THREADS, MAX_BLOCKS = (2, 2) if IS_SIMULATED else (256, 1024)
KERNELS: dict[str, Any] = {}

_FROM_MATH = ("floor", "ceil", "isnan")
# The GPU's kernels include the CPU's through `ported`, so the digest covers both folders.
SOURCE_FOLDERS = Path(__file__).parent, KERNELS_FOLDER
_DIGEST = digest_of_sources(*SOURCE_FOLDERS)
# Small grids are normal near a tree's root.
warnings.filterwarnings("ignore", ".*Grid size .* will likely result in GPU under-utilization")


def kernel(function: Callable[..., None]) -> Any:
    # The name keys the cache, which would otherwise miss an edit to another file.
    function.__qualname__ += f"_{_DIGEST}"
    KERNELS[function.__name__] = compiled = cuda.jit(function, **_OPTIONS)
    if not IS_SIMULATED:
        with contextlib.suppress(RuntimeError):  # Enabling it fails if no folder is writable.
            compiled.enable_caching()
    return compiled


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    # The function is inlined, since the compiler loses a shared array that a called function declares.
    return cast(Function, cuda.jit(function, device=True, inline="always", **_OPTIONS))


def launch(compiled: Any, blocks: int, *arguments: Any) -> None:
    if blocks:
        compiled[int(blocks), THREADS](*arguments)


def blocks_for(items: int) -> int:
    """Return the number of blocks for a kernel whose threads stride over that many items."""
    return min(-(-items // THREADS), MAX_BLOCKS)


def ported[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function of the CPU's kernels for the GPU from the same source, with all that it calls."""
    return cast(Function, _ported(function))


@functools.cache
def _ported(function: Any) -> Callable[..., Any]:
    if function is objective.score_with_custom_gain:
        # The backend refuses a custom gain, so this is never called.
        return routine(lambda arrays, extra, node, params, extra_lambda: None)
    if function is gradients.power_of_two:  # The GPU's compiler can't view a scalar as another type.
        return routine(lambda exponent: np.float32(math.ldexp(1.0, int(exponent))))
    source = function.py_func
    used = {step.argval for step in dis.get_instructions(source) if step.opname == "LOAD_GLOBAL"}
    scope = {name: _port(value, source.__code__.co_names) for name, value in source.__globals__.items() if name in used}
    module_attributes = {"__name__": source.__module__, "__builtins__": source.__builtins__}
    copy = types.FunctionType(source.__code__, scope | module_attributes, source.__name__)
    return copy if IS_SIMULATED else routine(copy)  # The simulator's wrapper is slow, and only supplies `cuda`.


def _port(value: Any, names: tuple[str, ...]) -> Any:
    if isinstance(value, CPUDispatcher):
        return _ported(value)
    if value is np and not IS_SIMULATED:  # On the GPU these come only from `math`, where they keep a float a float.
        return _module(np, {name: getattr(math if name in _FROM_MATH else np, name, None) for name in names})
    if isinstance(value, types.ModuleType) and value.__name__.startswith(f"{kernels.__name__}."):
        return _module(value, {name: _port(getattr(value, name, None), ()) for name in names})
    return value


def _module(original: types.ModuleType, members: dict[str, Any]) -> types.ModuleType:
    module = types.ModuleType(original.__name__)
    vars(module).update(members)
    return module
