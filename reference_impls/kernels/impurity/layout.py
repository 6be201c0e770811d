"""The records and buffers that these kernels share."""

from typing import NamedTuple

import numpy as np

from ..compiler import Array
from ..layout import BinnedRows, Cuts, Rules

GINI, ENTROPY, SQUARED_ERROR, ABSOLUTE_ERROR = range(4)

# A node's items of one class. In regression there is one run, of all the items.
RUN = np.dtype([("label", np.int64), ("stop", np.int64), ("value", np.float64), ("weight", np.float64)])

# A node's part of `Growth.rows`. Once its split is found, the rows before `middle` are those that go left.
SPAN = np.dtype([("start", np.uint32), ("middle", np.uint32), ("stop", np.uint32), ("depth", np.int32)])

PROGRESS = np.dtype(
    [
        ("seed", np.uint64),
        ("draws", np.int64),
        ("nodes", np.int64),
        ("waiting", np.int64),
        ("set_bytes", np.int64),
        ("depth", np.int64),
        ("root_impurity", np.float64),  # times the root's weight
    ]
)


class Table(NamedTuple):
    """Binned rows, sorted by class (or by target, for absolute error). Splitting keeps a node's rows in order."""

    data: BinnedRows
    features: Array  # in the user's order
    cuts: Cuts
    # A sparse table's stored values once more, feature by feature.
    entry_starts: Array
    entry_rows: Array
    entry_bins: Array
    # For random thresholds, a dense table's numbers as they are, in whichever precision they came.
    single_values: Array
    double_values: Array
    class_stops: Array  # empty in regression
    targets: Array  # empty in classification


class Items(NamedTuple):
    """A node's rows as one feature sees them. All their sums are exact; see `fixed_point`."""

    bins: Array
    # The weight times the target, counted from the node's lowest. Among classes, the target is 1 for the last run
    # but one: a scan then gets two classes from one pass, the last being whatever the others leave.
    values: Array
    weights: Array
    extra_rows: Array  # one item stands for all of a run's rows that do not mention a sparse feature
    runs: Array


class Groups(NamedTuple):
    """The items that share a bin form a group. Groups are numbered in the order in which a scan takes them."""

    of_items: Array
    bins: Array  # of each group
    of_bins: Array
    trie: Array  # all zeros between uses


class Scratch(NamedTuple):
    node: Items
    condensed: Items
    groups: Groups
    numbers: Array  # of each item, for a random threshold
    places: Array  # of each row within the node; stale for other rows
    cells: Array  # a value and a weight for each group; all zeros between uses
    sums: Array  # three rows
    links: Array  # two rows
    ranks: Array  # of each category, in the order being scanned
    heap: Array
    best: Array  # one SPLIT record
    chosen: Array  # the categories that `best` sends left


class Method(NamedTuple):
    """How a CART node looks for its split. `Rules` holds the limits that boosted trees have too."""

    criterion: int
    max_features: int
    min_samples_split: int
    random_cuts: bool


class Growth(NamedTuple):
    """Everything that growing one CART tree reads and writes."""

    table: Table
    scratch: Scratch
    rules: Rules
    method: Method
    progress: Array
    weights: Array  # of each row of the table
    features: Array  # those that the tree may use; shuffled as it grows
    constant_in: Array  # for each feature, the SPAN of a node where it was found constant, as it is in all below
    rows: Array
    spare_rows: Array
    left_set: Array  # all zeros between uses
    spans: Array
    frontier: Array  # a heap of the nodes whose split is found but not yet taken
    nodes: Array
    values: Array
    left_sets: Array
