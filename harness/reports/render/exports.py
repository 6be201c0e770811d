"""The report's tables and figures, and the predictions, as files of their own."""

import re
from collections.abc import Sequence

import pandas as pd

from harness.analysis.results import Results
from harness.core.errors import unknown
from harness.reports.document import Cell, Figure, ReportTable, Section
from harness.reports.formatting import printable
from harness.storage.store import safe_name
from harness.storage.written_files import WrittenFiles

from . import csv_files, svg
from .styles import styles_in

FOLDER, FORMATS = "exports", ("csv", "markdown", "latex", "svg", "predictions")
_LONGEST_UNWRAPPED = 30
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "#$%&_{}"}
    | {char: f"{{{char}}}" for char in "[]*-`'\""}  # they would join what stands before them
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "×": r"$\times$", "±": r"$\pm$", "≈": r"$\approx$"}
    | {"†": r"$\dagger$", "–": "--", "µ": r"$\mu$"}
)


def checked(formats: Sequence[str]) -> list[str]:
    names = [name.strip() for given in formats for name in str(given).split(",")]
    for name in names:
        if name not in (*FORMATS, "all"):
            raise unknown("format for --export:", name, (*FORMATS, "all"))
    return list(FORMATS) if "all" in names else names


def write(files: WrittenFiles, results: Results, outline: Section, formats: Sequence[str]) -> None:
    if not formats:
        return
    styles = styles_in(results.plan)
    taken: set[str] = set()

    def path_for(words: str, suffix: str) -> str:
        stem = safe_name(words.lower().replace(" ", "-"))
        names = (f"{stem}{f'-{number}' * (number > 1)}.{suffix}" for number in range(1, len(taken) + 2))
        taken.add(name := next(name for name in names if name not in taken))
        return f"{FOLDER}/{name}"

    for subject, part in outline.parts():
        words = f"{subject[:50]} {part.title}".strip()
        if isinstance(part, Figure):
            if "svg" in formats:
                files.write(path_for(words, "svg"), svg.draw(part, styles))
            continue
        if "csv" in formats:
            csv_files.write_frame(files, path_for(words, "csv"), as_frame(part))
        if "markdown" in formats:
            files.write(path_for(words, "md"), as_markdown(part))
        if "latex" in formats:
            files.write(path_for(words, "tex"), as_latex(part))
    for contest in results.own_contests if "predictions" in formats else ():
        for name in (entrant.name for entrant in contest.entrants if entrant.succeeded):
            frame = results.predictions(name, contest.dataset.name)
            csv_files.write_frame(files, path_for(f"predictions {contest.dataset.name[:30]} {name}", "csv"), frame)


def as_frame(grid: ReportTable) -> pd.DataFrame:
    """Numbers in full, in seconds, bytes or MiB, and an interval's ends in columns of their own."""
    columns = []
    for title, cells, is_numeric in zip(grid.columns, grid.cells_by_column, grid.holds_numbers, strict=True):
        columns.append(pd.Series([cell.value if is_numeric else cell.text for cell in cells], name=title))
        if any(cell.interval for cell in cells):
            for end in ("low", "high"):
                columns.append(pd.Series([getattr(cell.interval, end, None) for cell in cells], name=f"{title} {end}"))
        elif any(cell.detail for cell in cells):
            columns.append(pd.Series([cell.detail for cell in cells], name=f"{title} remark"))
    if any(cell.machine for row in grid.rows for cell in row):
        letters = [" ".join(dict.fromkeys(cell.machine for cell in row if cell.machine)) for row in grid.rows]
        columns.append(pd.Series(letters, name="Machine"))
    return pd.concat([column.convert_dtypes() for column in columns], axis=1)


def escaped_for_markdown(words: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!#:@]", r"\\\g<0>", printable(words))


def as_markdown(grid: ReportTable) -> str:
    header = [escaped_for_markdown(title) for title in grid.columns]
    rule = ["--:" if is_numeric else ":--" for is_numeric in grid.holds_numbers]
    rows = [[escaped_for_markdown(cell.in_one_line) for cell in row] for row in grid.rows]
    table = "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
    return f"{table}\n{escaped_for_markdown(grid.note)}\n" if grid.note else table


def as_latex(grid: ReportTable) -> str:
    """A tabular that needs no package. Intervals go below their values, and prose is wrapped."""

    def escaped(words: str) -> str:
        return printable(words).translate(_LATEX)

    def stacked(cell: Cell) -> str:
        if cell.interval and cell.detail:
            return rf"\shortstack[r]{{{escaped(cell.text)}\\{{\tiny {escaped(cell.detail)}}}}}"
        return escaped(cell.in_one_line)

    is_long = [any(len(cell.in_one_line) > _LONGEST_UNWRAPPED for cell in cells) for cells in grid.cells_by_column]
    wrapped = rf"p{{{0.7 / max(sum(is_long), 2):.2f}\linewidth}}"
    kinds = (
        "r" if numeric else wrapped if long else "l" for numeric, long in zip(grid.holds_numbers, is_long, strict=True)
    )
    header, *rows = (" & ".join(map(stacked, row)) + r" \\" for row in (map(Cell, grid.columns), *grid.rows))
    start = rf"{{\scriptsize\setlength{{\tabcolsep}}{{2pt}}\begin{{tabular}}{{{''.join(kinds)}}}"
    lines = [start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}}"]
    return "\n".join([f"% {printable(grid.title)}. {printable(grid.note)}".strip(), *lines, ""])
