"""Fitted trees as the prediction kernels read them, and the threads that run those."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse

from .kernels import prediction
from .kernels.compiler import Array
from .kernels.prediction import SHALLOW, Program, Tile
from .tables import Matrix, dense_values, sparse_values
from .threads import Team, count_threads

if TYPE_CHECKING:
    from .trees import Ensemble

_MIN_STEPS_PER_THREAD = 500_000
# Shallow trees want a tile that stays in the first-level cache. Deep ones don't fit any cache themselves, so they
# want many rows to share each node that is fetched.
_SMALL_TILE_ROWS, _LARGE_TILE_BYTES, _MAX_TILE_ROWS = 64, 256 << 10, 1024


def translate(ensemble: "Ensemble") -> Program:
    # A model that was mapped from a file is read-only, for which the kernels would compile anew.
    nodes, values, set_origins = (
        np.require(part, requirements=["C", "W"]) for part in (ensemble.nodes, ensemble.values, ensemble.set_origins)
    )
    levels, multiway = ensemble.all_levels, nodes[0]["branches"] > 0
    used = np.zeros(2 * len(levels) + 2, bool)
    prediction.mark_lanes(nodes, used)
    used[:2] = False
    sources, missing_left = np.divmod(np.flatnonzero(used[2:]), 2)
    lanes = np.empty(len(sources), prediction.LANE)
    lanes["source"] = sources
    # NaN itself fails every comparison, and so goes right.
    stand_ins = np.where(levels[sources], levels[sources], np.where(missing_left, -np.inf, np.nan))
    lanes["missing"] = np.nan if multiway else stand_ins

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
        values=values,
        sets=np.zeros(len(nodes) if len(ensemble.left_sets) else 0, prediction.SET),
        left_sets=np.concatenate([np.zeros(1, np.uint8), ensemble.left_sets]),
        lanes=lanes,
        first_lanes=np.searchsorted(sources, np.arange(len(levels) + 1)),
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

    def score(start: int, stop: int) -> None:
        tile = Tile(
            values=np.zeros(max(len(program.lanes), 1) * program.tile_rows),
            positions=np.empty(program.tile_rows, np.uint32),
            active=np.empty(program.tile_rows, np.uint32),
            active_nodes=np.empty(program.tile_rows, np.uint32),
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
