"""This module tells whether a text file is delimited, ARFF, LibSVM or JSON Lines, and hands it to its reader."""

import io
import itertools
from contextlib import ExitStack
from dataclasses import replace
from typing import IO

from harness.core.errors import UsageError
from harness.data.options import DataOptions
from harness.data.readers import rows
from harness.data.sheets import Sheet
from harness.data.table import UserDataset

from . import arff, delimited, json_lines, libsvm
from .decoding import detect_encoding, lines_of, utf_8_copy
from .dialects import find_dialect

_SAMPLE_CHARACTERS = 1 << 18
_SAMPLE_LINES = 100


def open_text(file: IO[bytes], options: DataOptions, files: ExitStack) -> Sheet | UserDataset:
    text = files.enter_context(io.TextIOWrapper(file, options.encoding or detect_encoding(file)))
    lines = (line for line in lines_of(text) if line.strip() and not line.startswith(("%", "#")))
    head = list(itertools.islice(lines, _SAMPLE_LINES))
    text.seek(0)
    if not head:
        raise UsageError("it is empty.")
    if arff.is_arff(head):
        return arff.open_arff(lines_of(text), options, files)
    if options.separator is None and libsvm.is_libsvm(head):
        return libsvm.open_libsvm(utf_8_copy(text, files), options)
    if json_lines.is_json_lines(head):
        return json_lines.open_json_lines(lines_of(text))
    if head[0].lstrip().startswith(("{", "[", "<")) and head[-1].rstrip().endswith(("}", "]", ">", "},")):
        raise UsageError("it looks like JSON, XML or HTML. Save it as CSV, Excel, Parquet or JSON Lines.")
    sample = _dialect_sample(head)
    dialect = find_dialect(sample, options.separator)
    sheet = rows.as_sheet(delimited.numbered_rows(lines_of(text), dialect, sample), "line", options, files)
    if options.encoding is None and not text.encoding.lower().startswith("utf"):
        sheet.notes.append(f"Read the text as {text.encoding}. If names look wrong, give its --encoding.")
    return replace(sheet, has_semicolons=dialect.separator == ";")


def _dialect_sample(head: list[str]) -> list[str]:
    """Return the first lines that fit in the sample. Of very long lines, two are enough."""
    within_size = sum(size <= _SAMPLE_CHARACTERS for size in itertools.accumulate(map(len, head)))
    return head[: max(within_size, 2)]
