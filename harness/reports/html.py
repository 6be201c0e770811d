"""`report.html`: one file that needs no network."""

import html
from typing import Any

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

from ..analysis import Results
from ..store import REPORT, write_whole
from ..wording import count
from . import leaderboard, text

# Okabe and Ito's colours for colour-blind readers, then three of Paul Tol's. Shapes separate them further.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999933", "#AA4499", "#44AA99")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "star", "triangle-down")
_LONG_LABEL = 24
_BASELINE_COLOUR = "#888888"


def write(results: Results) -> None:
    plan, boards = results.plan, leaderboard.boards(results)
    styles = {
        estimator.name: {
            "colour": _BASELINE_COLOUR if estimator.is_baseline else _COLOURS[index % len(_COLOURS)],
            "symbol": _SYMBOLS[index % len(_SYMBOLS)],
            "baseline": estimator.is_baseline,
        }
        for index, estimator in enumerate(plan.estimators)
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.reports"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template(REPORT).render(
        plan=plan,
        boards=boards,
        styles=styles,
        charts=[_chart(board, styles) for board in boards],
        headline=leaderboard.headline(plan),
        count=count,
        describe_columns=leaderboard.describe_columns,
        describe_dataset=leaderboard.describe_dataset,
        footnotes=leaderboard.footnotes(results),
        setbacks=leaderboard.setbacks(results),
        failed=int(results.summary["failed"].sum()),
        setups=_setups(results.results),
        libraries=plan.environment.libraries | {k: v for one in plan.estimators for k, v in one.libraries.items()},
        invocations=sorted(set(results.results["invocation"])),
        text=text,
        plotly=get_plotlyjs(),
    )
    write_whole(results.folder / REPORT, page)


def _chart(board: leaderboard.Board, styles: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A baseline is far off both scales, so it is drawn only when alone. Plotly reads tags in its labels."""
    ranked = board.summary[board.summary["rank"].notna()].fillna({"score_std": 0.0})
    is_baseline = ranked["estimator"].map(lambda name: styles[name]["baseline"]).astype(bool)
    points = [
        {
            **styles[line["estimator"]],
            "name": _broken(html.escape(line["estimator"], quote=False)),
            **{key: line[key] for key in ("score", "score_std", "fit_seconds", "peak_memory_mib")},
        }
        for line in (ranked if is_baseline.all() else ranked[~is_baseline]).to_dict("records")
    ]
    return {
        "metric": html.escape(f"{board.dataset.metric} ({board.direction})", quote=False),
        "points": points,
    }


def _broken(label: str) -> str:
    """A long list of parameters gets a line for each."""
    return label.replace("[", "<br>[").replace(",", ",<br>") if len(label) > _LONG_LABEL else label


def _setups(results: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """For each estimator, what it was built with and what was kept out of its timing."""
    return {
        str(name): {
            "parameters": [shown for shown in own["parameters"].unique() if shown != "{}"],
            "load": text.seconds(own["load_seconds"].max()),
            "warm_up": text.seconds(own["warm_up_seconds"].dropna().quantile()),
        }
        for name, own in results.groupby("estimator")
    }
