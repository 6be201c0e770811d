"""This module tells a binary format by its first bytes. None of these could be the start of a table in text."""

import re
from typing import IO

_HEAD_BYTES = 1024
_READABLE = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9]1AY&SY",
    "lzma": rb"\xfd7zXZ\0",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "zip": rb"PK\x03\x04",
    "tar": rb".{257}ustar(\0|  \0)",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[^\t\n\r -\xff]",
    "feather": rb"ARROW1\0",
    "arrow stream": rb"\xff\xff\xff\xff",
}
# These are known only so that the refusal can name them.
OTHER_TABLES = {
    "Stata": rb"<stata_dta>|[\x66-\x73][\0-\2]\x01\0",
    "SPSS": rb"\$FL[23]@\(#\)|.{40}ASCII SPSS PORT FILE",
    "SAS": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
    "HDF5": rb"(.{512})?\x89HDF\r\n",
    "NetCDF": rb"CDF[\x01\x02\x05]\0",
    "MATLAB": rb"MATLAB \d\.\d MAT-file",
    "NumPy": rb"\x93NUMPY",
    "pickle": rb"\x80[\x02-\x05]",
    "R data": rb"(RD[ABX][23]\n)?X\n\0\0\0",
    "SQLite": rb"SQLite format 3\0",
    "DuckDB": rb".{8}DUCK.\0",
    "Access": rb"\0\x01\0\0Standard (Jet|ACE) DB",
    "ORC": rb"ORC.{0,16}[\0\x02-\x08].{0,16}[\x80-\xff]",
    "Avro": rb"Obj\x01.{1,3}avro\.",
    "Feather version 1": rb"FEA1.{0,16}\0",
    "PDF": rb"%PDF-\d",
}
OTHER_PACKINGS = {
    "7z": rb"7z\xbc\xaf\x27\x1c",
    "RAR": rb"Rar!\x1a\x07",
    "LZ4": rb"\x04\x22\x4d\x18",
    "Unix compress": rb"\x1f\x9d",
}


def format_of(file: IO[bytes]) -> str | None:
    """Return the format's name, or None for text. The file is left at its start."""
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    for name, signature in (_READABLE | OTHER_TABLES | OTHER_PACKINGS).items():
        if re.match(signature, head, re.DOTALL):
            return name
    return None
