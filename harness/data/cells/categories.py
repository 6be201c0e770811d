"""Words as categories."""

import unicodedata

import numpy as np
import pandas as pd

# Shorter words may differ by their case alone, as the genotypes AA, Aa and aa do.
_MIN_LETTERS_TO_FOLD = 3
_YES_OR_NO = ({"y", "n"}, {"t", "f"}, {"yes", "no"}, {"m", "f"})
_MAX_LEVELS_TO_FOLD = 1000  # beyond, they are codes and not words


def as_categories(cells: pd.Series, as_written: bool) -> tuple[pd.Series, list[str]]:
    """Spellings that differ only in letter case become the commonest one, unless `as_written`. Also returns those."""
    codes, levels = pd.factorize(cells)
    if not levels.str.isascii().all():
        levels = levels.map(lambda level: unicodedata.normalize("NFC", level))
    keys, merged = levels, []
    if not as_written and len(levels) <= _MAX_LEVELS_TO_FOLD:
        folded = levels.str.casefold()
        keys = folded if set(folded) in _YES_OR_NO else folded.where(folded.str.len() >= _MIN_LETTERS_TO_FOLD, levels)
    if not keys.is_unique:
        by_count = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(levels)), kind="stable")
        spelled = pd.Series(levels[by_count]).groupby(keys[by_count]).first()[keys]
        merged = [f"{own!r} as {common!r}" for own, common in zip(levels, spelled, strict=True) if own != common]
        new_codes, levels = pd.factorize(spelled)
        codes = np.append(new_codes, -1)[codes]
    return pd.Series(pd.Categorical.from_codes(codes, levels, validate=False)), merged
