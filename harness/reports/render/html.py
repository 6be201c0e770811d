"""`report.html`: one file that needs no network."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from harness.reports import formatting
from harness.reports.document import ChartAxis, Figure, Section, Series
from harness.storage.store import REPORT
from harness.storage.written_files import WrittenFiles

from .styles import GREY, Style

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("harness.reports.render"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write(files: WrittenFiles, outline: Section, headline: str, styles: Mapping[str, Style]) -> None:
    figures = [part for _, part in outline.parts() if isinstance(part, Figure)]
    number_by_id = {id(figure): number for number, figure in enumerate(figures)}
    page = _TEMPLATES.get_template(REPORT).render(
        outline=outline,
        headline=headline,
        styles=styles,
        figures={
            "grey": GREY,
            "styles": [vars(style) for style in styles.values()],
            "list": [_figure_as_json(figure, styles) for figure in figures],
        },
        number_of=lambda figure: number_by_id[id(figure)],
        class_of=lambda block: type(block).__name__,
        plotly=get_plotlyjs(),
    )
    files.write(REPORT, page)


def _figure_as_json(figure: Figure, styles: Mapping[str, Style]) -> dict[str, Any]:
    """Returns the figure in the form that `charts.js` draws."""
    return {
        "x": _axis_as_json(figure.x),
        "y": _axis_as_json(figure.y),
        "series": [_series_as_json(series, styles) for series in figure.series],
    }


def _axis_as_json(axis: ChartAxis) -> dict[str, Any]:
    return vars(axis) | {"labels": [formatting.shortened(label) for label in axis.labels]}


def _series_as_json(series: Series, styles: Mapping[str, Style]) -> dict[str, Any]:
    return {
        "x": _rounded(series.x),
        "y": _rounded(series.y),
        "x_ends": [_rounded(ends) for ends in series.x_ends],
        "y_ends": [_rounded(ends) for ends in series.y_ends],
        "mode": series.mode,
        "name": formatting.printable(series.estimator or ""),
        "style": styles[series.estimator].number if series.estimator else None,
    }


def _rounded(values: Sequence[float]) -> list[float | None]:
    """JSON has neither NaN nor infinity, so those become null."""
    return [float(f"{value:.9g}") if math.isfinite(value) else None for value in values]
