"""What the claims' loose words are taken to mean, the same in every study."""

from typing import Any

# These are bounds on a ratio.
LOWER = {"at_most": 1.0}
HIGHER = {"at_least": 1.0}
NO_WORSE = {"at_most": 1.01}  # This one is for a ratio of losses.


def about_score(score: float) -> dict[str, float]:
    return {"at_least": round(score - 0.02, 9), "at_most": round(score + 0.02, 9)}


def about_ratio(ratio: float) -> dict[str, float]:
    return {"at_least": ratio / 1.5, "at_most": ratio * 1.5}


def specs(name: str, *settings: str, shared: str = "") -> list[Any]:
    """Return the SPEC of an estimator under each of the settings."""
    return [f"{name}[{','.join(filter(None, [shared, setting]))}]" for setting in settings]
