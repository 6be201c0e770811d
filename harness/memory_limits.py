"""The memory limit, as users write it."""

import re

import psutil

from .errors import UsageError

_DEFAULT_MEMORY_SHARE = 0.8


def memory_bytes(limit: str | None) -> int:
    """From bytes, or text such as 2G or 512MiB. By default, most of what is free."""
    if limit is None:
        return int(psutil.virtual_memory().available * _DEFAULT_MEMORY_SHARE)
    match = re.fullmatch(r"(\d+\.?\d*) *([KMGT]?)(?:I?B)?", limit.strip().upper())
    size = int(float(match[1]) * 1024 ** " KMGT".index(match[2] or " ")) if match else 0
    if not 2**20 <= size < 2**60:
        raise UsageError(f"--memory-limit must be a size of 1M or more, such as 512M or 2G, not {limit!r}.")
    return size
