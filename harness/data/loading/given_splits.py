"""The splits that come with a Dataset, as masks over a table's rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.core.arrays import Array
from harness.core.errors import UsageError

type Masks = list[list[Array]]  # for each fold of each repeat


def given_masks(splits: Sequence[Sequence[Any]] | None, size: int, rows: Array) -> tuple[Masks | None, Masks | None]:
    """The training and the test rows, among those `rows` of `size`. The former are None if they are all the others."""
    if splits is None:
        return None, None
    pairs = [[_sides(fold, size) for fold in folds] for folds in splits]
    tests = [[is_test[rows] for _, is_test in folds] for folds in pairs]
    if all((is_training | is_test).all() for folds in pairs for is_training, is_test in folds):
        return None, tests
    return [[is_training[rows] for is_training, _ in folds] for folds in pairs], tests


def _sides(fold: Any, size: int) -> tuple[Array, Array]:
    if not (isinstance(fold, tuple | list) and len(fold) == 2 and np.ndim(fold[0]) == 1):
        is_test = mask_of(fold, size)
        return ~is_test, is_test
    is_training, is_test = mask_of(fold[0], size), mask_of(fold[1], size)
    if (is_training & is_test).any():
        raise UsageError("one of its splits trains on rows that it also tests.")
    if not is_training.any():
        raise UsageError("one of its splits has no training rows.")
    return is_training, is_test


def mask_of(rows: Any, size: int) -> Array:
    mask = np.zeros(size, bool)
    try:
        mask[np.asarray(rows)] = True
    except IndexError as error:
        raise UsageError(f"splits must hold the positions of test rows: {error}.") from error
    return mask
