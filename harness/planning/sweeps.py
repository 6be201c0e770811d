"""Scaling: each dataset again with fewer training rows, with fewer features, or on other numbers of threads."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from harness.core.errors import UsageError
from harness.core.wording import count
from harness.data.loading.building import sample_rows
from harness.data.splits import Split
from harness.data.table import Table
from harness.storage.records import Axis, SweepPoint

_HALVINGS = 4
_MAX_POINTS = 20
_MINIMUM = {"rows": 10, "features": 1, "threads": 1}
MAX_THREADS = 1024
UNITS: dict[Axis, str] = {"rows": "training row", "features": "feature", "threads": "thread"}


@dataclass(frozen=True)
class Sweep:
    axis: Axis
    values: Sequence[int]  # Without values, the full size is halved again and again.

    def __str__(self) -> str:
        return self.axis + (f"={','.join(map(str, self.values))}" if self.values else "")


@dataclass(frozen=True)
class DatasetVariant:
    """A dataset as it is, or one point of a sweep over it."""

    table: Table
    splits: Sequence[Split]
    threads: int
    point: SweepPoint | None = None


def parse(text: str) -> Sweep:
    match = re.fullmatch(rf"({'|'.join(get_args(Axis))})(?:=\[?(\d[\d_]*(?:,\d[\d_]*)*)\]?)?", text.replace(" ", ""))
    if not match:
        raise UsageError(f"--sweep takes rows, features or threads, alone or as in rows=1000,5000, not {text!r}.")
    axis: Axis = match[1]  # type: ignore[assignment]
    values = sorted({int(value.replace("_", "")) for value in match[2].split(",")}) if match[2] else []
    if values and (values[0] < _MINIMUM[axis] or len(values) > _MAX_POINTS):
        raise UsageError(f"--sweep {axis} takes up to {_MAX_POINTS} values, each {_MINIMUM[axis]} or more.")
    if axis == "threads" and max(values, default=0) > MAX_THREADS:
        raise UsageError(f"--sweep threads goes up to {MAX_THREADS:,}.")
    return Sweep(axis, values)


def variants_of(sweep: Sweep, whole: DatasetVariant, seed: int) -> Iterator[DatasetVariant]:
    """The whole dataset is the sweep's last point, and is not among these."""
    axis = sweep.axis
    fewest_rows = min(int(split.is_training.sum()) for split in whole.splits)
    full_size = {"rows": fewest_rows, "features": len(whole.table.columns), "threads": whole.threads}[axis]
    values = sweep.values or sorted({full_size // 2**step for step in range(1, _HALVINGS + 1)})
    too_large = [value for value in sweep.values if value > full_size and axis != "threads"]
    if too_large:
        whole.table.notes.append(
            f"The sweep leaves out {count(too_large[0], UNITS[axis])} and up: there are only {full_size:,}."
        )
    for value in values:
        if value != full_size and value >= _MINIMUM[axis] and value not in too_large:
            yield _variant_at(SweepPoint(dataset=whole.table.name, axis=axis, value=value), whole, seed)


def _variant_at(point: SweepPoint, whole: DatasetVariant, seed: int) -> DatasetVariant:
    table = whole.table
    splits = whole.splits
    threads = whole.threads
    match point.axis:
        case "rows":
            splits = [_with_rows(table, split, point.value) for split in splits]
        case "features":
            table = _with_features(table, point.value, seed)
        case "threads":
            threads = point.value
    name = f"{point.dataset} ({count(point.value, UNITS[point.axis])})"
    return DatasetVariant(dataclasses.replace(table, name=name, notes=[], warnings=[]), splits, threads, point)


def _with_rows(table: Table, split: Split, rows: int) -> Split:
    """The test rows stay the same, and a smaller sample is part of each larger one."""
    return dataclasses.replace(
        split, is_training=sample_rows(table, np.flatnonzero(split.is_training), rows, split.seed)
    )


def _with_features(table: Table, features: int, seed: int) -> Table:
    is_kept = np.random.default_rng(seed).permutation(len(table.columns)) < features
    numeric = np.flatnonzero(is_kept[~table.is_categorical])
    categorical = np.flatnonzero(is_kept[table.is_categorical])
    return dataclasses.replace(
        table,
        columns=[name for name, is_chosen in zip(table.columns, is_kept, strict=True) if is_chosen],
        left_out=[name for name, is_chosen in zip(table.columns, is_kept, strict=True) if not is_chosen],
        is_categorical=table.is_categorical[is_kept],
        numbers=table.numbers[:, numeric] if table.is_sparse else table.numbers.take(numeric, axis=1),
        codes=table.codes.take(categorical, axis=1),
        levels=[table.levels[column] for column in categorical],
    )
