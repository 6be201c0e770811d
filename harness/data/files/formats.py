"""Telling a file's format by its content, since names mislead, and handing it to the library that reads it."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow
import pyarrow.parquet

from ...errors import UsageError, describe, unknown
from ...specs import Dataset
from ...wording import listing
from .. import limits
from ..options import DataOptions
from . import grids, packing
from .sheets import Sheet
from .text import open_text

_UNREADABLE = (
    OSError,
    ValueError,
    EOFError,
    RuntimeError,
    ImportError,
    zipfile.BadZipFile,
    zlib.error,
    pyarrow.ArrowException,
)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except UnicodeError as error:
        raise UsageError(
            f"it is not all in one encoding ({error}). Name it with --encoding, or save it as UTF-8."
        ) from error
    except _UNREADABLE as error:
        raise UsageError(f"it can't be read. {describe(error)}") from error


@_explaining()
def open_table(path: Path, options: DataOptions, files: ExitStack) -> Sheet | Dataset:
    """LibSVM has no named columns, and comes as a finished Dataset. `files` keeps what a Sheet reads from open."""
    file = packing.unpacked(path, files)
    magic = file.read(4)
    file.seek(0)
    if magic == b"PAR1":
        return _parquet(file)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _workbook(file, options, files)
    return open_text(file, options, files)


def _parquet(file: IO[bytes]) -> Sheet:
    table = pyarrow.parquet.ParquetFile(file)
    names = table.schema_arrow.names
    limits.check_shape(table.metadata.num_rows, len(names))

    @_explaining()
    def read(position: int) -> pd.Series:
        return table.read([names[position]], use_pandas_metadata=False).column(0).to_pandas(date_as_object=False)

    return Sheet(names, table.metadata.num_rows, read, has_types=True)


def _workbook(file: IO[bytes], options: DataOptions, files: ExitStack) -> Sheet:
    import python_calamine

    try:
        book = python_calamine.load_workbook(file)
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise unknown("sheet", options.sheet, book.sheet_names)
        names = [options.sheet] if options.sheet else book.sheet_names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
        chosen = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except python_calamine.CalamineError as error:
        raise UsageError(f"it can't be read as a workbook. {describe(error)}") from error
    cells = chosen.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in chosen.merged_cell_ranges or ():  # only the top cell holds the value
        for row in cells[top + 1 : bottom + 1]:
            row[column : column + 1] = cells[top][column : column + 1]
    rows = ([grids.as_text(cell) for cell in row] for row in cells)
    sheet = grids.as_sheet(enumerate(rows, 1), "row", options, files)
    if options.sheet is None and len(book.sheet_names) > 1:
        sheet.notes.append(f"Read {chosen.name!r}, the largest sheet of {listing(book.sheet_names)}; --sheet chooses.")
    return replace(sheet, has_decimal_points=True)
