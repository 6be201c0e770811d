"""Fitted trees as the prediction kernels read them, and the threads that run those."""

from typing import Any

import numpy as np
import scipy.sparse

from ..core.inputs import Matrix, dense_values, sparse_values
from ..core.thread_pool import ThreadPool, count_threads
from ..kernels.predict import prediction
from ..kernels.predict.prediction import SHALLOW, PredictionTile, Predictor
from ..kernels.predict.simd_traversal import VECTOR_TEST
from ..kernels.runtime.compiler import Array
from ..kernels.runtime.vectors import VECTOR_CODES, VECTOR_ROWS
from .category_tables import FeatureSources

_MIN_STEPS_PER_THREAD = 500_000
_MIN_OUTPUTS_TO_ADD_BY_ROW = 8
# Shallow trees are quickest with a tile that stays in the first-level cache. Deep trees fit no cache, so many rows
# should share each node that is fetched.
_SMALL_TILE_ROWS = 64
_LARGE_TILE_BYTES = 256 << 10
_MAX_TILE_ROWS = 1024


def compile_predictor(
    nodes: Array,
    values: Array,
    roots: Array,
    depths: Array,
    sets: tuple[Array, Array],
    levels: Array,
    sources: FeatureSources,
    outputs: int,
) -> Predictor:
    """Lay out an `Ensemble`'s arrays for the prediction kernels. `sets` is its `left_sets` and `set_origins`."""
    left_sets, set_origins = sets
    # A model that was mapped from a file is read-only, for which the kernels would compile anew.
    nodes, values, set_origins = (np.require(part, requirements=["C", "W"]) for part in (nodes, values, set_origins))
    multiway = nodes[0]["branches"] > 0
    # A feature needs a slot for each default direction that its splits have. The first two flags are for leaves.
    used = np.zeros(2 * len(levels) + 2, bool)
    prediction.mark_feature_slots(nodes, used)
    used[:2] = False
    features, missing_left = np.divmod(np.flatnonzero(used[2:]), 2)
    feature_slots = np.empty(len(features), prediction.FEATURE_SLOT)
    feature_slots["source"] = sources.sources[features]
    feature_slots["table"] = sources.starts[features]
    counts = levels[features]
    if multiway:
        feature_slots["missing"] = np.nan
    else:
        # A missing category becomes the code after the last. A missing number becomes −∞ to go left, or stays NaN,
        # which fails every comparison and so goes right.
        feature_slots["missing"] = np.where(counts, counts, np.where(missing_left, -np.inf, np.nan))

    trees = np.zeros(len(roots), prediction.TREE)
    trees["root"] = roots
    trees["depth"] = depths
    trees["output"] = np.arange(len(trees)) * values.shape[1] % outputs
    tile_rows = _SMALL_TILE_ROWS
    if depths.max() > SHALLOW:
        # An odd number of cache lines in a feature slot keeps the slots from competing for the same sets.
        tile_rows = min(max(_LARGE_TILE_BYTES // (8 * len(feature_slots)), tile_rows), _MAX_TILE_ROWS)
        tile_rows = tile_rows // 16 * 16 + 8
    predictor = Predictor(
        trees=trees,
        steps=np.empty(len(nodes), prediction.STEP),
        vector_tests=np.zeros(len(nodes) // 2 + len(left_sets) * 8 // VECTOR_CODES, VECTOR_TEST),
        values=values,
        sets=np.zeros(len(nodes) if len(left_sets) else 0, prediction.SET),
        left_sets=np.concatenate([np.zeros(1, np.uint8), left_sets]),
        feature_slots=feature_slots,
        tables=sources.tables,
        first_slots=np.searchsorted(features, np.arange(len(levels) + 1)),
        tile_rows=tile_rows,
        multiway_nodes=nodes if multiway else nodes[:0],
        levels=levels,
    )
    prediction.write_steps(nodes, set_origins, (np.cumsum(used) - 1).clip(0) * tile_rows, predictor)
    return predictor


def run_predictor(predictor: Predictor, matrix: Matrix, scores: Array, n_jobs: int | None) -> Array:
    """Add the trees' values to `scores`."""
    rows = matrix.shape[0]
    sparse = scipy.sparse.issparse(matrix)
    table: Any = sparse_values(matrix) if sparse else dense_values(matrix)
    kernel = prediction.score_sparse if sparse else prediction.score_dense

    adds_by_row = predictor.values.shape[1] == len(scores) >= _MIN_OUTPUTS_TO_ADD_BY_ROW

    def score(start: int, stop: int) -> None:
        tile = PredictionTile(
            values=_on_cache_line(
                max(len(predictor.feature_slots), 1) * predictor.tile_rows + VECTOR_ROWS, matrix.dtype
            ),
            positions=np.empty(predictor.tile_rows + VECTOR_ROWS, np.uint32),
            active=np.empty(predictor.tile_rows, np.uint32),
            active_nodes=np.empty(predictor.tile_rows, np.uint32),
            sums=np.empty((predictor.tile_rows, len(scores) if adds_by_row else 0)),
            pending=np.empty(len(predictor.multiway_nodes), prediction.SHARE),
        )
        kernel(predictor, table, start, stop, tile, scores)

    steps = int(predictor.trees["depth"].sum()) + len(predictor.feature_slots) + 1
    min_chunk = _MIN_STEPS_PER_THREAD // steps + _SMALL_TILE_ROWS
    if rows < 2 * min_chunk:
        score(0, rows)
    else:
        with ThreadPool(count_threads(n_jobs)) as pool:
            pool.parallel_for(score, rows, min_chunk)
    return scores


def _on_cache_line(count: int, dtype: np.dtype[Any]) -> Array:
    """Return zeros that start on a cache line. A vector that straddles two lines takes twice as long to load."""
    values = np.zeros(count + 16, dtype)
    return values[-values.ctypes.data % 64 // values.itemsize :]
