"""The records and buffers of the search for a symmetric tree."""

from typing import NamedTuple

import numpy as np

from ..compiler import Array
from ..layout import BinnedRows

# Some features that one task handles, as a range of `Search.features` and one of `Search.columns`.
TILE = np.dtype(
    [
        ("first_feature", np.int64),
        ("last_feature", np.int64),
        ("first_column", np.int64),
        ("last_column", np.int64),
        ("first_place", np.int64),  # in `Search.lefts`: the leaf's sums, and then those of each threshold
        ("last_place", np.int64),
        ("since", np.int64),  # the depth at which it joined the search
    ]
)


class Leaves(NamedTuple):
    """The rows are dealt into shards, each of which keeps a run of its own for every leaf."""

    of_rows: Array
    rows: Array
    spare_rows: Array
    is_left: Array
    starts: Array  # by shard and leaf, as are the stops
    stops: Array
    slots: Array  # where each leaf's sums are


class Evidence(NamedTuple):
    """What a split is judged on.

    A *view* is a row of `gradients`, with the range of data rows that count. In each *pair* of views, the first
    estimates leaf values and the second is where they are put to the test. In plain boosting the two are one.
    """

    gradients: Array  # weighted gradient and weight of each row, interleaved
    views: Array
    pairs: Array
    reg_lambda: float
    cosine: bool


class Search(NamedTuple):
    """The table's features, columns and tiles come first, and those of the target statistics after them."""

    data: BinnedRows
    statistics: Array  # by column
    features: Array
    columns: Array
    tiles: Array
    table_tiles: int
    whole_tiles: Array  # the table's again, with all the listed features in one, since a row lists them together
    evidence: Evidence
    leaves: Leaves
    histograms: Array  # by shard, new slot and view
    lefts: Array  # by slot and view: gradients, and weights; only for the places whose sums are kept
    passing_lefts: Array  # the same for every place, but only for one leaf's body and tail
    totals: Array  # over the leaves: products, squares, and the weight on the right
    best: Array  # each feature's best score, and that split's last left bin
    board: Array
    do_task: int
