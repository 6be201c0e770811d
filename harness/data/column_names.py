"""Finding the columns that a user names."""

import re
import unicodedata
from collections.abc import Sequence

from harness.core.errors import UsageError, unknown


def plain_name(name: str) -> str:
    """Without what people don't see or don't mind: letter case, Unicode form, and the kind of space."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def is_position(name: str, columns: int) -> bool:
    return plain_name(name) in ("first", "last") or (name.isascii() and name.isdigit() and 1 <= int(name) <= columns)


def find(option: str, wanted: str, names: Sequence[str]) -> int:
    """By name; failing that by `first`, `last`, or the place counted from 1."""
    found = [at for at, name in enumerate(names) if name == wanted]
    found = found or [at for at, name in enumerate(names) if plain_name(name) == plain_name(wanted)]
    if len(found) > 1:
        places = " and ".join(str(at + 1) for at in found[:2])
        raise UsageError(f"columns {places} are both named {wanted!r}. Give --{option} the number of one.")
    if found:
        return found[0]
    if not is_position(wanted, len(names)):
        raise unknown(f"column for --{option}:", wanted, names)
    return {"first": 0, "last": len(names) - 1}[plain_name(wanted)] if not wanted.isdigit() else int(wanted) - 1


def find_all(option: str, wanted: Sequence[str], names: Sequence[str]) -> set[int]:
    """Each may also be several, with commas between."""
    known = set(map(plain_name, names))
    singles = (part for one in wanted for part in ([one] if plain_name(one) in known else one.split(",")))
    return {find(option, single.strip(), names) for single in singles}
