"""This module finds which columns the options name as the target, the weights, the groups and so on."""

import itertools
from dataclasses import dataclass

from harness.core.errors import UsageError
from harness.core.wording import listing
from harness.data import column_names
from harness.data.options import ROW_ORDER, DataOptions
from harness.data.sheets import Sheet

_ALL = "all"  # `--categorical all` takes every column of whole numbers, unless a column has that name.


@dataclass(frozen=True)
class ColumnRoles:
    """Each role is given by the positions of its columns in the sheet."""

    target: int
    weight: int | None
    group: int | None
    time: int | None
    dropped: set[int]
    kept: set[int]
    categorical: set[int]
    whole_numbers_are_categories: bool
    rows_are_in_time_order: bool

    @property
    def special(self) -> set[int]:
        """The columns of the target, the weights, the groups and the times."""
        return {position for position in (self.target, self.weight, self.group, self.time) if position is not None}


def find_roles(sheet: Sheet, options: DataOptions) -> ColumnRoles:
    names = sheet.names
    target = options.target or sheet.default_target
    if target is None:
        raise UsageError(f"say what to predict with --target: a name, a number or `last`. It has {listing(names, 30)}.")
    rows_are_in_time_order = options.time == ROW_ORDER and ROW_ORDER not in map(column_names.plain_name, names)
    time = None if rows_are_in_time_order else options.time
    wanted = {"target": target, "weight": options.weight, "group": options.group, "time": time}
    positions = {role: column_names.find(role, name, names) for role, name in wanted.items() if name is not None}

    whole_numbers_are_categories = _ALL in options.categorical and _ALL not in names
    categorical_names = set(options.categorical)
    if whole_numbers_are_categories:
        categorical_names.remove(_ALL)
    dropped = column_names.find_all("drop", sorted(options.drop), names)
    kept = column_names.find_all("keep", sorted(options.keep), names)
    categorical = column_names.find_all("categorical", sorted(categorical_names), names)

    exclusive_roles = [*positions.items(), *(("drop", position) for position in dropped)]
    for (role, position), (other_role, other_position) in itertools.combinations(exclusive_roles, 2):
        if position == other_position:
            raise UsageError(f"--{role} and --{other_role} both name {names[position]!r}.")
    return ColumnRoles(
        target=positions["target"],
        weight=positions.get("weight"),
        group=positions.get("group"),
        time=positions.get("time"),
        dropped=dropped,
        kept=kept,
        categorical=categorical | sheet.categorical,
        whole_numbers_are_categories=whole_numbers_are_categories,
        rows_are_in_time_order=rows_are_in_time_order,
    )
