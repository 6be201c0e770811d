"""The nodes of fitted trees. Saved model files hold this record, so its fields and their names are fixed."""

import numpy as np

from ..runtime.compiler import Record, inlined
from .layout import NONE

FITTED_NODE = np.dtype(
    [
        ("feature", np.int32),  # NONE in a leaf
        ("left", np.int32),  # the left child, counted from the root, or NONE in a leaf; the right child follows it
        ("threshold", np.float64),  # a number goes left if it is at most this
        ("missing_left", np.bool_),
        # `left_set` is where the categories that go left begin in the tree's `left_sets`. They are a bit for each
        # category and one for missing, or else `set_size` codes in rising order, four bytes each. It is NONE unless the
        # split is categorical.
        ("left_set", np.int32),
        ("set_size", np.int32),
        # `branches` is the number of children in a multiway tree, and otherwise 0. In a multiway tree, a node's
        # threshold says what leads to it from its parent: a category's code, the highest number, or NaN for missing
        # values.
        ("branches", np.int32),
        ("gain", np.float64),
        ("cover", np.float64),  # the sum of its rows' hessians, or of their weights
    ]
)


@inlined
def write_leaf(fitted: Record, cover: float) -> None:
    fitted.feature = fitted.left = fitted.left_set = NONE
    fitted.set_size = fitted.branches = 0
    fitted.threshold = 0.0
    fitted.missing_left = False
    fitted.gain = 0.0
    fitted.cover = cover
