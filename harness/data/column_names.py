"""This module finds the columns that a user names in an option."""

import re
import unicodedata
from collections.abc import Sequence

from harness.core.errors import UsageError, unknown


def plain_name(name: str) -> str:
    """Return the name without what people don't see or mind: letter case, Unicode form, and the kind of space."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def is_position(name: str, columns: int) -> bool:
    return plain_name(name) in ("first", "last") or (name.isascii() and name.isdigit() and 1 <= int(name) <= columns)


def find(option: str, wanted: str, names: Sequence[str]) -> int:
    """Return a column's position. `wanted` is its name, or else `first`, `last` or its number counted from 1."""
    matches = [position for position, name in enumerate(names) if name == wanted]
    if not matches:
        matches = [position for position, name in enumerate(names) if plain_name(name) == plain_name(wanted)]
    if len(matches) > 1:
        numbers = f"{matches[0] + 1} and {matches[1] + 1}"
        raise UsageError(f"columns {numbers} are both named {wanted!r}. Give --{option} the number of one.")
    if matches:
        return matches[0]
    if not is_position(wanted, len(names)):
        raise unknown(f"column for --{option}:", wanted, names)
    if wanted.isdigit():
        return int(wanted) - 1
    return 0 if plain_name(wanted) == "first" else len(names) - 1


def find_all(option: str, wanted: Sequence[str], names: Sequence[str]) -> set[int]:
    """Return the columns' positions. An entry of `wanted` may list several columns, with commas between them."""
    known = set(map(plain_name, names))
    positions = set()
    for entry in wanted:
        parts = [entry] if plain_name(entry) in known else entry.split(",")
        for part in parts:
            positions.add(find(option, part.strip(), names))
    return positions
