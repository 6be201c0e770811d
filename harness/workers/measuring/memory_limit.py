"""The memory limit, as users write it."""

import re

import psutil

from harness.core.errors import UsageError

from . import cgroups

_DEFAULT_MEMORY_SHARE = 0.8
_BYTES_IN = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}


def memory_bytes(limit: str | None) -> int:
    """Reads a number of bytes, or text such as 2G or 512MiB. The default is most of the free memory."""
    if limit is None:
        return int(_available_bytes() * _DEFAULT_MEMORY_SHARE)
    match = re.fullmatch(r"(\d+\.?\d*) *([KMGT]?)(?:I?B)?", limit.strip().upper())
    size = int(float(match[1]) * _BYTES_IN[match[2]]) if match else 0
    if not 2**20 <= size < 2**60:
        raise UsageError(f"--memory-limit must be a size of 1M or more, such as 512M or 2G, not {limit!r}.")
    return size


def _available_bytes() -> int:
    """In a container, psutil reports the host's memory."""
    on_machine = int(psutil.virtual_memory().available)
    in_group = cgroups.available_memory_bytes()
    return on_machine if in_group is None else min(on_machine, in_group)
