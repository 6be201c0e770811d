"""The CSV files of a run's folder."""

from typing import Any

import pandas as pd

from harness.analysis.results import Results
from harness.storage.store import BIAS_VARIANCE, COMPARISONS, OVERALL, RESULTS, SUMMARY
from harness.storage.written_files import WrittenFiles


def write(files: WrittenFiles, run: Results) -> None:
    write_frame(files, RESULTS, run.results)
    write_frame(files, SUMMARY, run.summary)
    optional = {COMPARISONS: run.comparisons, OVERALL: run.overall, BIAS_VARIANCE: run.bias_variance}
    for name, frame in optional.items():
        if len(frame):
            write_frame(files, name, frame)
        else:
            files.remove(name)  # A file of this name would be left from an earlier plan.


def write_frame(files: WrittenFiles, name: str, frame: pd.DataFrame) -> None:
    columns = []
    for _, column in frame.items():
        is_numeric = column.dtype.kind in "biuf"
        columns.append(column if is_numeric else column.map(_without_formula))
    files.write(name, pd.concat(columns, axis=1).rename(columns=_without_formula).to_csv(index=False))


def _without_formula(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
