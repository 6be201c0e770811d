"""The records that travel to the GPU.

A histogram there is laid out as the CPU's, but holds integers: each sum in units of its step.
"""

import numpy as np

from ....kernels.shared.layout import FEATURE, NODE, SPLIT, TreeParams

MAX_BINS = 255  # With the bin for missing values, a bin's number still fits a byte.
SET_BYTES = MAX_BINS // 8 + 1

TREE_PARAMS = np.dtype(list(TreeParams.__annotations__.items()), align=True)

# A chunk is the range of the row list that one block of threads handles.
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

# A request names a histogram to read. The one in slot `minus` is subtracted from it first, unless that is NONE.
HISTOGRAM_REQUEST = np.dtype(
    [("slot", np.int64), ("minus", np.int64), ("number", np.int64), ("node", NODE)], align=True
)

PROPOSAL = np.dtype([("best", SPLIT), ("left_set", np.uint8, SET_BYTES)], align=True)
SET_OFFSET = SPLIT.itemsize
