"""Predicting on the GPU."""

import numpy as np

from ...kernels.runtime.compiler import Array
from ...model.trees import Ensemble
from .arrays import empty, matrix_to_device, starting_scores, to_device
from .kernels import prediction
from .kernels.compiler import THREADS, blocks_for, launch

_BYTES_FOR_TILES = 256 << 20


def raw_scores(ensemble: Ensemble, matrix: Array) -> Array:
    predictor = ensemble.predictor
    scores = starting_scores(ensemble.initial_scores, len(matrix))
    feature_slots = max(len(predictor.feature_slots), 1)
    blocks = min(blocks_for(len(matrix)), _BYTES_FOR_TILES // (8 * feature_slots * THREADS) + 1)
    tiles = empty((blocks * THREADS // predictor.tile_rows + 1, feature_slots * predictor.tile_rows), np.float64)
    parts = (
        predictor.trees,
        predictor.steps,
        predictor.sets,
        predictor.left_sets,
        predictor.values,
        predictor.feature_slots,
    )
    launch(
        prediction.predict,
        blocks,
        *matrix_to_device(matrix),
        *map(to_device, parts),
        predictor.tile_rows,
        tiles,
        scores,
    )
    return np.asarray(scores.copy_to_host())
