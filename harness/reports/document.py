"""The parts of a report. The page, the terminal and the exports each draw them in their own way."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from harness.statistics.means import Interval

from .formatting import MISSING

type Tone = Literal["", "lead", "quiet", "notice", "bad"]
type SeriesMode = Literal["marks", "line", "marked line", "dots", "bars", "dashes", "rule"]


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = ""


@dataclass(frozen=True)
class CodeBlock:
    text: str


@dataclass(frozen=True)
class FileLink:
    text: str
    path: str  # It is relative to the page's folder.


@dataclass(frozen=True)
class Cell:
    text: str
    value: float = math.nan  # The cell is sorted by this number, which also stands for it in CSV.
    detail: str = ""  # The page sets this in small type.
    interval: Interval | None = None
    estimator: str | None = None  # This estimator's coloured mark goes before the text.
    shade: float = 0.0  # The background's strength runs from 0 to 1.
    machine: str = ""  # This is the machine's letter, which the text has too.
    is_contended: bool = False

    @property
    def suits_numeric_column(self) -> bool:
        return self.text == MISSING or self.is_contended or not math.isnan(self.value)

    @property
    def in_one_line(self) -> str:
        if not self.detail:
            return self.text
        if self.detail.startswith("±"):
            return f"{self.text} {self.detail}"
        return f"{self.text} ({self.detail})"


@dataclass(frozen=True)
class ReportTable:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    kind: Literal["leaderboard", "figures", "matrix", "prose"] = "figures"
    highlighted: int = 0  # This many rows at the top stand out.

    def only(self, columns: Sequence[str]) -> ReportTable:
        kept = [index for index, name in enumerate(self.columns) if name in columns]
        rows = [[row[index] for index in kept] for row in self.rows]
        return replace(self, columns=[self.columns[index] for index in kept], rows=rows)

    @property
    def holds_numbers(self) -> list[bool]:
        """Whether each column is numeric."""
        return [all(cell.suits_numeric_column for cell in cells) for cells in self.cells_by_column]

    @property
    def cells_by_column(self) -> list[list[Cell]]:
        return [[row[index] for row in self.rows] for index in range(len(self.columns))]


@dataclass(frozen=True)
class ChartAxis:
    title: str = ""
    log: bool = False
    labels: Sequence[str] = ()  # They name the positions 0, 1 and so on, from the top.
    ticks: Sequence[int] = ()
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Series:
    x: Sequence[float]
    y: Sequence[float]
    estimator: str | None = None  # A series without one is a grey guide line.
    mode: SeriesMode = "marks"
    x_ends: Sequence[tuple[float, float]] = ()  # These are the ends of each point's error bar.
    y_ends: Sequence[tuple[float, float]] = ()

    @staticmethod
    def of_interval(interval: Interval, row: int, estimator: str) -> Series:
        """Returns a point with a horizontal error bar, in one row of a labelled axis."""
        return Series([interval.value], [row], estimator, x_ends=[(interval.low, interval.high)])

    @staticmethod
    def vertical_guide(x: float, rows: int) -> Series:
        return Series([x, x], [-0.5, rows - 0.5], mode="dashes")


@dataclass(frozen=True)
class Figure:
    title: str
    x: ChartAxis
    y: ChartAxis
    series: Sequence[Series]
    note: str = ""

    @property
    def estimators(self) -> list[str]:
        return list(dict.fromkeys(series.estimator for series in self.series if series.estimator))


@dataclass(frozen=True)
class FigureRow:
    """Figures side by side, under one legend."""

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
    subject: str = ""  # It goes into the names of the files that the section's parts are exported to.

    def parts(self, outer_subject: str = "") -> Iterator[tuple[str, ReportTable | Figure]]:
        """Yields every table and figure, with the subjects of the sections around it."""
        subject = " ".join(filter(None, [outer_subject, self.subject]))
        for block in self.blocks:
            if isinstance(block, Section):
                yield from block.parts(subject)
            elif isinstance(block, ReportTable):
                yield subject, block
            elif isinstance(block, FigureRow):
                for figure in block.figures:
                    yield subject, figure


type Block = Paragraph | CodeBlock | FileLink | ReportTable | FigureRow | Section


def section(title: str, blocks: Sequence[Block], anchor: str = "", is_folded: bool = False) -> list[Block]:
    """Returns the section, or an empty list if there is nothing to put in it."""
    return [Section(title, blocks, anchor, is_folded)] if blocks else []


def side_by_side(figures: Sequence[Figure], has_legend: bool = True) -> list[Block]:
    """Returns a row of the figures that show some estimator, or an empty list if none does."""
    drawn = [figure for figure in figures if figure.estimators]
    return [FigureRow(drawn, has_legend)] if drawn else []
