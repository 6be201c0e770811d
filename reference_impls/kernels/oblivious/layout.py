"""The records and buffers of the search for an oblivious tree."""

from typing import NamedTuple

import numpy as np

from ..runtime.compiler import Array
from ..shared.layout import BinnedRows

# A tile is the features that one task handles: a range of `LevelWorkspace.features` and a range of its `columns`.
TILE = np.dtype(
    [
        ("first_feature", np.int64),
        ("last_feature", np.int64),
        ("first_column", np.int64),
        ("last_column", np.int64),
        ("first_place", np.int64),  # Its range of `lefts` holds the leaf's sums, and then those left of each threshold.
        ("last_place", np.int64),
        ("since", np.int64),  # the depth at which the tile joined the search
    ]
)


class LeafRows(NamedTuple):
    """The rows of each leaf. The rows are divided into shards, and each shard has a range for every leaf."""

    of_rows: Array
    rows: Array
    spare_rows: Array
    is_left: Array
    starts: Array  # where each leaf's rows start, by shard and leaf
    stops: Array
    slots: Array  # each leaf's slot in `LevelWorkspace.lefts`


class GradientViews(NamedTuple):
    """The gradients that splits are scored on.

    A *view* is a row of `gradients`, with the range of data rows that count. In each *pair* of views, the first gives
    the leaf values and the second tests them. In ordered boosting these are a supporting model's body and tail. In
    plain boosting they are the same view.
    """

    gradients: Array  # weighted gradient and weight of each row, interleaved
    views: Array
    pairs: Array
    reg_lambda: float
    cosine: bool


class LevelWorkspace(NamedTuple):
    """Everything that scoring one level reads and writes.

    The table's features, columns and tiles come first, and those of the target statistics after them.
    """

    data: BinnedRows
    statistics: Array  # the target statistics' bins, by column
    features: Array
    columns: Array
    tiles: Array
    table_tiles: int
    whole_tiles: Array  # the table's tiles for building, with all the sparse features in one
    gradient_views: GradientViews
    leaves: LeafRows
    histograms: Array  # histograms by shard, new slot and view
    lefts: Array  # the gradient and weight sums left of each threshold, by slot and view, as far as they are kept
    temporary_lefts: Array  # the sums left of every threshold, for one leaf's body and tail
    totals: Array  # sums over the leaves: of products, of squares, and of the weight on the right
    best: Array  # each feature's best score, and that split's last left bin
    queue: Array
    do_task: int
