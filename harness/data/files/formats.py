"""Telling a file's format by its content, since names mislead, and handing it to its reader."""

from contextlib import ExitStack
from pathlib import Path

import pyarrow.ipc

from ...errors import UsageError
from ..options import DataOptions
from ..table import OwnDataset
from . import columnar, packing, signatures
from .failures import explaining
from .sheets import Sheet
from .text import open_text
from .workbooks import open_workbook


@explaining()
def open_table(path: Path, options: DataOptions, files: ExitStack) -> Sheet | OwnDataset:
    """LibSVM has no named columns, and comes as a finished Dataset. `files` keeps what a Sheet reads from open."""
    file = packing.unpacked(path, files)
    packed_size = path.stat().st_size
    match signatures.format_of(file):
        case None:
            return open_text(file, options, files)
        case "zip" | "xls":
            return open_workbook(file, options, files)
        case "parquet":
            return columnar.open_parquet(file, packed_size)
        case "feather":
            feather = pyarrow.ipc.open_file(file)
            batches = map(feather.get_batch, range(feather.num_record_batches))
            return columnar.open_batches(feather.schema, batches, packed_size)
        case "arrow stream":
            stream = pyarrow.ipc.open_stream(file)
            return columnar.open_batches(stream.schema, stream, packed_size)
        case name if name in signatures.OTHER_PACKINGS:
            raise UsageError(f"it is packed with {name}, which is not read. Unpack it first.")
        case name:
            raise UsageError(f"it is in the {name} format, which is not read. Save the table as CSV or Parquet.")
