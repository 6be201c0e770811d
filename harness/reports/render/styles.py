"""One colour and one mark for each estimator, throughout a report."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from harness.storage.records import RunRecord

# Okabe and Ito's colours come first. Each later colour is the farthest from those before it, under normal sight and the
# three kinds of colour blindness alike, among the colours that show on both a light and a dark page.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#99CC77", "#994433", "#7755DD", "#884477"),
    *("#EEBBAA", "#8899FF", "#BB2200", "#CCBBDD", "#998844", "#AA1199", "#77DD55", "#EE2266", "#227744", "#BB55CC"),
)
GREY = "#888888"
# Each mark is written three times: for Plotly, for Matplotlib, and as a CSS clip path.
_MARKS = (
    ("circle", "o", "circle(50%)"),
    ("square", "s", "inset(6%)"),
    ("diamond", "D", "polygon(50% 0, 100% 50%, 50% 100%, 0 50%)"),
    ("triangle-up", "^", "polygon(50% 0, 100% 100%, 0 100%)"),
    ("pentagon", "p", "polygon(50% 0, 100% 38%, 81% 100%, 19% 100%, 0 38%)"),
    ("triangle-down", "v", "polygon(0 0, 100% 0, 50% 100%)"),
    ("triangle-right", ">", "polygon(0 0, 100% 50%, 0 100%)"),
)


@dataclass(frozen=True)
class Style:
    number: int
    colour: str
    symbol: str  # This is Plotly's name for the mark.
    marker: str  # This is Matplotlib's.
    outline: str  # This is its CSS clip path.


def styles_of(names: Sequence[str], baselines: Container[str] = ()) -> dict[str, Style]:
    """Baselines are grey, and come last so that they use up none of the most distinct colours."""
    styles = {}
    for number, name in enumerate(sorted(names, key=lambda name: name in baselines)):
        colour = GREY if name in baselines else COLOURS[number % len(COLOURS)]
        styles[name] = Style(number, colour, *_MARKS[number % len(_MARKS)])
    return styles


def styles_in(plan: RunRecord) -> dict[str, Style]:
    names = [estimator.name for estimator in plan.estimators]
    baselines = {estimator.name for estimator in plan.estimators if estimator.is_baseline}
    return styles_of(names, baselines)
