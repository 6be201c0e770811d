"""A table as GitHub-flavoured Markdown."""

import re

from harness.reports.document import ReportTable
from harness.reports.formatting import printable


def escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!#:@]", r"\\\g<0>", printable(text))


def as_markdown(table: ReportTable) -> str:
    header = [escaped(title) for title in table.columns]
    alignments = ["--:" if is_numeric else ":--" for is_numeric in table.holds_numbers]
    rows = [[escaped(cell.in_one_line) for cell in row] for row in table.rows]
    text = "".join(f"| {' | '.join(row)} |\n" for row in (header, alignments, *rows))
    if table.note:
        text += f"\n{escaped(table.note)}\n"
    return text
