"""Fitted trees as the prediction kernels read them, and the threads that run those."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse

from .kernels import prediction
from .kernels.compiler import Array
from .kernels.prediction import SHALLOW, Program, Tile
from .kernels.sweeps import SWEEP
from .kernels.vectors import SWEPT_CODES, SWEPT_ROWS
from .lookups import Readings
from .tables import Matrix, dense_values, sparse_values
from .threads import Team, count_threads

if TYPE_CHECKING:
    from .trees import Ensemble

_MIN_STEPS_PER_THREAD = 500_000
_MIN_OUTPUTS_TO_ADD_BY_ROW = 8
# Shallow trees want a tile that stays in the first-level cache. Deep ones don't fit any cache themselves, so they
# want many rows to share each node that is fetched.
_SMALL_TILE_ROWS, _LARGE_TILE_BYTES, _MAX_TILE_ROWS = 64, 256 << 10, 1024


def translate(ensemble: Ensemble) -> Program:
    # A model that was mapped from a file is read-only, for which the kernels would compile anew.
    nodes, values, set_origins = (
        np.require(part, requirements=["C", "W"]) for part in (ensemble.nodes, ensemble.values, ensemble.set_origins)
    )
    levels, multiway = ensemble.all_levels, nodes[0]["branches"] > 0
    used = np.zeros(2 * len(levels) + 2, bool)
    prediction.mark_lanes(nodes, used)
    used[:2] = False
    features, missing_left = np.divmod(np.flatnonzero(used[2:]), 2)
    readings = Readings.of(ensemble.levels, ensemble.lookups)
    lanes = np.empty(len(features), prediction.LANE)
    lanes["source"], lanes["table"] = readings.sources[features], readings.starts[features]
    # NaN itself fails every comparison, and so goes right.
    counts = levels[features]
    lanes["missing"] = np.nan if multiway else np.where(counts, counts, np.where(missing_left, -np.inf, np.nan))

    trees = np.zeros(len(ensemble.roots), prediction.TREE)
    trees["root"], trees["depth"] = ensemble.roots, ensemble.depths
    trees["output"] = np.arange(len(trees)) * values.shape[1] % len(ensemble.initial_scores)
    tile_rows = _SMALL_TILE_ROWS
    if ensemble.depths.max() > SHALLOW:
        # An odd number of cache lines in a lane keeps the lanes from competing for the same sets.
        tile_rows = min(max(_LARGE_TILE_BYTES // (8 * len(lanes)), tile_rows), _MAX_TILE_ROWS) // 16 * 16 + 8
    program = Program(
        trees=trees,
        steps=np.empty(len(nodes), prediction.STEP),
        sweeps=np.zeros(len(nodes) // 2 + len(ensemble.left_sets) * 8 // SWEPT_CODES, SWEEP),
        values=values,
        sets=np.zeros(len(nodes) if len(ensemble.left_sets) else 0, prediction.SET),
        left_sets=np.concatenate([np.zeros(1, np.uint8), ensemble.left_sets]),
        lanes=lanes,
        tables=readings.tables,
        first_lanes=np.searchsorted(features, np.arange(len(levels) + 1)),
        tile_rows=tile_rows,
        multiway_nodes=nodes if multiway else nodes[:0],
        levels=levels,
    )
    prediction.write_steps(nodes, set_origins, (np.cumsum(used) - 1).clip(0) * tile_rows, program)
    return program


def run(program: Program, matrix: Matrix, scores: Array, n_jobs: int | None) -> Array:
    """Add the trees' values to `scores`."""
    rows, sparse = matrix.shape[0], scipy.sparse.issparse(matrix)
    table: Any = sparse_values(matrix) if sparse else dense_values(matrix)
    kernel = prediction.score_sparse if sparse else prediction.score_dense

    is_wide = program.values.shape[1] == len(scores) >= _MIN_OUTPUTS_TO_ADD_BY_ROW

    def score(start: int, stop: int) -> None:
        tile = Tile(
            values=_on_cache_line(max(len(program.lanes), 1) * program.tile_rows + SWEPT_ROWS, matrix.dtype),
            positions=np.empty(program.tile_rows + SWEPT_ROWS, np.uint32),
            active=np.empty(program.tile_rows, np.uint32),
            active_nodes=np.empty(program.tile_rows, np.uint32),
            sums=np.empty((program.tile_rows, len(scores) * is_wide)),
            pending=np.empty(len(program.multiway_nodes), prediction.SHARE),
        )
        kernel(program, table, start, stop, tile, scores)

    steps = int(program.trees["depth"].sum()) + len(program.lanes) + 1
    min_share = _MIN_STEPS_PER_THREAD // steps + _SMALL_TILE_ROWS
    if rows < 2 * min_share:
        score(0, rows)
    else:
        with Team(count_threads(n_jobs)) as team:
            team.share(score, rows, min_share)
    return scores


def _on_cache_line(count: int, dtype: np.dtype[Any]) -> Array:
    """Zeros. A vector that straddles two lines takes twice as long to load."""
    values = np.zeros(count + 16, dtype)
    return values[-values.ctypes.data % 64 // values.itemsize :]
