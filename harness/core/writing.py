"""The two ways in which the harness writes to disk: a whole file at once, or one more line of a log."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from .errors import UsageError


def write_whole(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, even if this process is killed or the disk is full."""
    draft = path.with_name(f".{secrets.token_hex(8)}.draft")
    with writing_to(path), contextlib.ExitStack() as cleanup:
        with draft.open("xb") as file:
            cleanup.callback(draft.unlink, missing_ok=True)
            file.write(content)
        draft.replace(path)


def append_line(path: Path, line: bytes) -> None:
    """An interruption can cut only this line short. Readers pass over such a line."""
    with writing_to(path), path.open("a+b") as file:
        if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
            file.write(b"\n")
        file.write(line + b"\n")


@contextlib.contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Makes the file's folder, and turns a failure into a message for the user."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise UsageError(f"Can't write {path}: {error.strerror}.") from error


def as_utf8(text: str) -> bytes:
    """A file name that is not UTF-8 reaches Python as lone surrogates, which no reader of UTF-8 accepts."""
    return text.encode("utf-8", "replace")
