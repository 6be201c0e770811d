"""Finding the levels of training among later rows, whatever form either has."""

import decimal
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from harness.core.arrays import Array
from harness.core.errors import UsageError
from harness.core.wording import listing
from harness.data.table import Reading, distinct_values, holds_numbers, label_of

from . import missing
from .categories import plain_spelling

_FLAGS = {"false": 0, "true": 1}


def value_of(label: str) -> Hashable:
    """The same for labels that differ only in case, in width or in how a number is written."""
    text = plain_spelling(label).casefold()
    try:
        number = decimal.Decimal(text)  # Unlike a float, it keeps long codes apart.
    except decimal.InvalidOperation:
        return _FLAGS.get(text, text)
    return number if number.is_finite() and "_" not in text else text


def level_codes(cells: pd.Series, levels: Array, reading: Reading, marks: Sequence[str]) -> Array:
    """0 for a missing cell, a level's place counted from 1, or one past the last for a value that training lacked."""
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
        return exact.get(label, 0 if value in numeric_marks else by_value.get(value, unseen))

    positions, distinct = distinct_values(cells)
    found = [code_of(label_of(value)) for value in distinct]
    if holds_numbers(cells) and unseen in found and values and all(isinstance(value, str) for value in values):
        raise UsageError(
            f"column {reading.column!r} held labels such as {labels[0]!r} in training, but now has numbers such as "
            f"{label_of(distinct[found.index(unseen)])}. Write the labels as they were written then."
        )
    codes = np.array([*found, 0])[positions]

    # These levels arrive as NaN from `pandas.read_csv`, so a missing cell may stand for one of them.
    lost = {label: code for label, code in exact.items() if label in missing.LOST_TO_PANDAS}
    if len(lost) == 1 and not reading.had_gaps:
        codes[codes == 0] = min(lost.values())
    elif lost and cells.hasnans and not reading.had_nulls and set(lost.values()).isdisjoint(found):
        meanings = listing([*map(repr, lost), *(["a blank"] if reading.had_gaps else [])])
        raise UsageError(
            f"column {reading.column!r} has NaN, which pandas.read_csv makes of several things that differed in "
            f"training: {meanings}. Pass the file's path, or read it with keep_default_na=False, or write a missing "
            "cell as ''."
        )
    return np.asarray(codes)
