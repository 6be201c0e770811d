"""A figure as an SVG file. Plotly would need a browser for that."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness.reports.document import ChartAxis, Figure, Series
from harness.reports.formatting import printable, shortened

from .styles import GREY, Style

_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False, "font.size": 9}


def draw(figure: Figure, styles: Mapping[str, Style]) -> str:
    import matplotlib
    import matplotlib.figure

    # The reader's fonts draw the text, so it does not matter if Matplotlib's fonts lack a glyph.
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings(action="ignore", category=UserWarning):
        rows = len(figure.y.labels)
        height = 1.2 + 0.25 * rows if rows else 3.8
        canvas = matplotlib.figure.Figure((6, height))
        axes = canvas.subplots()
        handle_by_estimator = {}
        for series in figure.series:
            handle_by_estimator[series.estimator] = _plot(axes, series, styles)
        axes.set_title(printable(figure.title), loc="left")
        _set_up_axis(axes, "x", figure.x)
        _set_up_axis(axes, "y", figure.y)
        # A figure whose rows name the estimators needs no legend.
        if any(name not in figure.y.labels for name in figure.estimators):
            handles = [handle_by_estimator[name] for name in figure.estimators]
            labels = [shortened(name, 60) for name in figure.estimators]
            axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        file = io.StringIO()
        canvas.savefig(file, format="svg", bbox_inches="tight", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def _plot(axes: Any, series: Series, styles: Mapping[str, Style]) -> Any:
    """Draws the series, and returns its handle for the legend."""
    colour = styles[series.estimator].colour if series.estimator else GREY
    marker = styles[series.estimator].marker if series.estimator else ""
    if series.mode == "bars":
        return axes.barh(series.y, series.x, 0.6, color=colour, alpha=0.6)
    options_by_mode: dict[str, Any] = {
        "marks": {"marker": marker, "linestyle": ""},
        "dots": {"marker": ".", "linestyle": "", "markersize": 4, "alpha": 0.6},
        "line": {},
        "marked line": {"marker": marker, "markersize": 4},
        "dashes": {"linestyle": ":", "linewidth": 1},
        "rule": {"linewidth": 3, "color": "black"},
    }
    options = {"color": colour, "elinewidth": 1} | options_by_mode[series.mode]
    x_errors = _error_bar_lengths(series.x, series.x_ends)
    y_errors = _error_bar_lengths(series.y, series.y_ends)
    return axes.errorbar(series.x, series.y, xerr=x_errors, yerr=y_errors, **options).lines[0]


def _error_bar_lengths(values: Sequence[float], ends: Sequence[tuple[float, float]]) -> Any:
    return np.abs(np.transpose(ends) - values) if ends else None


def _set_up_axis(axes: Any, name: str, wanted: ChartAxis) -> None:
    from matplotlib import ticker

    axis = getattr(axes, f"{name}axis")
    axes.set(**{f"{name}label": printable(wanted.title), f"{name}scale": "log" if wanted.log else "linear"})
    if wanted.log:
        # Matplotlib would label a logarithmic axis with formulas, which are switched off here.
        low, high = axis.get_view_interval()
        axis.set_major_locator(ticker.LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("" if high > 4 * low else "{x:g}")
    if wanted.ticks:
        axis.set_ticks(wanted.ticks, [f"{tick:,}" for tick in wanted.ticks])
        axis.set_minor_formatter("")
    if wanted.labels:
        axis.set_ticks(range(len(wanted.labels)), [shortened(label) for label in wanted.labels])
        top, bottom = wanted.limits or (-0.6, len(wanted.labels) - 0.4)
        axes.set_ylim(bottom, top)
    elif wanted.limits:
        axes.set(**{f"{name}lim": wanted.limits})
    axis.grid(True, color="#dddddd")
    axes.set_axisbelow(True)
