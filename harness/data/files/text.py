"""Files of text: delimited, ARFF or LibSVM."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, TextIO

from ...errors import UsageError, describe
from ...specs import Dataset
from .. import limits
from ..options import DataOptions
from . import grids
from .dialects import Dialect, find_dialect
from .sheets import Sheet

_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 18, 100
# Asked to choose among every encoding, the library often takes a few Western accents for something exotic.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"]
_LIBSVM_LINE = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?(\s+(qid|\d+):[-+]?[\d.]+(e[-+]?\d+)?)*\s*(#.*)?", re.IGNORECASE)


def open_text(file: IO[bytes], options: DataOptions, files: ExitStack) -> Sheet | Dataset:
    text = files.enter_context(io.TextIOWrapper(file, options.encoding or _encoding(file)))
    lines = (line for line in _lines(text) if line.strip() and not line.startswith(("%", "#")))
    head = list(itertools.islice(lines, _SAMPLE_LINES))
    text.seek(0)
    if not head:
        raise UsageError("it is empty.")
    if head[0].lstrip().lower().startswith("@relation"):
        return _arff(text, head, files)
    if (
        options.separator is None
        and ":" in "".join(head)
        and all(_LIBSVM_LINE.fullmatch(line.strip()) for line in head)
    ):
        return _libsvm(file)
    if head[0].lstrip().startswith(("{", "[", "<")) and head[-1].rstrip().endswith(("}", "]", ">", "},")):
        raise UsageError("it looks like JSON, XML or HTML. Save it as CSV, Excel or Parquet.")
    dialect = find_dialect(_sample(head), options.separator)
    sheet = grids.as_sheet(_delimited(text, dialect), "line", options, files)
    if options.encoding is None and not text.encoding.lower().startswith("utf"):
        sheet.notes.append(f"Read the text as {text.encoding}. If names look wrong, give its --encoding.")
    return replace(sheet, has_semicolons=dialect.separator == ";")


def _encoding(file: IO[bytes]) -> str:
    """Only a block that is not plain ASCII says anything about it."""
    import chardet

    blocks = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(limits.MAX_LINE_BYTES), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block[:4]), b"")
    file.seek(0)
    found = chardet.detect(sample, max_bytes=2 * _SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise UsageError("it is not text, a workbook or Parquet. Unpack it if it is packed, or name its --encoding.")
    return found


def _lines(text: TextIO) -> Iterator[str]:
    lines = iter(lambda: text.readline(limits.MAX_LINE_BYTES), "")
    for line in itertools.chain([next(lines, "").removeprefix("\ufeff")], lines):
        if len(line) == limits.MAX_LINE_BYTES:
            raise UsageError(f"it has a line longer than the limit of {limits.MAX_LINE_BYTES >> 20} MiB.")
        yield line.replace("\0", "")  # fixed-width exports pad with these


def _sample(head: list[str]) -> list[str]:
    """Of very long lines, two are enough."""
    within_size = sum(size <= _SAMPLE_BYTES for size in itertools.accumulate(map(len, head)))
    return head[: max(within_size, 2)]


def _delimited(text: TextIO, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of its last line."""
    reader = dialect.reader(_lines(text))
    last_line = width = 0
    try:
        for row in reader:
            if reader.line_num > last_line + 1 and _has_swallowed_rows(row, dialect.separator, width):
                raise csv.Error("a quote opens and takes in the rows below")
            last_line, width = reader.line_num, len(row)
            yield last_line, row
    except csv.Error as error:
        raise UsageError(f"line {last_line + 1:,} can't be read: {error}. Look for a stray quote there.") from error


def _has_swallowed_rows(row: list[str], separator: str, width: int) -> bool:
    """Whether the line breaks in a row's cells are really the ends of other rows, of `width` cells."""
    later_lines = [line for cell in row for line in cell.splitlines()[1:]]
    whole = sum(line.count(separator) == width - 1 for line in later_lines)
    if width > 1 and len(row) != width:
        return True
    return width > 1 and 2 * whole >= len(later_lines) and whole * (width - 1) > 3


def _arff(text: TextIO, head: list[str], files: ExitStack) -> Sheet:
    import arff

    # The library has no type for dates, which are read from text like any others.
    lines = (re.sub(r"(?i)^(\s*@attribute\s+('[^']*'|\S+)\s+)date\b.*", r"\1string", line) for line in _lines(text))
    try:
        content = arff.load(lines, return_type=arff.DENSE_GEN)
        names, kinds = zip(*content["attributes"], strict=True)
        rows = ([grids.as_text(cell) for cell in row] for row in content["data"])
        sheet = grids.spool(list(names), enumerate(rows, 1), "data row", files)
    except arff.ArffException as error:
        raise UsageError(f"it is not valid ARFF. {describe(error)}") from error
    nominal = frozenset(position for position, kind in enumerate(kinds) if isinstance(kind, list))
    declared = re.search(r"""(?i:\sdate)\s+["']?([dM])""", "".join(head))
    order = declared and ("day-first" if declared[1] == "d" else "month-first")
    return replace(sheet, date_order=order, categorical=nominal, default_target=names[-1], has_decimal_points=True)


def _libsvm(file: IO[bytes]) -> Dataset:
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(file, zero_based=True)
    except OverflowError as error:
        raise UsageError(f"a feature's number is past the limit of {limits.MAX_SPARSE_COLUMNS:,}.") from error
    if X.shape[1] > limits.MAX_SPARSE_COLUMNS:
        raise UsageError(f"it numbers {X.shape[1]:,} features; the limit is {limits.MAX_SPARSE_COLUMNS:,}.")
    return Dataset(X, y, notes=["Read as LibSVM: the label is the target, and absent entries are zeros."])
