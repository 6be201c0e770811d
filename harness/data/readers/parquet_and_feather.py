"""This module reads Parquet and Feather. They are compressed inside, so the limit on expansion applies."""

from collections.abc import Iterable
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness.data import limits
from harness.data.sheets import Sheet

from .failures import as_usage_errors

_ROWS_PER_MEASURED_BATCH = 256


def open_parquet(file: IO[bytes], packed_size: int) -> Sheet:
    # In nanoseconds, Spark's dates beyond the year 2262 would wrap around.
    parquet = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
    rows = parquet.metadata.num_rows
    limits.check_shape(rows, len(parquet.schema_arrow))
    _check_expansion(file, parquet, packed_size)

    @as_usage_errors()
    def read(position: int) -> pa.ChunkedArray:
        return parquet.reader.read_column(position)

    return Sheet.of_arrow(parquet.schema_arrow, rows, read)


def _check_expansion(file: IO[bytes], parquet: pq.ParquetFile, packed_size: int) -> None:
    """The metadata gives the size of the pages, but a page may store a value once for any number of rows."""
    groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
    limits.check_size(sum(group.total_byte_size for group in groups), packed_size)

    leaves = [position for position, leaf in enumerate(parquet.schema) if leaf.physical_type == "BYTE_ARRAY"]
    chunks = (group.column(position) for group in groups for position in leaves)
    # Arrow can't read text in a delta encoding as a dictionary.
    in_deltas = {chunk.path_in_schema for chunk in chunks if any("DELTA" in name for name in chunk.encodings)}
    as_dictionaries = pq.ParquetFile(file, metadata=parquet.metadata, read_dictionary=leaves)

    total = 0
    for position, (field, dictionary_field) in enumerate(
        zip(parquet.schema_arrow, as_dictionaries.schema_arrow, strict=True)
    ):
        sizes: Iterable[int]
        if (bits := _fixed_bits(field.type)) is not None:
            sizes = [parquet.metadata.num_rows * bits // 8]
        elif pa.types.is_dictionary(dictionary_field.type) and field.name not in in_deltas:
            sizes = map(_decoded_size, as_dictionaries.reader.read_column(position).chunks)
        else:
            sizes = (batch.nbytes for batch in parquet.iter_batches(_ROWS_PER_MEASURED_BATCH, columns=[field.name]))
        for size in sizes:
            total += size
            limits.check_size(total, packed_size)


def _fixed_bits(kind: pa.DataType) -> int | None:
    try:
        return int(kind.bit_width)
    except ValueError:
        return None


def _decoded_size(column: pa.DictionaryArray) -> int:
    lengths = pc.binary_length(column.dictionary).take(column.indices)
    return int(column.indices.nbytes + pc.sum(lengths, min_count=0).as_py())


def open_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch], packed_size: int) -> Sheet:
    kept = []
    rows = 0
    size = 0
    for batch in batches:
        rows += batch.num_rows
        limits.check_shape(rows, len(schema))
        batch.validate(full=True)  # Arrow trusts a file's offsets, and would crash on damaged ones.
        size += sum(map(_size_in_pandas, batch.columns))
        limits.check_size(size, packed_size)
        kept.append(batch)
    return Sheet.of_arrow(schema, rows, pa.Table.from_batches(kept, schema).column)


def _size_in_pandas(column: pa.Array) -> int:
    """Polars writes text as views, of which any number may show the same bytes. Each begins with its length."""
    if column.type not in (pa.string_view(), pa.binary_view()) or not len(column):
        return int(column.nbytes)
    views = np.frombuffer(column.buffers()[1], np.uint32, count=4 * len(column))
    return int(views.nbytes + views[::4].sum(dtype=np.int64))
