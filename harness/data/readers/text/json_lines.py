"""This module reads JSON Lines, which has an object on each line, whose keys are the columns."""

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from harness.core.errors import UsageError
from harness.data import limits
from harness.data.sheets import Sheet

_ROWS_PER_BATCH = 20_000


def is_json_lines(lines: list[str]) -> bool:
    """One line that holds lists or objects is a whole JSON document instead."""
    try:
        first = json.loads(lines[0])
    except ValueError:
        return False
    if not isinstance(first, dict):
        return False
    return len(lines) > 1 or not any(isinstance(value, list | dict) for value in first.values())


def open_json_lines(lines: Iterable[str]) -> Sheet:
    """It avoids Arrow's reader, which refuses a column that mixes numbers and text, such as marks for missing."""
    names: set[str] = set()
    parts = []
    rows = 0
    for batch in itertools.batched(_objects(lines), _ROWS_PER_BATCH, strict=False):
        names.update(*batch)
        rows += len(batch)
        limits.check_shape(rows, len(names))
        parts.append(pd.DataFrame(batch))
    frame = pd.concat(parts, ignore_index=True).infer_objects()
    return Sheet.of_frame(frame)


def _objects(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except json.JSONDecodeError as error:
            raise UsageError(f"line {number:,} is not valid JSON: {error.msg} at character {error.colno}.") from error
        if not isinstance(row, dict):
            raise UsageError(f"line {number:,} is not a JSON object, as each row of JSON Lines must be.")
        yield row
