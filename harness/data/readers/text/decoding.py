"""This module detects a text file's encoding, and decodes its lines."""

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, TextIO

from harness.core.errors import UsageError
from harness.data import limits

_SAMPLE_BYTES = 1 << 18
# Asked to choose among every encoding, chardet often takes a few Western accents for something exotic.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"]


def detect_encoding(file: IO[bytes]) -> str:
    """Judge by the first block that is not plain ASCII, since the others say nothing about the encoding."""
    import chardet

    blocks = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(limits.MAX_LINE_BYTES), b"")
    sample = next((block for block in blocks if not block.isascii() or b"\0" in block[:4]), b"")
    file.seek(0)
    encoding = chardet.detect(sample, max_bytes=2 * _SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise UsageError("it is not text, a workbook or Parquet. Unpack it if it is packed, or name its --encoding.")
    return encoding


def lines_of(text: TextIO) -> Iterator[str]:
    """Yield the lines without a byte-order mark, and refuse one that is longer than the limit."""
    lines = iter(lambda: text.readline(limits.MAX_LINE_BYTES), "")
    for line in itertools.chain([next(lines, "").removeprefix("\ufeff")], lines):
        if len(line) == limits.MAX_LINE_BYTES:
            raise UsageError(f"it has a line longer than the limit of {limits.MAX_LINE_BYTES >> 20} MiB.")
        yield line.replace("\0", "")  # Fixed-width exports pad with NUL characters.


def utf_8_copy(text: TextIO, files: ExitStack) -> IO[bytes]:
    """Return a copy with plain line ends and no byte-order mark, for a library that reads bytes."""
    copy: IO[bytes] = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    copy.writelines(line.encode() for line in lines_of(text))
    return copy
