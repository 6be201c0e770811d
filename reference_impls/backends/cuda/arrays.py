"""Arrays on the GPU."""

from typing import Any

import numpy as np

from ...core.inputs import dense_values
from ...kernels.runtime.compiler import Array
from .kernels import gradients
from .kernels.compiler import blocks_for, cuda, launch

type DeviceArray = Any


def to_device(values: Array) -> DeviceArray:
    """Copy an array to the GPU. An empty array becomes one zero, since the GPU has no address for nothing."""
    return cuda.to_device(np.array(values, order="C") if len(values) else np.zeros(1, values.dtype))


def empty(shape: int | tuple[int, ...], dtype: Any) -> DeviceArray:
    return cuda.device_array(shape, dtype)


def full(count: int, value: float, dtype: Any) -> DeviceArray:
    values = empty(count, dtype)
    launch(gradients.fill, blocks_for(count), values, float(value))
    return values


def starting_scores(initial_scores: Array, rows: int) -> DeviceArray:
    scores = empty((len(initial_scores), rows), np.float64)
    for output, score in enumerate(initial_scores):
        launch(gradients.fill, blocks_for(rows), scores[output], float(score))
    return scores


def matrix_to_device(matrix: Array) -> tuple[DeviceArray, tuple[int, int]]:
    """Copy a matrix as a flat array with strides, so that neither memory order needs a copy on the host."""
    flat, row_stride, column_stride = dense_values(matrix)
    return cuda.to_device(flat), (row_stride, column_stride)
