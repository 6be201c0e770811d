"""A custom split gain. It is compiled into a separate scan, which the cached engine calls by its address."""

import math
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np
from numba.core.errors import NumbaError

from ..kernels.boosted.splits.objective import ScanConstants, Sums
from ..kernels.runtime.compiler import Array, address_of, inlined, routine

type SplitGain = Callable[[Sums, Sums, Sums, float], float]  # Its arguments are left, right, parent and reg_lambda.

# The key is the function's content, so that a forked worker finds what was compiled before the fork. The dictionary
# also keeps the scans alive.
_SCANS: dict[tuple[Any, bytes], tuple[Any, int]] = {}

# These are the gains that a probe reports. The best split has ALWAYS_NAN only if the gain was NaN for every split.
ALWAYS_NAN = 1.0
_A_NUMBER = 2.0


def compile_gain(gain: SplitGain) -> int:
    """Compile a split gain, unless this process already has, and return the address of its scan."""
    function = getattr(gain, "py_func", gain)
    if not hasattr(function, "__code__"):
        raise ValueError(f"split_gain must be a plain function, which Numba can compile, not {gain!r}.")
    key = function.__code__, cloudpickle.dumps(function)
    if key not in _SCANS:
        scan = _scan_with(inlined(function))
        try:
            address = address_of(scan, (np.empty(0),) * 3, ScanConstants(0.0, 0.0, 0.0, 0.0, 0.0, 0.0))
        except (NumbaError, TypeError) as error:
            raise ValueError(
                f"Numba can't compile the split gain {function.__name__}. It must take (left, right, parent, "
                f"reg_lambda), return a number, and keep to arithmetic, `math` and functions inside it.\n{error}"
            ) from None
        # The engine's threads can't pass an exception on. Numba keeps each one that code may raise as a pickle.
        if "picklebuf" in scan.inspect_llvm(scan.signatures[0]):
            raise ValueError(
                f"The split gain {function.__name__} may raise an exception, by assert, raise, an index or a negative "
                "whole power. Return 0 to rule a split out, and write x**-2 as 1 / x**2."
            )
        _SCANS[key] = scan, address
    return _SCANS[key][1]


def compile_probe(gain: SplitGain) -> int:
    """Compile a scan that reports only whether the gain is NaN, and return its address."""
    compiled = inlined(getattr(gain, "py_func", gain))

    def probe(left: Sums, right: Sums, parent: Sums, reg_lambda: float) -> float:
        return ALWAYS_NAN if math.isnan(compiled(left, right, parent, reg_lambda)) else _A_NUMBER

    return compile_gain(probe)


def _scan_with(gain: SplitGain) -> Any:
    @routine
    def scan(arrays: tuple[Array, Array, Array], node: ScanConstants) -> None:
        gradients, hessians, gains = arrays
        parent = Sums(node.gradient, node.hessian)
        for i in range(len(gains)):
            left = Sums(gradients[i] + node.extra_gradient, hessians[i] + node.extra_hessian)
            right = Sums(parent.gradient - left.gradient, parent.hessian - left.hessian)
            is_heavy_enough = min(left.hessian, right.hessian) >= node.min_child_weight
            gains[i] = gain(left, right, parent, node.reg_lambda) * is_heavy_enough

    return scan
