"""This module matches new cells to the categorical levels of training, whatever type either has."""

import decimal
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.core.wording import listing
from harness.data.table import ColumnFormat, distinct_values, holds_numbers, label_of

from . import missing
from .categories import plain_spelling

_BOOLEANS = {"false": 0, "true": 1}


def value_of(label: str) -> Hashable:
    """Return a key that labels share if they differ only in case, in width or in how a number is written."""
    text = plain_spelling(label).casefold()
    try:
        number = decimal.Decimal(text)  # Unlike a float, it keeps long codes apart.
    except decimal.InvalidOperation:
        return _BOOLEANS.get(text, text)
    return number if number.is_finite() and "_" not in text else text


def level_codes(cells: pd.Series, levels: Array, column_format: ColumnFormat, marks: Sequence[str]) -> Array:
    """Return each cell's code: 0 if it is missing, its level counted from 1, or one more for an unseen value."""
    labels = [label_of(level) for level in levels]
    exact = {label: code for code, label in enumerate(labels, 1)}
    values = [value_of(label) for label in labels]
    sharing = Counter(values)
    by_value = {value: code for code, value in enumerate(values, 1) if sharing[value] == 1}
    are_numbers = holds_numbers(pd.Series(levels, dtype=object))
    all_marks = {*marks, *(missing.AMONG_NUMBERS if are_numbers else missing.EVERYWHERE)}
    numeric_marks = {value_of(label_of(number)) for number in missing.numbers_among(marks)}
    unseen = len(levels) + 1

    def code_of(label: str) -> int:
        if label in exact and label not in marks:
            return exact[label]
        label = label.strip()
        if label in all_marks:
            return 0
        value = value_of(label)
        if label in exact:
            return exact[label]
        if value in numeric_marks:
            return 0
        return by_value.get(value, unseen)

    positions, distinct = distinct_values(cells)
    distinct_codes = [code_of(label_of(value)) for value in distinct]
    were_words = bool(values) and all(isinstance(value, str) for value in values)
    if were_words and holds_numbers(cells) and unseen in distinct_codes:
        example = label_of(distinct[distinct_codes.index(unseen)])
        raise UsageError(
            f"column {column_format.column!r} held labels such as {labels[0]!r} in training, but now has numbers "
            f"such as {example}. Write the labels as they were written then."
        )
    codes = np.array([*distinct_codes, 0])[positions]

    # These levels arrive as NaN from `pandas.read_csv`, so a missing cell may stand for one of them.
    lost = {label: code for label, code in exact.items() if label in missing.LOST_TO_PANDAS}
    if len(lost) == 1 and not column_format.had_gaps:
        codes[codes == 0] = min(lost.values())
    elif lost and cells.hasnans and not column_format.had_nulls and set(lost.values()).isdisjoint(distinct_codes):
        meanings = [repr(label) for label in lost]
        if column_format.had_gaps:
            meanings.append("a blank")
        raise UsageError(
            f"column {column_format.column!r} has NaN, which pandas.read_csv makes of several things that differed in "
            f"training: {listing(meanings)}. Pass the file's path, or read it with keep_default_na=False, or write a "
            "missing cell as ''."
        )
    return np.asarray(codes)
