"""This module reads words as categories, and merges the spellings of one word."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd

from .typed_column import TypedColumn

# Shorter words may differ by their case alone, as the genotypes AA, Aa and aa do.
_MIN_LETTERS_TO_FOLD = 3
_YES_OR_NO = ({"y", "n"}, {"t", "f"}, {"yes", "no"}, {"m", "f"})
_MAX_LEVELS_TO_FOLD = 1000  # With more levels, a column holds codes and not words.
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")


def as_categories(cells: pd.Series, marks: Collection[str], as_written: bool) -> tuple[TypedColumn, list[str]]:
    """Return the categories, and a description of each respelling.

    Unless `as_written`, spellings that differ only in case or width become the commonest of them.
    """
    codes, distinct = pd.factorize(cells)
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
    levels = distinct.astype("str").str.strip()
    is_mark = levels.isin(marks)
    mark_counts = pd.Series(counts[is_mark]).groupby(levels[is_mark]).sum().drop("", errors="ignore")
    codes = np.append(np.where(is_mark, -1, np.cumsum(~is_mark) - 1), -1)[codes]
    levels = levels[~is_mark]
    counts = counts[~is_mark]

    if not levels.str.isascii().all():
        levels = levels.map(lambda level: unicodedata.normalize("NFC", level))
    keys = levels if as_written else _keys(levels)
    respellings = []
    if not keys.is_unique:
        by_count = np.argsort(-counts, kind="stable")
        commonest = pd.Series(levels[by_count]).groupby(keys[by_count]).first()[keys]
        respellings = [
            f"{level!r} as {usual!r}" for level, usual in zip(levels, commonest, strict=True) if level != usual
        ]
        new_codes, levels = pd.factorize(commonest)
        codes = np.append(new_codes, -1)[codes]
    values = pd.Series(pd.Categorical.from_codes(codes, levels, validate=False))
    return TypedColumn(values, marks=mark_counts.to_dict()), respellings


def plain_spelling(word: str) -> str:
    """Full-width letters, ligatures and the kinds of space become the usual ones."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", word)).strip()


def _keys(levels: pd.Index) -> pd.Index:
    """Return a key for each level. Levels with the same key are merged."""
    if not levels.str.isascii().all():
        levels = levels.map(plain_spelling)
    if levels.nunique() > _MAX_LEVELS_TO_FOLD:
        return levels
    folded = levels.str.casefold()
    if set(folded) in _YES_OR_NO:
        return folded
    return folded.where(folded.str.len() >= _MIN_LETTERS_TO_FOLD, levels)
