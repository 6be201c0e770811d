"""This module takes a file out of its compression and its archive, within the limits on size."""

import importlib
import re
import tarfile
import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, Any

from harness.core.errors import UsageError, describe
from harness.core.wording import listing
from harness.data import limits

from . import signatures

_BLOCK_BYTES = 1 << 20
_MAX_LAYERS = 3  # A zip that holds a tar.gz has this many.
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_SUFFIXES = re.compile(r"(\.\w+)?(\.(gz|gzip|bz2|xz|zst|zstd|zip|tar|tgz))*$", re.IGNORECASE)


def bare_name(path: Path) -> str:
    """Return the file's name without the suffixes of its format and its compression."""
    return _SUFFIXES.sub("", path.name, count=1)


def unpacked(path: Path, files: ExitStack) -> IO[bytes]:
    """Return the table's bytes, positioned at their start. A workbook is a zip too, and stays one."""
    size = path.stat().st_size
    limits.check_size(size)
    file: IO[bytes] = files.enter_context(path.open("rb"))
    for _ in range(_MAX_LAYERS + 1):
        try:
            content = _content(file, size)
            if content is None:
                file.seek(0)
                return file
            file = _expanded(content, size, files)
        except UsageError:
            raise
        except Exception as error:  # Each compression has errors of its own.
            raise UsageError(f"it can't be read. {describe(error)}") from error
    raise UsageError(f"it is packed more than {_MAX_LAYERS} times over. Unpack it first.")


def _content(file: IO[bytes], packed_size: int) -> Any:
    """Return a stream of what the file holds, or None if it is not packed."""
    match signatures.format_of(file):
        case "gzip" | "bz2" | "lzma" | "zstd" as codec:
            # Some builds of Python lack one of these modules, and they must still read other files.
            return importlib.import_module(f"compression.{codec}").open(file)
        case "tar":
            tar = tarfile.TarFile(fileobj=file)
            return tar.extractfile(_only_table([member.name for member in tar if member.isfile()]))
        case "zip":
            archive = zipfile.ZipFile(file)
            limits.check_size(sum(member.file_size for member in archive.infolist()), packed_size)
            if not _WORKBOOK_PARTS.intersection(archive.namelist()):
                return archive.open(_only_table([name for name in archive.namelist() if not name.endswith("/")]))
    return None


def _only_table(names: list[str]) -> str:
    tables = [name for name in names if not PurePosixPath(name).name.lower().startswith((".", "readme", "licen"))]
    if len(tables) != 1:
        raise UsageError(f"it holds {len(tables)} files, not one: {listing(tables)}. Unpack it, and name the table.")
    return tables[0]


def _expanded(content: IO[bytes], packed_size: int, files: ExitStack) -> IO[bytes]:
    copy: IO[bytes] = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    while block := content.read(_BLOCK_BYTES):
        copy.write(block)
        limits.check_size(copy.tell(), packed_size)
    return copy
