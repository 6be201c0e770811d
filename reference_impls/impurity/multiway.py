"""Growing a tree with a branch for each outcome of a test, one level at a time."""

from dataclasses import dataclass

import numpy as np

from ..binning.bin_edges import just_below
from ..core.util import runs
from ..kernels.impurity.layout import ImpurityTable
from ..kernels.impurity.multiway import SPLIT_GAIN, TEST, MultiwayLevel, SplitCriterion, choose_tests
from ..kernels.runtime.compiler import Array
from ..kernels.shared.fitted_nodes import FITTED_NODE
from ..kernels.shared.fixed_point import round_weights
from ..kernels.shared.layout import NONE
from ..model.trees import Tree
from .sorted_table import SortedTable

# A row's fractions are followed down to this share of it, which bounds their number.
_SMALLEST_FRACTION = 1e-3
# A node needs two whole rows, whose weights may have been rounded.
_FEWEST_ROWS_TO_SPLIT = 2 - 1e-6


@dataclass(frozen=True)
class _Branches:
    """The nodes of the next level, in order of their parents."""

    parents: Array
    outcomes: Array  # the bin that leads to each; for a threshold, 0 or 1
    level: MultiwayLevel


def grow(
    source: SortedTable, weights: Array | None, c45: bool, min_branch_weight: float, max_depth: int
) -> tuple[Tree, Array]:
    """Return the tree, and each feature's gain at the root.

    At least two branches of a test need `min_branch_weight`.
    """
    table = source.table
    scratch = source.scratch()
    weights = source.exact_weights(weights)
    rows = np.flatnonzero(weights)
    level = _level(np.zeros(len(rows), int), rows, weights[rows], len(table.class_stops))
    nodes = list[Array]()
    shares = []
    thresholds = np.zeros(1)
    count = 0
    while len(level.tests):
        # Without candidates, every node of the level becomes a leaf.
        candidates = len(table.features) if len(nodes) < max_depth else 0
        criterion = SplitCriterion(c45, float(min_branch_weight), np.empty(candidates, SPLIT_GAIN))
        choose_tests(table, level, criterion, scratch)
        if not nodes:
            root_gains = criterion.candidates
        _make_leaves_of_fragments(level, weights)
        branches = _branch_out(table, level, c45, weights)
        count += len(level.tests)
        nodes.append(_as_nodes(level.tests, branches, thresholds, first_child=count))
        shares.append(level.shares)
        thresholds = _thresholds(table, level.tests, branches)
        level = branches.level
    return Tree(np.concatenate(nodes), np.concatenate(shares), np.empty(0, np.uint8), len(nodes) - 1), root_gains


def _as_nodes(tests: Array, branches: _Branches, thresholds: Array, first_child: int) -> Array:
    """Write one level's tests as FITTED_NODE records."""
    children = np.bincount(branches.parents, minlength=len(tests))
    nodes = np.zeros(len(tests), FITTED_NODE)
    nodes["branches"] = children
    nodes["left"] = np.where(children, first_child + np.cumsum(children) - children, NONE)
    nodes["feature"] = tests["feature"]
    nodes["gain"] = tests["gain"]
    nodes["cover"] = tests["weight"]
    nodes["threshold"] = thresholds
    nodes["left_set"] = NONE
    return nodes


def _level(owners: Array, rows: Array, weights: Array, classes: int) -> MultiwayLevel:
    """Make a level from its entries. `owners` has each entry's node."""
    order = np.argsort(owners << 32 | rows)
    sizes = np.bincount(owners)
    starts = np.append(0, np.cumsum(sizes))
    bins = np.empty(len(rows), np.uint32)
    tests = np.empty(len(sizes), TEST)
    shares = np.empty((len(sizes), classes))
    return MultiwayLevel(starts, rows[order].astype(np.uint32), weights[order], bins, tests, shares)


def _make_leaves_of_fragments(level: MultiwayLevel, whole_weights: Array) -> None:
    """Make a leaf of each node whose fractions add up to fewer than two rows.

    A fraction of a heavy row counts as many cases, and splitting those on and on would give more nodes than rows.
    """
    rows = np.add.reduceat(level.weights / whole_weights[level.rows], level.starts[:-1])
    is_fragment = rows < _FEWEST_ROWS_TO_SPLIT
    level.tests["feature"][is_fragment] = NONE
    level.tests["gain"][is_fragment] = 0


def _branch_out(table: ImpurityTable, level: MultiwayLevel, fractional: bool, whole_weights: Array) -> _Branches:
    """Divide the level's rows among its branches.

    With `fractional`, a row whose value is missing enters every branch, in the shares of the other rows.
    """
    owners = np.arange(len(level.tests)).repeat(np.diff(level.starts))
    feature = level.tests["feature"][owners]
    last_left_bin = level.tests["last_left_bin"][owners]
    unknown = (feature != NONE) & (level.bins == table.features["bins"][feature]) & fractional
    known = (feature != NONE) & ~unknown
    outcomes = np.where(last_left_bin == NONE, level.bins, level.bins > last_left_bin)
    # A branch's key has its parent in the high 32 bits, and its outcome in the low.
    keys, children = np.unique((owners << 32 | outcomes)[known], return_inverse=True)
    parents = keys >> 32
    covers = np.bincount(children, level.weights[known])

    # Each row with an unknown value is copied into every branch of its node.
    first = parents.searchsorted(owners[unknown], "left")
    last = parents.searchsorted(owners[unknown], "right")
    copies = last - first
    entered = runs(first, copies)
    rows = level.rows[unknown].repeat(copies)
    branch_shares = covers / np.bincount(parents, covers)[parents]
    fractions = level.weights[unknown].repeat(copies) * branch_shares[entered]
    fractions[fractions < _SMALLEST_FRACTION * whole_weights[rows]] = 0

    weights = np.concatenate([level.weights[known], fractions])
    round_weights(weights)
    owners = np.append(children, entered)
    rows = np.append(level.rows[known], rows)
    kept = weights > 0
    return _Branches(parents, keys & 0xFFFFFFFF, _level(owners[kept], rows[kept], weights[kept], level.shares.shape[1]))


def _thresholds(table: ImpurityTable, tests: Array, branches: _Branches) -> Array:
    """Return the value that leads to each branch; see FITTED_NODE."""
    tests = tests[branches.parents]
    outcomes = branches.outcomes
    edges = table.edges
    features = table.features[tests["feature"]]
    last_left_bin = tests["last_left_bin"]
    origins = edges.starts[tests["feature"]]
    is_missing = (last_left_bin == NONE) & (outcomes == features["bins"])
    is_highest = (np.diff(branches.parents, append=NONE) != 0) | np.roll(is_missing, -1)
    split_value = np.where(
        last_left_bin > 0, edges.values.take(origins + last_left_bin - 1, mode="clip"), edges.lowest[tests["feature"]]
    )
    bin_end = just_below(edges.values.take(origins + outcomes, mode="clip"))
    cases = [is_missing, features["categorical"], is_highest, last_left_bin != NONE]
    return np.select(cases, [np.nan, outcomes, np.inf, split_value], bin_end)
