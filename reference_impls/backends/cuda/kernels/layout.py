"""The records that travel to the GPU.

A histogram there is laid out as the CPU's, but holds integers: each sum in units of its step.
"""

import numpy as np

from ....kernels.shared.layout import FEATURE, NODE, SPLIT, TreeParams
from ..backend import MAX_BINS

SET_BYTES = MAX_BINS // 8 + 1

TREE_PARAMS = np.dtype(list(TreeParams.__annotations__.items()), align=True)

# A run of the list of rows, for one block of threads.
CHUNK = np.dtype([("start", np.int64), ("stop", np.int64), ("owner", np.int64)], align=True)

TEST = np.dtype(
    [
        ("feature", FEATURE),
        ("rule", SPLIT),
        ("left_set", np.uint8, SET_BYTES),
        ("start", np.int64),  # the run of rows that it divides
        ("stop", np.int64),
        ("left", np.int64),  # in a whole tree, its left child, or 0 in a leaf
        ("value", np.float64),
    ],
    align=True,
)

# A histogram to be read, once the one in `minus` has been subtracted from it, unless that is NONE.
HISTOGRAM_REQUEST = np.dtype(
    [("slot", np.int64), ("minus", np.int64), ("number", np.int64), ("node", NODE)], align=True
)

PROPOSAL = np.dtype([("best", SPLIT), ("left_set", np.uint8, SET_BYTES)], align=True)
SET_OFFSET = SPLIT.itemsize
