"""This module turns the splits that come with a Dataset into masks over a table's rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.core.arrays import Array
from harness.core.errors import UsageError

type Masks = list[list[Array]]  # There is a mask for each fold of each repeat.


def given_masks(splits: Sequence[Sequence[Any]] | None, size: int, rows: Array) -> tuple[Masks | None, Masks | None]:
    """Return the training masks and the test masks over `rows`, the usable ones of the source's `size` rows.

    The training masks are None if each fold trains on all the rows that it doesn't test.
    """
    if splits is None:
        return None, None
    pairs = [[_training_and_test(fold, size) for fold in folds] for folds in splits]
    tests = [[is_test[rows] for _, is_test in folds] for folds in pairs]
    if all((is_training | is_test).all() for folds in pairs for is_training, is_test in folds):
        return None, tests
    return [[is_training[rows] for is_training, _ in folds] for folds in pairs], tests


def masks_within(masks: Masks | None, is_kept: Array) -> Masks | None:
    """Return the masks over the kept rows only."""
    if masks is None:
        return None
    return [[mask[is_kept] for mask in folds] for folds in masks]


def _training_and_test(fold: Any, size: int) -> tuple[Array, Array]:
    """A fold is either its test rows, or a pair of its training rows and its test rows."""
    if not (isinstance(fold, tuple | list) and len(fold) == 2 and np.ndim(fold[0]) == 1):
        is_test = mask_of(fold, size)
        return ~is_test, is_test
    is_training = mask_of(fold[0], size)
    is_test = mask_of(fold[1], size)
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
