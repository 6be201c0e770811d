"""The command that repeats a run, and the Python that refits one of its estimators."""

import shlex
from pathlib import Path
from typing import Any

from .analysis.contests import Entrant
from .calls import Call
from .records import DatasetRecord, Settings
from .requests import label_without_env, parse_as_search

_FLAGS = {"data": "-d", "estimators": "-e", "plugins": "--plugin"}
_LINE_LENGTH = 88


def command_of(suite: str | Path | None, given: Call, settings: Settings) -> str:
    """With the seed and the thread count spelled out. A call that handed over Python values is shown as Python."""
    stated = {name: value for name, value in given.stated().items() if name not in ("out", "fresh")}
    options = {name: stated[name] for name in (*_FLAGS, *Call.model_fields) if name in stated}
    options |= {"seed": settings.seed, "threads": settings.threads}
    flags = [
        (name, item) for name, value in options.items() for item in (value if isinstance(value, list) else [value])
    ]
    if not all(isinstance(item, str | Path | int | float) for _, item in flags):
        return _call("harness.run", [str(suite)] if suite else [], options)
    words = (word for name, item in flags for word in _words(_FLAGS.get(name, "--" + name.replace("_", "-")), item))
    return shlex.join(["python", "-m", "harness", "run", *([str(suite)] if suite else []), *words])


def refit_code(dataset: DatasetRecord, entrant: Entrant) -> str:
    settings, spec = entrant.origin.settings, entrant.estimator.spec
    env_comment = []
    if spec and entrant.estimator.python:
        env_comment = [f"# Run this in an environment like env={parse_as_search(spec).env!r}."]
        spec = label_without_env(spec)
    options = {"data": dataset.source or ..., **dataset.options, "mode": settings.mode}
    extras = {
        "budget": settings.budget and (settings.budget.candidates or str(settings.budget)),
        "seed": settings.seed,
        "plugins": entrant.origin.plugin_files,
    }
    options |= {name: value for name, value in extras.items() if value}
    missing = ["your EstimatorSpec"] * (spec is None) + ["your data"] * (dataset.source is None)
    method = "predict" if dataset.task == "regression" else "predict_proba"
    return "\n".join(
        [
            "import harness",
            "",
            *([f"# Put {' and '.join(missing)} in place of the dots."] if missing else []),
            *env_comment,
            _call("model = harness.fit", [spec or ...], options),
            f"# model.{method}(rows) takes new rows with the same columns.",
        ]
    )


def _words(flag: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [flag] * value
    return [f"{flag}={value}"] if str(value).startswith("-") and flag.startswith("--") else [flag, str(value)]


def _call(function: str, arguments: list[Any], keywords: dict[str, Any]) -> str:
    parts = [*map(_literal, arguments), *(f"{name}={_literal(value)}" for name, value in keywords.items())]
    line = f"{function}({', '.join(parts)})"
    return line if len(line) <= _LINE_LENGTH else "\n".join([f"{function}(", *(f"    {part}," for part in parts), ")"])


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return (
        repr(str(value) if isinstance(value, Path) else value) if isinstance(value, str | Path | int | float) else "..."
    )
