"""The CSV files of a run's folder."""

from typing import Any

import pandas as pd

from harness.analysis.results import Results
from harness.storage.store import BIAS_VARIANCE, COMPARISONS, OVERALL, RESULTS, SUMMARY
from harness.storage.written_files import WrittenFiles


def write(files: WrittenFiles, results: Results) -> None:
    frames = {
        RESULTS: results.results,
        SUMMARY: results.summary,
        COMPARISONS: results.comparisons,
        OVERALL: results.overall,
        BIAS_VARIANCE: results.bias_variance,
    }
    for name, frame in frames.items():
        if len(frame) or name in (RESULTS, SUMMARY):
            write_frame(files, name, frame)
        else:  # it would be that of an earlier plan
            files.remove(name)


def write_frame(files: WrittenFiles, name: str, frame: pd.DataFrame) -> None:
    columns = [column if column.dtype.kind in "biuf" else column.map(_as_text) for _, column in frame.items()]
    files.write(name, pd.concat(columns, axis=1).rename(columns=_as_text).to_csv(index=False))


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
