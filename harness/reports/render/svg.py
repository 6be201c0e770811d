"""A figure as an SVG file. Plotly would need a browser for that."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness.reports.document import Axis, Figure, Series
from harness.reports.formatting import printable, shortened

from .styles import GREY, Style

_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False, "font.size": 9}


def draw(figure: Figure, styles: Mapping[str, Style]) -> str:
    import matplotlib
    import matplotlib.figure

    # The reader's fonts draw the text, so a glyph that Matplotlib's own lack does not matter.
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings(action="ignore", category=UserWarning):
        rows = len(figure.y.labels)
        page = matplotlib.figure.Figure((6, 1.2 + 0.25 * rows if rows else 3.8))
        axes = page.subplots()
        handles = {series.estimator: _plot(axes, series, styles) for series in figure.series}
        axes.set_title(printable(figure.title), loc="left")
        _set_up(axes, "x", figure.x)
        _set_up(axes, "y", figure.y)
        if not set(names := figure.estimators) <= set(figure.y.labels):
            labels = [shortened(name, 60) for name in names]
            axes.legend(
                [handles[name] for name in names], labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False
            )
        page.savefig(file := io.StringIO(), format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def _plot(axes: Any, series: Series, styles: Mapping[str, Style]) -> Any:
    style = styles[series.estimator] if series.estimator else None
    colour, marker = (style.colour, style.marker) if style else (GREY, "")
    if series.mode == "bars":
        return axes.barh(series.y, series.x, 0.6, color=colour, alpha=0.6)
    looks: dict[str, Any] = {
        "marks": {"marker": marker, "linestyle": ""},
        "dots": {"marker": ".", "linestyle": "", "markersize": 4, "alpha": 0.6},
        "line": {},
        "marked line": {"marker": marker, "markersize": 4},
        "dashes": {"linestyle": ":", "linewidth": 1},
        "rule": {"linewidth": 3, "color": "black"},
    }
    bars = {"xerr": _reach(series.x, series.x_ends), "yerr": _reach(series.y, series.y_ends), "elinewidth": 1}
    return axes.errorbar(series.x, series.y, **{"color": colour, **bars, **looks[series.mode]}).lines[0]


def _reach(values: Sequence[float], ends: Sequence[tuple[float, float]]) -> Any:
    return np.abs(np.transpose(ends) - values) if ends else None


def _set_up(axes: Any, name: str, axis: Axis) -> None:
    from matplotlib import ticker

    own = getattr(axes, f"{name}axis")
    axes.set(**{f"{name}label": printable(axis.title), f"{name}scale": "log" if axis.log else "linear"})
    if axis.log:  # its own labels are formulas
        low, high = own.get_view_interval()
        own.set_major_locator(ticker.LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
        own.set_major_formatter("{x:g}")
        own.set_minor_formatter("" if high > 4 * low else "{x:g}")
    if axis.ticks:
        own.set_ticks(axis.ticks, [f"{tick:,}" for tick in axis.ticks])
        own.set_minor_formatter("")
    if axis.labels:
        own.set_ticks(range(len(axis.labels)), [shortened(label) for label in axis.labels])
        axes.set_ylim((axis.limits or (-0.6, len(axis.labels) - 0.4))[::-1])
    elif axis.limits:
        axes.set(**{f"{name}lim": axis.limits})
    own.grid(True, color="#dddddd")
    axes.set_axisbelow(True)
