"""Passing large values between the main process and a trial's."""

import os
import pickle
import tempfile
from typing import Any, Self


class Mailbox:
    """A nameless file that the processes share. Unlike a pipe, a reader's death leaves nothing half read."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    @classmethod
    def create(cls) -> Self:
        if hasattr(os, "memfd_create"):  # Such a file is never written to disk in the middle of a timing.
            return cls(os.memfd_create("harness"))
        with tempfile.TemporaryFile() as file:
            return cls(os.dup(file.fileno()))

    def clear(self) -> None:
        os.ftruncate(self.descriptor, 0)
        os.lseek(self.descriptor, 0, os.SEEK_SET)

    def put(self, value: object) -> None:
        self.clear()
        with open(self.descriptor, "wb", closefd=False) as file:
            pickle.dump(value, file, protocol=pickle.HIGHEST_PROTOCOL)

    def take(self) -> Any:
        with open(self.descriptor, "rb", closefd=False) as file:
            file.seek(0)
            value = pickle.load(file)
        self.clear()
        return value

    def last_text(self, limit: int = 4000) -> str:
        size = os.fstat(self.descriptor).st_size
        return os.pread(self.descriptor, limit, max(size - limit, 0)).decode(errors="replace")
