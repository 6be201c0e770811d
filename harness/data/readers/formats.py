"""This module tells a file's format by its content, since names mislead, and hands the file to its reader."""

from contextlib import ExitStack
from pathlib import Path

import pyarrow.ipc

from harness.core.errors import UsageError
from harness.data.options import DataOptions
from harness.data.sheets import Sheet
from harness.data.table import UserDataset

from . import compression, parquet_and_feather, signatures
from .failures import as_usage_errors
from .text.formats import open_text
from .workbooks import open_workbook


@as_usage_errors()
def open_table(path: Path, options: DataOptions, files: ExitStack) -> Sheet | UserDataset:
    """LibSVM has no named columns, and comes as a finished Dataset. `files` keeps what a Sheet reads from open."""
    file = compression.unpacked(path, files)
    packed_size = path.stat().st_size
    match signatures.format_of(file):
        case None:
            return open_text(file, options, files)
        case "zip" | "xls":
            return open_workbook(file, options, files)
        case "parquet":
            return parquet_and_feather.open_parquet(file, packed_size)
        case "feather":
            feather = pyarrow.ipc.open_file(file)
            batches = map(feather.get_batch, range(feather.num_record_batches))
            return parquet_and_feather.open_batches(feather.schema, batches, packed_size)
        case "arrow stream":
            stream = pyarrow.ipc.open_stream(file)
            return parquet_and_feather.open_batches(stream.schema, stream, packed_size)
        case name if name in signatures.OTHER_PACKINGS:
            raise UsageError(f"it is packed with {name}, which is not read. Unpack it first.")
        case name:
            raise UsageError(f"it is in the {name} format, which is not read. Save the table as CSV or Parquet.")
