"""The regularised second-order objective of Chen and Guestrin (2016), equations 5 to 7.

A split's gain is `split_score` minus `unsplit_score`. `nodes.choose_split` takes that difference and compares it with
γ, which is `min_split_gain`. Like the official libraries, the scores leave out the paper's factor ½. `extra_lambda`
adds to the L2 penalty λ.
"""

import math
from typing import NamedTuple

from ...runtime.compiler import Array, Record, inlined
from ...runtime.intrinsics import call_at
from ...shared.layout import TreeParams


class Sums(NamedTuple):
    """The sums of the gradients and of the hessians of a node's rows, weights included."""

    gradient: float
    hessian: float


class ScanConstants(NamedTuple):
    """The values that all the splits of one scan share.

    The extras are the sums of the missing values, if those go left.
    """

    gradient: float
    hessian: float
    extra_gradient: float
    extra_hessian: float
    reg_lambda: float
    min_child_weight: float


@inlined
def _shrunk(gradient: float, params: TreeParams) -> float:
    """Return the absolute value of a gradient sum after the L1 penalty (soft thresholding)."""
    return max(abs(gradient) - params.reg_alpha, 0.0)


@inlined
def leaf_weight(gradient: float, hessian: float, params: TreeParams, extra_lambda: float) -> float:
    """w* = −G / (H + λ)"""
    curvature = hessian + params.reg_lambda + extra_lambda
    return -math.copysign(_shrunk(gradient, params), gradient) / (curvature if curvature > 0 else math.inf)


@inlined
def leaf_score(gradient: float, hessian: float, params: TreeParams) -> float:
    """G² / (H + λ)"""
    return _shrunk(gradient, params) * abs(leaf_weight(gradient, hessian, params, 0.0))


@inlined
def unsplit_score(node: Record, params: TreeParams) -> float:
    """Return the score that a split must beat. A custom gain has already subtracted the parent's score."""
    return 0.0 if params.custom_gain else leaf_score(node.gradient, node.hessian, params)


@inlined
def score_with_custom_gain(
    arrays: tuple[Array, Array, Array],
    extra: tuple[float, float],
    node: Record,
    params: TreeParams,
    extra_lambda: float,
) -> None:
    """Fill the last of the arrays, from the left children's gradients and hessians in the first two."""
    scan = ScanConstants(
        node.gradient, node.hessian, extra[0], extra[1], params.reg_lambda + extra_lambda, params.min_child_weight
    )
    call_at(params.custom_gain, arrays, scan)


@inlined
def split_score(
    left_gradient: float, left_hessian: float, gradient: float, hessian: float, params: TreeParams, extra_lambda: float
) -> float:
    """Return the sum of both children's `leaf_score`, with one division, or 0 if a child is too light."""
    right_hessian = hessian - left_hessian
    penalty = params.reg_lambda + extra_lambda
    left = _shrunk(left_gradient, params)
    right = _shrunk(gradient - left_gradient, params)
    left_curvature = left_hessian + penalty
    right_curvature = right_hessian + penalty
    score = (left * left * right_curvature + right * right * left_curvature) / (left_curvature * right_curvature)
    # This is a product because an `if` would vectorise as a slow masked load. A NaN from 0 / 0 beats nothing.
    return score * (min(left_hessian, right_hessian) >= params.min_child_weight)
