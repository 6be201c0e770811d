"""Counts and lists, as messages and reports write them."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    plural = "" if number == 1 else "s"
    return f"{number:,} {noun}{plural}"


def listing(items: Iterable[object], most: int = 10) -> str:
    names = [str(item) for item in items]
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown
