"""Taking a file out of gzip, Zstandard or zip, within the limits."""

import gzip
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ...errors import UsageError, describe
from ...wording import listing
from .. import limits

_BLOCK_BYTES = 1 << 20
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}


def unpacked(path: Path, files: ExitStack) -> IO[bytes]:
    """The table's own bytes, from their start. A workbook is a zip too, and stays one."""
    limits.check_size(size := path.stat().st_size)
    file: IO[bytes] = files.enter_context(path.open("rb"))
    magic = file.read(4)
    file.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return _expanded(gzip.GzipFile(fileobj=file).read, lambda: file.tell(), files)
    if magic == b"\x28\xb5\x2f\xfd":
        return _from_zstandard(file, files)
    if magic == b"PK\x03\x04":
        archive = zipfile.ZipFile(file)
        limits.check_size(sum(member.file_size for member in archive.infolist()), size)
        if not _WORKBOOK_PARTS.intersection(archive.namelist()):
            return _expanded(archive.open(_only_table(archive)).read, lambda: size, files)
        file.seek(0)
    return file


def _from_zstandard(file: IO[bytes], files: ExitStack) -> IO[bytes]:
    from compression import zstd  # some builds of Python lack it, and they must still read other files

    try:
        return _expanded(zstd.ZstdFile(file).read, lambda: file.tell(), files)
    except zstd.ZstdError as error:
        raise UsageError(f"it can't be read. {describe(error)}") from error


def _only_table(archive: zipfile.ZipFile) -> str:
    names = [PurePosixPath(name) for name in archive.namelist() if not name.endswith("/")]
    tables = [name for name in names if not name.name.lower().startswith((".", "readme", "licen"))]
    if len(tables) != 1:
        raise UsageError(f"it holds {len(tables)} files, not one: {listing(tables)}. Unpack it, and name the table.")
    return str(tables[0])


def _expanded(read: Callable[[int], bytes], packed_so_far: Callable[[], int], files: ExitStack) -> IO[bytes]:
    copy: Any = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    while block := read(_BLOCK_BYTES):
        copy.write(block)
        limits.check_size(copy.tell(), packed_so_far())
    copy.seek(0)
    return copy  # type: ignore[no-any-return]
