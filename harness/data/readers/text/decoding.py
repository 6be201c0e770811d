"""Files of text: their encoding, and whether they are delimited, ARFF, LibSVM or JSON Lines."""

import io
import itertools
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, TextIO

from harness.core.errors import UsageError
from harness.data import limits
from harness.data.options import DataOptions
from harness.data.readers import rows
from harness.data.sheets import Sheet
from harness.data.table import UserDataset

from . import arff, delimited, json_lines, libsvm
from .dialects import find_dialect

_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 18, 100
# Asked to choose among every encoding, the library often takes a few Western accents for something exotic.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"]


def open_text(file: IO[bytes], options: DataOptions, files: ExitStack) -> Sheet | UserDataset:
    text = files.enter_context(io.TextIOWrapper(file, options.encoding or _encoding(file)))
    lines = (line for line in _lines(text) if line.strip() and not line.startswith(("%", "#")))
    head = list(itertools.islice(lines, _SAMPLE_LINES))
    text.seek(0)
    if not head:
        raise UsageError("it is empty.")
    if arff.is_arff(head):
        return arff.open_arff(_lines(text), options, files)
    if options.separator is None and libsvm.is_libsvm(head):
        return libsvm.open_libsvm(_in_utf_8(text, files), options)
    if json_lines.is_json_lines(head):
        return json_lines.open_json_lines(_lines(text))
    if head[0].lstrip().startswith(("{", "[", "<")) and head[-1].rstrip().endswith(("}", "]", ">", "},")):
        raise UsageError("it looks like JSON, XML or HTML. Save it as CSV, Excel, Parquet or JSON Lines.")
    sample = _sample(head)
    dialect = find_dialect(sample, options.separator)
    sheet = rows.as_sheet(delimited.numbered_rows(_lines(text), dialect, sample), "line", options, files)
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


def _in_utf_8(text: TextIO, files: ExitStack) -> IO[bytes]:
    """A copy with plain line ends and no byte-order mark, for a library that reads bytes."""
    copy: IO[bytes] = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    copy.writelines(line.encode() for line in _lines(text))
    return copy
