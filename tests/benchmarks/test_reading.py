"""Reading a CSV file of 30 columns, in a new process so that its peak memory is its own."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

PROGRAM = """
import sys
from harness.data.sources import DatasetEntry, load_all
from harness.workers.measuring.time_and_memory import Meter

def load(path):
    return load_all([DatasetEntry(path, {"target": "y"})], {}, {}, None, seed=0)[0].table

load(sys.argv[2])
meter = Meter(1)
table = load(sys.argv[1])
reading = meter.read()
print(reading.seconds, reading.peak_growth_bytes, table.numbers.nbytes + table.codes.nbytes + table.y.nbytes)
"""


def write_table(path, rows):
    random, levels = np.random.default_rng(0), [f"level{level}" for level in range(50)]
    columns = {f"x{at}": random.normal(size=rows).round(4) for at in range(22)}
    columns |= {f"n{at}": random.integers(0, 1000, rows) for at in range(3)}
    columns |= {f"c{at}": pa.DictionaryArray.from_arrays(random.integers(0, 50, rows), levels) for at in range(3)}
    columns |= {"day": np.datetime64("2020-01-01") + random.integers(0, 1000, rows), "y": random.integers(0, 2, rows)}
    pyarrow.csv.write_csv(pa.table(columns), path)
    return path


@pytest.mark.parametrize("rows", [500_000, 5_000_000])
def test_reading(rows, tmp_path, benchmark, figures):
    paths = [write_table(tmp_path / "table.csv", rows), write_table(tmp_path / "warm-up.csv", 100)]
    printed = benchmark.pedantic(subprocess.check_output, ([sys.executable, "-c", PROGRAM, *paths],), rounds=1)
    seconds, peak, size = map(float, printed.split())
    remark = (
        f"file {paths[0].stat().st_size >> 20} MiB, table {size / 2**20:.0f} MiB, peak {peak / size:.2f}× the table"
    )
    paths[0].unlink()
    figures.append(("reading", f"{rows:,} rows", seconds, remark))
    assert size > 8 * 28 * rows
