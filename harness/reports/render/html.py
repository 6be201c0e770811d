"""`report.html`: one file that needs no network."""

import math
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from harness.reports import formatting
from harness.reports.document import Figure, Section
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


def write(files: WrittenFiles, outline: Section, headline: str, styles: dict[str, Style]) -> None:
    figures = [part for _, part in outline.parts() if isinstance(part, Figure)]
    page = _TEMPLATES.get_template(REPORT).render(
        outline=outline,
        headline=headline,
        styles=styles,
        figures={
            "grey": GREY,
            "styles": [vars(style) for style in styles.values()],
            "list": [_plain(one, styles) for one in figures],
        },
        numbers={id(figure): number for number, figure in enumerate(figures)},
        identity=id,
        kind=lambda block: type(block).__name__,
        plotly=get_plotlyjs(),
    )
    files.write(REPORT, page)


def _plain(figure: Figure, styles: dict[str, Style]) -> dict[str, Any]:
    axes = {
        name: {**vars(axis), "labels": list(map(formatting.shortened, axis.labels))}
        for name, axis in (("x", figure.x), ("y", figure.y))
    }
    series = [
        {
            **{name: _rounded(getattr(one, name)) for name in ("x", "y", "x_ends", "y_ends")},
            "mode": one.mode,
            "name": formatting.printable(one.estimator or ""),
            "style": styles[one.estimator].number if one.estimator else None,
        }
        for one in figure.series
    ]
    return {**axes, "series": series}


def _rounded(values: Any) -> list[Any]:
    """JSON has no NaN."""
    return [
        _rounded(value) if isinstance(value, tuple) else float(f"{value:.9g}") if math.isfinite(value) else None
        for value in values
    ]
