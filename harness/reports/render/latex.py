"""A table as a LaTeX tabular that needs no package."""

from collections.abc import Iterable

from harness.reports.document import Cell, ReportTable
from harness.reports.formatting import printable

_LONGEST_UNWRAPPED = 30
_SHARE_OF_THE_LINE_FOR_PROSE = 0.7
_ESCAPES = str.maketrans(
    {
        **{char: f"\\{char}" for char in "#$%&_{}"},
        # Without braces, these would form a ligature or an argument with what stands before them.
        **{char: f"{{{char}}}" for char in "[]*-`'\""},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "×": r"$\times$",
        "±": r"$\pm$",
        "≈": r"$\approx$",
        "†": r"$\dagger$",
        "–": "--",
        "µ": r"$\mu$",
    }
)


def as_latex(table: ReportTable) -> str:
    lines = [
        f"% {printable(table.title)}. {printable(table.note)}".strip(),
        r"{\scriptsize\setlength{\tabcolsep}{2pt}\begin{tabular}{" + _column_types(table) + "}",
        r"\hline",
        _row(Cell(title) for title in table.columns),
        r"\hline",
        *(_row(row) for row in table.rows),
        r"\hline",
        r"\end{tabular}}",
    ]
    return "\n".join(lines) + "\n"


def _column_types(table: ReportTable) -> str:
    """Numbers are set to the right and short texts to the left. Long texts are wrapped."""
    is_long = [any(len(cell.in_one_line) > _LONGEST_UNWRAPPED for cell in cells) for cells in table.cells_by_column]
    wrapped_width = _SHARE_OF_THE_LINE_FOR_PROSE / max(sum(is_long), 2)
    types = ""
    for is_numeric, is_wrapped in zip(table.holds_numbers, is_long, strict=True):
        if is_numeric:
            types += "r"
        elif is_wrapped:
            types += rf"p{{{wrapped_width:.2f}\linewidth}}"
        else:
            types += "l"
    return types


def _row(cells: Iterable[Cell]) -> str:
    return " & ".join(_cell(cell) for cell in cells) + r" \\"


def _cell(cell: Cell) -> str:
    """An interval goes below its value."""
    if cell.interval and cell.detail:
        return rf"\shortstack[r]{{{_escaped(cell.text)}\\{{\tiny {_escaped(cell.detail)}}}}}"
    return _escaped(cell.in_one_line)


def _escaped(text: str) -> str:
    return printable(text).translate(_ESCAPES)
