"""Which files of an output folder the harness wrote. It replaces or deletes no others."""

import hashlib
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from harness.core.errors import UsageError
from harness.core.writing import append_line, as_utf8, write_whole, writing_to

from .format_1 import reports_in

CHECKSUMS = ".harness-checksums"


def checksum_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class WrittenFiles:
    """Each file's checksum is logged before the file is written, so no interruption leaves one unaccounted for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._log = folder / CHECKSUMS

    def has_written(self, name: str) -> bool:
        """Whether the harness ever wrote this file, whatever has become of it since."""
        return any(line.endswith(b"  " + as_utf8(name)) for line in self._lines)

    def is_foreign(self, name: str) -> bool:
        """Whether writing it would destroy somebody else's file, or their edit to one of ours."""
        return os.path.lexists(self.folder / name) and not self._is_replaceable(name)

    def refuse_foreign(self, names: Iterable[str]) -> None:
        for name in filter(self.is_foreign, names):
            cause = "has changed since the harness wrote it" if self.has_written(name) else "is not the harness's"
            raise UsageError(
                f"{self.folder / name} {cause}, so it is not overwritten. Move or delete it, or use another folder."
            )

    def write(self, name: str, text: str) -> None:
        content = as_utf8(text)
        held = self._read(name)
        if held is None or not content.startswith(held):  # A file that is only extended loses nothing.
            self.refuse_foreign([name])
        self.replace(name, content)

    def replace(self, name: str, content: bytes) -> None:
        """Writes without a check. The caller must have made sure that nothing is lost."""
        line = _line(name, content)
        if not self._is_logging:
            write_whole(self._log, b"".join(entry + b"\n" for entry in sorted({*self._lines, line})))
        elif line not in self._lines:
            append_line(self._log, line)
        self._lines.add(line)
        write_whole(self.folder / name, content)

    def remove(self, name: str) -> None:
        """Deletes the file, unless it is somebody else's or has been edited."""
        content = self._read(name)
        if content is not None and _line(name, content) in self._lines:
            with writing_to(self.folder / name):
                (self.folder / name).unlink(missing_ok=True)

    @property
    def _is_logging(self) -> bool:
        return os.path.lexists(self._log) and self._log.stat().st_size > 0

    @cached_property
    def _lines(self) -> set[bytes]:
        if logged := self._read(CHECKSUMS):
            return set(logged.splitlines())
        return {_line(name, content) for name, content in reports_in(self.folder)}

    def _is_replaceable(self, name: str) -> bool:
        content = self._read(name)
        return content is not None and (not content or _line(name, content) in self._lines)

    def _read(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except OSError:
            return None


def _line(name: str, content: bytes) -> bytes:
    """Returns a line of the log, as `sha256sum` prints it."""
    return as_utf8(f"{checksum_of(content)}  {name}")
