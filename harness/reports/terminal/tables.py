"""A table of the report, as the terminal shows it."""

from collections.abc import Container

from rich import box
from rich.table import Table

from harness.reports.document import ReportTable

from .screen import Screen, plain


def print_table(screen: Screen, title: str, table: ReportTable, detailed: Container[str] = ()) -> None:
    """Only the `detailed` columns show what the page has in small type."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, is_numeric in zip(table.columns, table.holds_numbers, strict=True):
        drawn.add_column(plain(name), justify="right" if is_numeric else "left", no_wrap=is_numeric, overflow="fold")
    for index, row in enumerate(table.rows):
        texts = [
            cell.in_one_line if name in detailed else cell.text for name, cell in zip(table.columns, row, strict=True)
        ]
        drawn.add_row(*map(plain, texts), style="bold" if index < table.highlighted else None)
    screen.say()
    screen.say(title, "bold")
    screen.console.print(drawn)
