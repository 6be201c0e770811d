"""The two loops of exclusive feature bundling (Ke et al., 2017). `reference_impls/binning/efb.py` calls them."""

from ..runtime.compiler import Array, U, kernel
from ..shared.layout import NONE, BinnedRows

_CODES = 256
# These are the columns of `bundles`.
BUNDLE_OF_FEATURE, _USED_CODES, _CONFLICTS = range(3)


@kernel
def bundle_greedily(
    order: Array, starts: Array, rows: Array, sizes: Array, max_conflicts: int, occupied: Array, bundles: Array
) -> None:
    """Algorithm 3: put each feature in the first bundle that it hardly conflicts with, or start a new one.

    Feature f is nonzero in `rows[starts[f] : starts[f + 1]]`. Row i of `bundles` holds the bundle of feature i, and the
    numbers of codes and of conflicts in bundle i. Only the latest `len(occupied)` bundles stay open.
    """
    count = 0
    for feature in order:
        feature_rows = rows[starts[feature] : starts[feature + 1]]
        chosen = NONE
        conflicts = 0
        for bundle in range(max(count - len(occupied), 0), count):
            if bundles[bundle, _USED_CODES] + sizes[feature] > _CODES:
                continue
            bits = occupied[bundle % len(occupied)]
            conflicts = bundles[bundle, _CONFLICTS]
            for row in feature_rows:
                conflicts += (bits[U(row >> 3)] >> (row & 7)) & 1
                if conflicts > max_conflicts:
                    break
            if conflicts <= max_conflicts:
                chosen = bundle
                break
        if chosen == NONE:
            chosen = count
            conflicts = 0
            count += 1
            for i in range(occupied.shape[1]):
                occupied[chosen % len(occupied), i] = 0
        bundles[feature, BUNDLE_OF_FEATURE] = chosen
        bundles[chosen, _CONFLICTS] = conflicts
        bundles[chosen, _USED_CODES] += sizes[feature]
        bits = occupied[chosen % len(occupied)]
        for row in feature_rows:
            bits[U(row >> 3)] |= 1 << (row & 7)


@kernel
def merge_features(starts: Array, cells: Array, new_column: Array, new_code: Array, out: BinnedRows) -> int:
    """Algorithm 4: move each sparse entry to its bundle's column. Return how many entries stay sparse."""
    kept = 0
    for row in range(len(starts) - 1):
        for cell in cells[starts[row] : starts[row + 1]]:
            if new_column[cell] == NONE:
                out.sparse_cells[U(kept)] = new_code[cell]
                kept += 1
            elif new_code[cell] != NONE:
                out.by_row[row, U(new_column[cell])] = out.by_column[U(new_column[cell]), row] = new_code[cell]
        out.row_starts[row + 1] = kept
    return kept
