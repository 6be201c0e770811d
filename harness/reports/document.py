"""The parts of a report. The page, the terminal and the exports each draw them in their own way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.statistics.means import Interval

Tone = Literal["", "lead", "quiet", "notice", "bad"]


@dataclass(frozen=True)
class Text:
    text: str
    tone: Tone = ""


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Link:
    text: str
    path: str  # from the page's own folder


@dataclass(frozen=True)
class Cell:
    text: str
    value: float = math.nan  # sorts it, and stands for it in CSV
    detail: str = ""  # in small type
    interval: Interval | None = None
    estimator: str | None = None  # whose mark goes before it
    shade: float = 0.0  # from 0 to 1
    machine: str = ""  # its letter, which the text has too
    is_contended: bool = False

    @property
    def suits_numeric_column(self) -> bool:
        return self.text == "–" or self.is_contended or not math.isnan(self.value)

    @property
    def in_one_line(self) -> str:
        return (
            f"{self.text} {self.detail if self.detail.startswith('±') else f'({self.detail})'}"
            if self.detail
            else self.text
        )


@dataclass(frozen=True)
class ReportTable:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    kind: Literal["leaderboard", "figures", "matrix", "prose"] = "figures"
    highlighted: int = 0  # this many rows at the top

    def only(self, columns: Sequence[str]) -> ReportTable:
        places = [at for at, name in enumerate(self.columns) if name in columns]
        rows = [[row[at] for at in places] for row in self.rows]
        return ReportTable(
            self.title, [self.columns[at] for at in places], rows, self.note, self.kind, self.highlighted
        )

    @property
    def holds_numbers(self) -> list[bool]:
        """For each column."""
        return [all(cell.suits_numeric_column for cell in cells) for cells in self.cells_by_column]

    @property
    def cells_by_column(self) -> list[list[Cell]]:
        return [[row[at] for row in self.rows] for at in range(len(self.columns))]


@dataclass(frozen=True)
class Axis:
    title: str = ""
    log: bool = False
    labels: Sequence[str] = ()  # for the positions 0, 1, ... from the top
    ticks: Sequence[int] = ()
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Series:
    x: Sequence[float]
    y: Sequence[float]
    estimator: str | None = None  # without one, it is a guide in grey
    mode: Literal["marks", "line", "marked line", "dots", "bars", "dashes", "rule"] = "marks"
    x_ends: Sequence[tuple[float, float]] = ()
    y_ends: Sequence[tuple[float, float]] = ()


@dataclass(frozen=True)
class Figure:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    note: str = ""

    @property
    def estimators(self) -> list[str]:
        return list(dict.fromkeys(series.estimator for series in self.series if series.estimator))


@dataclass(frozen=True)
class Figures:
    """Side by side, under one legend."""

    figures: Sequence[Figure]
    has_legend: bool = True

    @property
    def estimators(self) -> list[str]:
        return list(dict.fromkeys(name for figure in self.figures for name in figure.estimators))


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    anchor: str = ""
    is_folded: bool = False
    subject: str = ""  # goes into the names of the files that its parts are exported to

    def parts(self, subject: str = "") -> Iterator[tuple[str, ReportTable | Figure]]:
        subject = " ".join(filter(None, [subject, self.subject]))
        for block in self.blocks:
            if isinstance(block, Section):
                yield from block.parts(subject)
            elif isinstance(block, ReportTable | Figures):
                yield from ((subject, part) for part in (block.figures if isinstance(block, Figures) else [block]))


type Block = Text | Code | Link | ReportTable | Figures | Section


def section(title: str, blocks: Sequence[Block], anchor: str = "", is_folded: bool = False) -> list[Block]:
    """Nothing, if there is nothing to put in it."""
    return [Section(title, blocks, anchor, is_folded)] if blocks else []


def side_by_side(figures: Sequence[Figure], has_legend: bool = True) -> list[Block]:
    drawn = [figure for figure in figures if figure.estimators]
    return [Figures(drawn, has_legend)] if drawn else []
