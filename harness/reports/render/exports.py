"""The report's tables and figures, and the predictions, as files of their own."""

from collections.abc import Sequence

import pandas as pd

from harness.analysis.results import Results
from harness.core.errors import unknown
from harness.reports.document import Figure, ReportTable, Section
from harness.storage.store import safe_name
from harness.storage.written_files import WrittenFiles

from . import csv_files, svg
from .latex import as_latex
from .markdown import as_markdown
from .styles import styles_in

FOLDER = "exports"
FORMATS = ("csv", "markdown", "latex", "svg", "predictions")


class _FileNames:
    """Makes a path from a title. A title that comes again gets a number."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def new(self, title: str, suffix: str) -> str:
        stem = safe_name(title.lower().replace(" ", "-"))
        name = f"{stem}.{suffix}"
        number = 1
        while name in self._taken:
            number += 1
            name = f"{stem}-{number}.{suffix}"
        self._taken.add(name)
        return f"{FOLDER}/{name}"


def checked(formats: Sequence[str]) -> list[str]:
    names = [name.strip() for given in formats for name in str(given).split(",")]
    for name in names:
        if name not in (*FORMATS, "all"):
            raise unknown("format for --export:", name, (*FORMATS, "all"))
    return list(FORMATS) if "all" in names else names


def write(files: WrittenFiles, run: Results, outline: Section, formats: Sequence[str]) -> None:
    if not formats:
        return
    styles = styles_in(run.plan)
    names = _FileNames()
    for subject, part in outline.parts():
        title = f"{subject[:50]} {part.title}".strip()
        if isinstance(part, Figure):
            if "svg" in formats:
                files.write(names.new(title, "svg"), svg.draw(part, styles))
            continue
        if "csv" in formats:
            csv_files.write_frame(files, names.new(title, "csv"), as_frame(part))
        if "markdown" in formats:
            files.write(names.new(title, "md"), as_markdown(part))
        if "latex" in formats:
            files.write(names.new(title, "tex"), as_latex(part))
    if "predictions" in formats:
        _write_predictions(files, run, names)


def _write_predictions(files: WrittenFiles, run: Results, names: _FileNames) -> None:
    for results in run.without_sweeps:
        dataset = results.dataset.name
        for estimator in results.estimators:
            if estimator.succeeded:
                path = names.new(f"predictions {dataset[:30]} {estimator.name}", "csv")
                csv_files.write_frame(files, path, run.predictions(estimator.name, dataset))


def as_frame(table: ReportTable) -> pd.DataFrame:
    """Numbers are unrounded, in seconds, bytes or MiB. The ends of an interval get a column each."""
    columns = []
    for title, cells, is_numeric in zip(table.columns, table.cells_by_column, table.holds_numbers, strict=True):
        columns.append(pd.Series([cell.value if is_numeric else cell.text for cell in cells], name=title))
        if any(cell.interval for cell in cells):
            for end in ("low", "high"):
                columns.append(pd.Series([getattr(cell.interval, end, None) for cell in cells], name=f"{title} {end}"))
        elif any(cell.detail for cell in cells):
            columns.append(pd.Series([cell.detail for cell in cells], name=f"{title} remark"))
    if any(cell.machine for row in table.rows for cell in row):
        letters = [" ".join(dict.fromkeys(cell.machine for cell in row if cell.machine)) for row in table.rows]
        columns.append(pd.Series(letters, name="Machine"))
    return pd.concat([column.convert_dtypes() for column in columns], axis=1)
