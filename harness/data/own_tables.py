"""From a user's named columns to a Dataset: each column's type and role, and a note for every choice made."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import OpenQuestions, UsageError
from ..wording import count, listing
from . import names, suspects
from .cells import dates, missing
from .files.sheets import Sheet
from .options import ROW_ORDER, DataOptions
from .table import OwnDataset, Reading, holds_numbers
from .typed_columns import typed_columns

_ALL = "all"


@dataclass(frozen=True)
class _Roles:
    """Positions of columns."""

    target: int
    weight: int | None
    group: int | None
    time: int | None
    dropped: set[int]
    kept: set[int]
    categorical: set[int]
    whole_numbers_are_categories: bool
    rows_are_in_time_order: bool


def as_dataset(sheet: Sheet, options: DataOptions, test: Sheet | None = None, keeps_all: bool = False) -> OwnDataset:
    """With `keeps_all`, no column is left out unless --drop names it."""
    roles, training_rows = _roles(sheet, options), sheet.rows
    if sheet.rows == 0:
        raise UsageError("it has no rows of data.")
    if test is not None:
        sheet = _joined(sheet, test, roles.dropped)
    used = [at for at in range(len(sheet.names)) if at not in roles.dropped]
    columns, questions = typed_columns(sheet, used, {*roles.categorical, roles.group}, options, habits={})
    if questions.keys() & {roles.target, roles.weight, roles.group, roles.time}:
        raise OpenQuestions(list(questions.values()))
    # Dropping the column that names a group or a time leaves the rows as alike as they were.
    dropped, _ = typed_columns(sheet, sorted(roles.dropped) if test is None else [], (), options, habits={})
    unused = [column.values.rename(sheet.names[at]) for at, column in dropped.items()]
    kept = set(used) if keeps_all else roles.kept | {at for at in roles.categorical if at not in sheet.categorical}
    notes, warnings = list(sheet.notes), list[str]()
    if options.target is None or names.plain_name(options.target) != names.plain_name(sheet.names[roles.target]):
        notes.append(f"The target is {sheet.names[roles.target]}.")
    if marks := sum((Counter(column.marks) for column in columns.values()), Counter[str]()):
        holders = listing((sheet.names[at] for at, column in columns.items() if column.marks), 5)
        notes.append(f"Took {listing(map(repr, marks), 5)} as missing: {count(marks.total(), 'cell')} of {holders}.")

    if commas := [sheet.names[at] for at, column in columns.items() if column.decimal == "comma"]:
        notes.append(f"Read decimal commas in {listing(commas, 5)}.")

    features: list[pd.Series] = []
    readings: dict[str, Reading] = {}
    left_out: dict[str, list[str]] = {"as asked": [sheet.names[at] for at in sorted(roles.dropped)]}
    for at, column in columns.items():
        name, values = sheet.names[at], column.values
        if at in (roles.target, roles.weight, roles.group) or (at == roles.time and values.dtype.kind != "M"):
            pass
        elif at not in kept and (reason := suspects.reason_to_leave_out(name, values[:training_rows])):
            left_out.setdefault(reason, []).append(_with_example(name, values))
            if holds_numbers(values):
                unused.append(values.rename(name))
            continue
        else:
            decimal = column.decimal or (column.doubt and column.doubt.mark)
            for part, feature in _features(name, values, roles, at, notes).items():
                features.append(feature)
                readings[feature.name] = Reading(name, part, decimal, column.date_order)
        notes, warnings = notes + column.notes, warnings + column.warnings
    notes += [f"Left out {listing(own)}: {reason}." for reason, own in left_out.items() if own]
    y = _target(sheet.names[roles.target], columns[roles.target].values, warnings)
    warnings += suspects.codes_for_missing([*features, y])
    if not (options.group or options.shuffle or options.test is not None):
        warnings += suspects.groups(features)

    def role(at: int | None) -> Any:
        return None if at is None else columns[at].values.rename(sheet.names[at])

    X = pd.concat(features, axis=1) if features else pd.DataFrame(index=y.index)
    given = None if test is None else [[np.arange(training_rows, sheet.rows)]]
    offered = [sheet.names[at] for at in columns if at not in (roles.target, roles.weight, roles.group, roles.time)]
    taken = {reading.column for reading in readings.values()}
    return OwnDataset(
        X,
        y,
        left_out=[name for name in offered if name not in taken],
        notes=notes,
        warnings=warnings,
        weights=role(roles.weight),
        groups=role(roles.group),
        times=np.arange(sheet.rows) if roles.rows_are_in_time_order else role(roles.time),
        splits=given,
        readings=readings,
        unused=unused,
        kept=frozenset(sheet.names[at] for at in roles.kept),
        questions=list(questions.values()),
    )


def _with_example(name: str, values: pd.Series) -> str:
    is_text = values.dtype == "category" and values.notna().any()
    return f"{name} ({str(values.dropna().iloc[0])[:30]!r}, ...)" if is_text else name


def _roles(sheet: Sheet, options: DataOptions) -> _Roles:
    if (target := options.target or sheet.default_target) is None:
        raise UsageError(
            f"say what to predict with --target: a name, a number or `last`. It has {listing(sheet.names, 30)}."
        )
    by_row = options.time == ROW_ORDER and ROW_ORDER not in map(names.plain_name, sheet.names)
    time = None if by_row else options.time
    wanted = {"target": target, "weight": options.weight, "group": options.group, "time": time}
    single = {role: names.find(role, name, sheet.names) for role, name in wanted.items() if name is not None}
    every = _ALL in options.categorical and _ALL not in sheet.names
    listed = {
        "drop": options.drop,
        "keep": options.keep,
        "categorical": set(options.categorical) - ({_ALL} if every else set()),
    }
    dropped, kept, categorical = (names.find_all(role, sorted(own), sheet.names) for role, own in listed.items())
    for (role, at), (other_role, other) in itertools.combinations(
        [*single.items(), *(("drop", at) for at in dropped)], 2
    ):
        if at == other:
            raise UsageError(f"--{role} and --{other_role} both name {sheet.names[at]!r}.")
    roles = single["target"], single.get("weight"), single.get("group"), single.get("time")
    return _Roles(*roles, dropped, kept, categorical | sheet.categorical, every, by_row)


def _joined(training: Sheet, test: Sheet, dropped: set[int]) -> Sheet:
    """One table, so that a column gets the same type in both parts."""
    known, places = set(map(names.plain_name, test.names)), {}
    for at, name in enumerate(training.names):
        if test.names == training.names or names.plain_name(name) in known:
            places[at] = at if test.names == training.names else names.find("test", name, test.names)
        elif at not in dropped:
            raise UsageError(f"the test set has no column {name!r}. It needs the same header, the target included.")

    def read(at: int) -> pd.Series:
        parts = [training.read(at), test.read(places[at])]
        both = pd.concat(parts, ignore_index=True)
        return both.astype("category") if all(part.dtype == "category" for part in parts) else both

    def place_of(row: int) -> str:
        return (
            training.place_of(row) if row < training.rows else f"{test.place_of(row - training.rows)} of the test set"
        )

    notes = [*training.notes, *(f"In the test set: {note}" for note in test.notes)]
    return replace(training, rows=training.rows + test.rows, read=read, place_of=place_of, notes=notes)


def _features(name: str, values: pd.Series, roles: _Roles, at: int, notes: list[str]) -> dict[str | None, pd.Series]:
    """By the part of a date that each stands for."""
    if values.dtype.kind == "M":
        parts = dates.features_of(values, with_trend=at != roles.time)
        span = f"{values.min():%Y-%m-%d} to {values.max():%Y-%m-%d}"
        notes.append(f"Made {listing(parts) or 'no feature'} of the dates in {name} ({span}).")
        return {kind: part.rename(f"{name} ({kind})") for kind, part in parts.items()}
    if roles.whole_numbers_are_categories and holds_numbers(values) and (values.dropna().astype(float) % 1 == 0).all():
        values = values.astype("category")
    return {None: values.rename(name)}


def _target(name: str, values: pd.Series, warnings: list[str]) -> pd.Series:
    if values.dtype.kind == "M":
        raise UsageError(f"the target {name!r} holds dates. Predict a number or a class.")
    if values.dtype == "category":
        for label in missing.AMONG_NUMBERS.intersection(values.cat.categories):
            warnings.append(f"Took the target's {label!r} as a class. If it means missing, pass --missing {label!r}.")
    return (values.dt.total_seconds() if values.dtype.kind == "m" else values).rename(name)
