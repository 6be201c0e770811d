"""The records and buffers that the tree-growing kernels share.

A histogram is a flat array of *cells*, one for each bin of each feature and a last one for its missing
values. A cell is two numbers: the sums of gradients and of hessians.
"""

from typing import NamedTuple

import numpy as np

from ..runtime.compiler import Array

NONE = -1
UNLIMITED = 2**30
NO_WEIGHTS = np.empty(0, np.float32)  # With this empty array, every row weighs 1.

# A byte column owns this many cells whatever its bin count, so the hot loop needs no table of offsets.
# At exactly 256, the same bin of every column would compete for one set of the cache.
COLUMN_CELLS = 260
# A target statistic has 16 bins and, like any feature, a cell for missing values.
STATISTIC_CELLS = 17

# These are the ways to store a feature; see `BinnedRows`. A table's features come in this order.
BYTE, BUNDLED, SPARSE, SORTED = range(4)

FEATURE = np.dtype(
    [
        ("source", np.int32),  # the feature's position in the user's table
        ("kind", np.int32),
        ("column", np.int32),  # its row of `by_column` (of `ranks`, if it is wide), or NONE
        ("first_code", np.int32),  # the code of its bin 0 in that column
        ("first_cell", np.int64),
        ("bins", np.int32),  # the bin with this number holds the missing values
        ("default_bin", np.int32),  # the bin of the rows that store no entry for the feature
        ("categorical", np.bool_),
        ("wide", np.bool_),  # its column holds more than a byte for each row
    ],
    align=True,
)

SPLIT = np.dtype(
    [
        ("score", np.float64),  # the children's structure scores, added up
        ("left_gradient", np.float64),
        ("left_hessian", np.float64),
        ("extra_lambda", np.float64),  # a further L2 penalty on the children
        ("threshold", np.float64),
        ("feature", np.int32),  # the feature's position among the tree's features, or NONE
        ("source", np.int32),
        ("last_left_bin", np.int32),
        ("first_right_bin", np.int32),
        ("missing_left", np.bool_),
    ],
    align=True,
)

NODE = np.dtype(
    [
        ("split", SPLIT),
        ("gain", np.float64),
        ("gradient", np.float64),
        ("hessian", np.float64),
        ("value", np.float64),
        ("rows", np.int64),  # the number of in-bag rows, those on other machines included
        # A node has two ranges of `Workspace.rows`. The tree learns from the IN_BAG rows. The OUT_OF_BAG rows
        # (unsampled or for validation) are only partitioned along, which spares them a separate prediction.
        ("start", np.int64, 2),
        ("stop", np.int64, 2),
        ("parent", np.int32),
        ("left", np.int32),  # the right child follows it; 0 in a leaf
        ("depth", np.int32),
        ("slot", np.int32),  # its row of `Workspace.histograms`, or NONE
        ("method", np.int32),  # how its histogram is obtained
        ("position", np.int32),  # its index in the fitted tree, or NONE if it was pruned away
    ],
    align=True,
)
IN_BAG = 0
OUT_OF_BAG = 1

# Nodes come in sibling pairs. The root's sibling is node 0, which holds no rows.
ROOT = 1


# A chunk is the range of `Workspace.rows` that one task partitions.
CHUNK = np.dtype(
    [
        ("node", np.int64),
        ("group", np.int64),  # IN_BAG or OUT_OF_BAG
        ("start", np.int64),
        ("stop", np.int64),
        ("lefts", np.int64),
        ("left_target", np.int64),
        ("right_target", np.int64),
    ]
)

# The state holds the values that are fixed for one whole tree.
STATE = np.dtype(
    [
        ("seed", np.uint64),
        # These are totals over the in-bag rows. Until the gradients are rounded, `gradient` adds up their absolute
        # values.
        ("gradient", np.float64),
        ("hessian", np.float64),
        ("rows", np.int64),
        ("gradient_step", np.float64),
        ("row_step", np.float64),  # see `fixed_point.count_rows`
        ("hessian_step", np.float64),
        ("largest_hessian", np.float64),
    ],
    align=True,
)


class PaddedBinEdges(NamedTuple):
    """Each feature's bin edges, padded with NaN to one less than a power of two, and its lowest value."""

    values: Array
    starts: Array
    lowest: Array


class BinnedRows(NamedTuple):
    """A table of bin numbers, with each feature stored in the form that suits it.

    BYTE is a column of bytes. It is kept twice: by row for the histograms of scattered rows, and by column for
    partitioning and for the histograms of rows that lie close together.

    BUNDLED is a range of codes in such a column, shared with mutually exclusive features (EFB).

    SPARSE means that each row lists the histogram cells that it adds to, in rising order, and leaves out the features
    that are in their default bin. This suits sparse features, and those with more bins than a byte holds. In a dense
    table they also have a column, for partitioning.

    SORTED is for a feature with nearly a bin for each row. A presorted list of the rows replaces its histogram.
    """

    by_row: Array
    by_column: Array
    row_starts: Array
    sparse_cells: Array
    ranks: Array
    sorted_rows: Array


class TreeParams(NamedTuple):
    """The limits on a tree's growth, and the penalties on its leaf values."""

    learning_rate: float
    max_depth: int = UNLIMITED
    max_leaves: int = UNLIMITED
    leaf_wise: bool = False
    subtract: bool = True  # The larger child's histogram is its parent's minus its sibling's.
    min_child_weight: float = 0.0
    min_samples_leaf: int = 1
    min_split_gain: float = 0.0
    prune: bool = False  # `min_split_gain` applies from the leaves up, once the tree is grown.
    reg_lambda: float = 0.0
    reg_alpha: float = 0.0
    level_fraction: float = 1.0  # the share of the tree's features that a level may use
    node_fraction: float = 1.0  # the share of the level's features that a node may use
    missing_left: bool = False  # the default direction of a node that saw no missing values
    midpoints: bool = False  # Thresholds lie halfway between the node's values, each of which has a bin.
    midpoint_goes_left: bool = True
    max_cat_to_onehot: int = 4
    max_cat_threshold: int = 64
    smooth_categories: bool = False  # True is LightGBM's search, with the next three fields, and False is XGBoost's.
    cat_smooth: float = 0.0
    cat_l2: float = 0.0
    min_data_per_group: int = 1
    custom_gain: int = 0  # the address of a scan from `compile_gain`, or 0 for the built-in gain


class ThreadScratch(NamedTuple):
    """Temporary buffers. Each array has one row for each thread."""

    sums: Array
    order: Array
    goes_left: Array
    allowed: Array


class FeatureSubset(NamedTuple):
    """The features that one tree may use."""

    features: Array
    columns: Array  # their byte columns
    bounds: Array  # where each column's features begin, then the sparse features, then the sorted ones
    by_source: Array  # their positions, in the order of the user's table


class Workspace(NamedTuple):
    """Everything that growing one tree reads and writes."""

    data: BinnedRows
    edges: PaddedBinEdges
    params: TreeParams
    chosen: FeatureSubset
    state: Array
    gradients: Array  # the gradient and hessian of each training row, interleaved
    weights: Array  # each training row's weight; empty when all are 1
    scores: Array  # every row's raw score, to which the tree adds its leaf values
    rows: Array
    spare_rows: Array
    sorted_rows: Array  # for each sorted feature, the same runs as `rows`, each in the feature's order
    went_left: Array  # each row's side at its latest split; empty without sorted features
    block_sums: Array
    chunks: Array
    nodes: Array
    node_sets: Array  # for a categorical split, one bit for each bin that goes left
    frontier: Array  # a heap of the leaves that could be split
    candidates: Array
    candidate_sets: Array
    histograms: Array  # two for each thread, then the slots that nodes borrow
    free_slots: Array  # a stack; element 0 is its height
    scratch: ThreadScratch
    queue: Array
    do_task: int  # the address of `tasks.do_task`
    delegate: int  # the address of a function that does the operations instead, or 0
    fitted_nodes: Array
    fitted_values: Array
    fitted_sets: Array
