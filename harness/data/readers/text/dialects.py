"""This module detects a delimited file's separator, quote and escape character.

Each candidate reads a sample. The best gives rows of one width, and cells that each hold one value: the consistency
measure of van den Burg, Nazábal and Sutton (2019), simplified.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

# The earlier of two that read equally well wins, since the later ones are common inside values.
_SEPARATORS = ("\t", "\x01", ";", "|", ",", "^", "~", " ", ":")
_NUMBER = re.compile(r"[-+(]?[$€£¥]?\d+([.,]\d{3})*([.,]\d+)?(e[-+]?\d+)? ?[%€)]?", re.IGNORECASE)
_SIGNS_OF_A_WRONG_DIALECT = re.compile(
    r"""
    [\t\x01;|^~] | ,(?!\ [^\W\d])   # a separator; a comma before a word may be prose
    | \d\ +[-+]?\d                  # numbers side by side
    | ^["'] | ["']$ | ["'][ :]["']  # quotes that were not taken off
    | \\["']                        # an escaped quote
    """,
    re.VERBOSE,
)
_DATE_AND_TIME = re.compile(r"[\w./-]+ \d\d?:\d\d[\w:.+ -]*")


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    quote: str = '"'
    escape: str | None = None

    @property
    def may_lack_quoting(self) -> bool:
        """Text seldom holds such a separator, so many programs write its quotes as they are."""
        return self.separator in "\t\x01|^~"

    def reader(self, lines: Iterable[str], **settings: Any) -> Any:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
            **settings,
        )


def find_dialect(lines: list[str], separator: str | None) -> Dialect:
    """`separator` is the user's, if they named one."""
    best = Dialect(separator or ",")
    best_score = 0.0
    for dialect in _candidates("".join(lines), separator):
        score = _consistency(dialect, lines)
        if dialect.may_lack_quoting and dialect == Dialect(dialect.separator):
            # A stray quote may swallow most of the sample, which says nothing against the separator.
            score = max(score, _consistency(dialect, lines, quoting=csv.QUOTE_NONE))
        if score > best_score:
            best = dialect
            best_score = score
    return best


def _candidates(sample: str, named: str | None) -> Iterator[Dialect]:
    separators = [named] if named else [separator for separator in _SEPARATORS if separator in sample]
    quotes = ['"', "'"] if "'" in sample else ['"']
    for separator in separators:
        for quote in quotes:
            yield Dialect(separator, quote)
            if f"\\{quote}" in sample or f"\\{separator}" in sample:
                yield Dialect(separator, quote, escape="\\")


def _consistency(dialect: Dialect, lines: list[str], **settings: Any) -> float:
    """Return the share of rows that have the commonest width, lessened by each sign of a wrong dialect in a cell."""
    try:
        rows = list(dialect.reader(lines, **settings))
    except csv.Error, ValueError:  # A quote swallowed the sample, or the named separator is that quote.
        return 0.0
    if dialect.quote == "'" and len(rows) < len(lines):  # Apostrophes, as in '90s, have joined rows.
        return 0.0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.0
    cells = Counter(cell.strip() for row in rows for cell in row)
    signs = sum(count * _count_signs(cell, dialect.separator) for cell, count in cells.items())
    return max(widths.values()) / len(rows) / (1 + signs / cells.total())


def _count_signs(cell: str, separator: str) -> int:
    if _NUMBER.fullmatch(cell) or _DATE_AND_TIME.fullmatch(cell):
        return 0
    # A cell can hold the separator itself only by being quoted or escaped, which is no sign of a mistake.
    return len(_SIGNS_OF_A_WRONG_DIALECT.findall(cell.replace(separator, "_")))
