"""The records and buffers that the kernels for impurity trees share."""

from typing import NamedTuple

import numpy as np

from ..runtime.compiler import Array
from ..shared.layout import BinnedRows, PaddedBinEdges, TreeParams

GINI, ENTROPY, SQUARED_ERROR, ABSOLUTE_ERROR = range(4)

# A run is a node's items of one class. In regression there is one run, of all the items.
RUN = np.dtype([("label", np.int64), ("stop", np.int64), ("value", np.float64), ("weight", np.float64)])

# A span is a node's range of `CARTWorkspace.rows`. Once it is split, the rows before `middle` go left.
SPAN = np.dtype([("start", np.uint32), ("middle", np.uint32), ("stop", np.uint32), ("depth", np.int32)])

PROGRESS = np.dtype(
    [
        ("seed", np.uint64),
        ("draws", np.int64),
        ("nodes", np.int64),
        ("waiting", np.int64),
        ("set_bytes", np.int64),
        ("depth", np.int64),
        ("root_impurity", np.float64),  # the root's impurity times its weight
    ]
)


class ImpurityTable(NamedTuple):
    """Binned rows, sorted by class (or by target, for absolute error). Splitting keeps a node's rows in order."""

    data: BinnedRows
    features: Array  # FEATURE records, in the user's order
    edges: PaddedBinEdges
    # These three hold a sparse table's stored values again, by feature.
    entry_starts: Array
    entry_rows: Array
    entry_bins: Array
    # For random thresholds, one of these two holds a dense table's raw values, in their original precision.
    single_values: Array
    double_values: Array
    class_stops: Array  # empty in regression
    targets: Array  # empty in classification


class NodeItems(NamedTuple):
    """A node's rows, as one feature sees them. An *item* is a row, or several rows that share a sparse feature's
    default bin.

    All their sums are exact; see `fixed_point`.
    """

    bins: Array
    # In regression, a value is the weight times the target's distance from the node's lowest target. In classification,
    # it is the weight in the second-to-last class and 0 in the others. One pass then yields two classes, since the last
    # class is whatever the others leave.
    values: Array
    weights: Array
    extra_rows: Array  # how many rows an item stands for, beyond the first
    runs: Array


class BinGroups(NamedTuple):
    """The items that share a bin form a group. Groups are numbered in the order in which a scan takes them."""

    of_items: Array
    bins: Array  # each group's bin
    of_bins: Array
    trie: Array  # all zeros between uses


class ImpurityScratch(NamedTuple):
    node: NodeItems
    condensed: NodeItems
    groups: BinGroups
    numbers: Array  # each item's raw value, for a random threshold
    places: Array  # each row's position in the node; stale for other rows
    cells: Array  # a value and a weight for each group; all zeros between uses
    sums: Array  # three rows
    links: Array  # two rows
    ranks: Array  # each category's rank in the order being scanned
    heap: Array
    best: Array  # one SPLIT record
    chosen: Array  # the categories that `best` sends left


class CARTParams(NamedTuple):
    """How a CART node looks for its split. `TreeParams` holds the limits that boosted trees have too."""

    criterion: int
    max_features: int
    min_samples_split: int
    random_thresholds: bool


class CARTWorkspace(NamedTuple):
    """Everything that growing one CART tree reads and writes."""

    table: ImpurityTable
    scratch: ImpurityScratch
    params: TreeParams
    method: CARTParams
    progress: Array
    weights: Array  # the weight of each row of the table
    features: Array  # the features that the tree may use, shuffled as it grows
    constant_in: Array  # for each feature, the SPAN of a node in which it is constant
    rows: Array
    spare_rows: Array
    left_set: Array  # all zeros between uses
    spans: Array
    frontier: Array  # a heap of the nodes whose split is found but not yet taken
    nodes: Array
    values: Array
    left_sets: Array
