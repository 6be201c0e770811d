"""This module reads ARFF as Weka does.

liac-arff and SciPy refuse weights, tabs and comments, and liac-arff cuts 0.5 to 0.
"""

import array
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.core.errors import UsageError
from harness.core.wording import count
from harness.data import limits
from harness.data.inference.missing import AMONG_NUMBERS
from harness.data.options import DataOptions
from harness.data.readers.spooling import spool
from harness.data.sheets import Sheet

from . import java_dates

type _Cell = str | None  # None stands for a missing value.

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_DECLARATION = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|[a-z]+)\s*(.*)", re.IGNORECASE)
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[,{{}}]|[^\s,{{}}%]+")
# Weka would take the sign in an unquoted 50% for the start of a comment, but other programs write it so.
_TOKEN_WITH_PERCENT = re.compile(rf"{_QUOTED}|%.*|[,{{}}]|[^\s,{{}}]+")
_NEEDS_TOKENS = re.compile(r"""[\s'"{}%]""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-7]{3}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "string": "string", "date": "date"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    levels: tuple[str, ...] = ()
    date_format: str | None = None


def is_arff(lines: list[str]) -> bool:
    first = next((line for line in map(str.lstrip, lines) if not line.startswith("%")), "")
    return first.lower().startswith("@relation")


def open_arff(lines: Iterable[str], options: DataOptions, files: ExitStack) -> Sheet:
    stripped = enumerate(map(str.strip, lines), 1)
    numbered = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    attributes = list(_header(numbered))
    if not attributes:
        raise UsageError("it is not valid ARFF: it declares no @attribute.")
    limits.check_shape(0, len(attributes))
    names = [attribute.name for attribute in attributes]
    weights = array.array("d")
    text = spool(names, _rows(numbered, attributes, weights), "line", files)

    def read(position: int) -> pd.Series:
        attribute = attributes[position]
        cells = text.read(position)
        if attribute.kind == "string" or (attribute.kind == "date" and attribute.date_format is None):
            return cells
        marks = set(options.missing) if attribute.kind == "nominal" else AMONG_NUMBERS | set(options.missing)
        cells = cells.mask(cells.isin(marks))
        values, expected = _parse_as_declared(cells, attribute)
        if (is_stray := values.isna() & cells.notna()).any():
            row = int(is_stray.argmax())
            raise UsageError(
                f"it is not valid ARFF: {text.place_of(row)} has {cells[row][:60]!r} for {attribute.name!r}, which is "
                f"not {expected}. Mend it, or pass --missing {cells[row][:60]!r} if that means missing."
            )
        return values

    is_weighted = options.weight is None and any(weight != 1 for weight in weights)
    return replace(
        text,
        read=read,
        notes=["Weighed the rows as the file says."] if is_weighted else [],
        weights=np.array(weights) if is_weighted else None,
        categorical=frozenset(position for position, attribute in enumerate(attributes) if attribute.kind == "nominal"),
        default_target=names[-1],
        has_decimal_points=True,
    )


def _parse_as_declared(cells: pd.Series, attribute: _Attribute) -> tuple[pd.Series, str]:
    """Return the values, which are missing where a cell is not as declared, and words for what was declared."""
    if attribute.kind == "nominal":
        return cells.where(cells.isin(attribute.levels)).astype("category"), "among its declared values"
    if attribute.date_format is not None:
        return java_dates.parse(cells, attribute.date_format), f"a date as {attribute.date_format}"
    try:
        return cells.astype("double[pyarrow]").astype(float), "a number"
    except ValueError:
        return pd.to_numeric(cells, errors="coerce").astype(float), "a number"


def _invalid(number: int, reason: str) -> UsageError:
    return UsageError(f"it is not valid ARFF: line {number:,} {reason}.")


def _header(numbered: Iterator[tuple[int, str]]) -> Iterator[_Attribute]:
    for number, line in numbered:
        if line.lower().startswith("@data"):
            return
        if line.lower().startswith("@attribute"):
            yield _attribute(number, line)
    raise UsageError("it is not valid ARFF: it has no line @data.")


def _attribute(number: int, line: str) -> _Attribute:
    declared = _DECLARATION.fullmatch(line)
    if declared is None:
        raise _invalid(number, "needs a name and a type after @attribute")
    name = _unquoted(declared[1])
    kind = declared[2].lower()
    rest = _tokens(declared[3], _TOKEN_WITH_PERCENT)
    if kind == "{":
        if "}" not in rest:
            raise _invalid(number, "has no } to close its values")
        levels = tuple(_unquoted(token) for token in rest[: rest.index("}")] if token != ",")
        return _Attribute(name, "nominal", levels)
    if kind not in _KINDS:
        raise _invalid(number, f"declares the type {kind!r}, but a table has numeric, nominal, string and date")
    if kind == "date" and rest:
        return _Attribute(name, kind, date_format=" ".join(map(_unquoted, rest)))
    return _Attribute(name, _KINDS[kind])


def _rows(
    numbered: Iterator[tuple[int, str]], attributes: list[_Attribute], weights: array.array[float]
) -> Iterator[tuple[int, list[_Cell]]]:
    """Yield each row with the number of its line, and append its weight to `weights`."""
    width = len(attributes)
    zeros: list[_Cell] = [attribute.levels[0] if attribute.levels else "0" for attribute in attributes]
    may_hold_percent = any(attribute.kind == "string" or "%" in "".join(attribute.levels) for attribute in attributes)
    pattern = _TOKEN_WITH_PERCENT if may_hold_percent else _TOKEN
    for number, line in numbered:
        weight = 1.0
        cells: list[_Cell]
        if not _NEEDS_TOKENS.search(line):
            cells = [None if cell in ("?", "") else cell for cell in line.split(",")]
        else:
            tokens = _tokens(line, pattern)
            if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
                weight = _weight(number, tokens[-2])
                del tokens[-3:]
                if tokens[-1] == ",":
                    tokens.pop()
            cells = _sparse_cells(number, tokens, zeros) if tokens[0] == "{" else _dense_cells(tokens)
        if len(cells) == width + 1 and cells[-1] is None and not line.endswith("?"):  # The line ends in a comma.
            cells.pop()
        if len(cells) != width:
            raise _invalid(number, f"has {count(len(cells), 'value')} for {count(width, 'attribute')}")
        weights.append(weight)
        yield number, cells


def _weight(number: int, token: str) -> float:
    try:
        return float(token)
    except ValueError:
        raise _invalid(number, f"has the weight {token!r}, which is not a number") from None


def _tokens(line: str, pattern: re.Pattern[str]) -> list[str]:
    tokens = pattern.findall(line)
    if tokens and tokens[-1].startswith("%"):
        tokens.pop()
    return tokens


def _dense_cells(tokens: list[str]) -> list[_Cell]:
    """Commas or white space separate the values. Two commas in a row enclose a missing value."""
    cells: list[_Cell] = []
    previous = ","
    for token in tokens:
        if token != ",":
            cells.append(_cell(token))
        elif previous == ",":
            cells.append(None)
        previous = token
    if previous == ",":
        cells.append(None)
    return cells


def _sparse_cells(number: int, tokens: list[str], zeros: list[_Cell]) -> list[_Cell]:
    entries = [token for token in tokens[1:-1] if token != ","]
    if tokens[-1] != "}" or len(entries) % 2:
        raise _invalid(number, "is not a list of indices and values in braces")
    cells = zeros.copy()
    for index, token in zip(entries[::2], entries[1::2], strict=True):
        if not index.isdecimal() or int(index) >= len(cells):
            raise _invalid(number, f"has the index {index}, but the attributes run from 0 to {len(cells) - 1}")
        cells[int(index)] = _cell(token)
    return cells


def _cell(token: str) -> _Cell:
    return None if token == "?" else _unquoted(token)


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return _ESCAPE.sub(_unescaped, token[1:-1])


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if len(code) == 1:
        return _CONTROLS.get(code, code)
    return chr(int(code[1:], 16) if code.startswith("u") else int(code, 8))
