"""These are the limits on the size of a user's table."""

from harness.core.errors import UsageError

MAX_BYTES = 16 << 30  # This limits both a file and what it expands to.
MAX_EXPANSION = 500  # A file may expand this many times, or to `EXPANSION_ALWAYS_ALLOWED` bytes if that is more.
EXPANSION_ALWAYS_ALLOWED = 512 << 20
MAX_LINE_BYTES = 16 << 20
MAX_COLUMNS = 50_000
MAX_SPARSE_COLUMNS = 5_000_000
MAX_CELLS = 2_000_000_000
MAX_CLASSES = 1000


def check_size(size: int, packed: int | None = None) -> None:
    if size > MAX_BYTES:
        raise UsageError(f"it holds more than the limit of {MAX_BYTES >> 30} GiB. Save a sample of its rows.")
    if packed is not None and size > max(EXPANSION_ALWAYS_ALLOWED, MAX_EXPANSION * packed):
        raise UsageError(f"it expands more than the limit of {MAX_EXPANSION} times. If it is a table, unpack it first.")


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UsageError(f"it has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Save sparse data as LibSVM.")
    if rows * columns > MAX_CELLS:
        raise UsageError(f"it has more than the limit of {MAX_CELLS:,} cells. Save a sample of its rows.")
