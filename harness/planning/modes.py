"""The question that each mode answers, and the settings that it hands to each family of estimators."""

from typing import Any

from harness.plugin_api.specs import Mode
from harness.plugin_api.vocabulary import Parameters

QUESTIONS: dict[Mode, str] = {
    "matched": "Which implementation does the same work best?",
    "converged": "Which should I use on my data?",
    "defaults": "What do I get out of the box?",
    "tuned": "How good can each get?",
}

_FULL_TREES = {"max_depth": None, "max_leaves": None, "min_samples_leaf": 1, "max_bins": None}
_SETTINGS: dict[tuple[Mode, str | None], Parameters] = {
    ("matched", "booster"): {
        "n_estimators": 100,
        "learning_rate": 0.1,
        "max_depth": 6,
        "max_bins": 255,
        "reg_lambda": 1.0,
        "reg_alpha": 0.0,
        "min_child_weight": 1e-3,  # HistGradientBoosting allows no less.
        "min_samples_leaf": 1,
        "min_split_gain": 0.0,
        "subsample": 1.0,
        "colsample": 1.0,
    },
    ("matched", "tree"): _FULL_TREES,
    ("matched", "forest"): {"n_estimators": 100, **_FULL_TREES},
    ("matched", "adaboost"): {"n_estimators": 100, "learning_rate": 1.0, "max_depth": 3},
    ("matched", "embedding"): {"n_estimators": 100, "max_depth": 5},
    ("converged", "booster"): {"n_estimators": 2000, "learning_rate": 0.05, "early_stopping_rounds": 50},
}

_MAX_LEAVES = 2**17  # LightGBM allows no more.


def settings_of(mode: Mode, family: str | None, depth: Any = ...) -> dict[str, Any]:
    """`depth` is the user's own `max_depth`, if any: in `matched` mode a booster's leaves follow it."""
    if mode == "tuned":  # A search starts from the settings of the converged mode.
        mode = "converged"
    settings = dict(_SETTINGS.get((mode, family), {}))
    if family == "booster" and "max_depth" in settings:
        if depth is ...:
            depth = settings["max_depth"]
        limited = isinstance(depth, int) and 0 < depth < _MAX_LEAVES.bit_length()
        settings["max_leaves"] = 2**depth if limited else None
    return settings
