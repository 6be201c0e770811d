"""The command that repeats a run."""

import shlex
from pathlib import Path

from harness.reports.python_calls import python_call
from harness.run_options import RunOptions
from harness.storage.records import Settings

_FLAGS = {"data": "-d", "estimators": "-e", "plugins": "--plugin"}


def command_of(suite: str | Path | None, given: RunOptions, settings: Settings) -> str:
    """With the seed and the thread count spelled out. A call that handed over Python values is shown as Python."""
    stated = {name: value for name, value in given.stated().items() if name not in ("out", "fresh")}
    options = {name: stated[name] for name in (*_FLAGS, *RunOptions.model_fields) if name in stated}
    options |= {"seed": settings.seed, "threads": settings.threads}
    flags = [
        (name, item) for name, value in options.items() for item in (value if isinstance(value, list) else [value])
    ]
    if not all(isinstance(item, str | Path | int | float) for _, item in flags):
        return python_call("harness.run", [str(suite)] if suite else [], options)
    words = (word for name, item in flags for word in _words(_FLAGS.get(name, "--" + name.replace("_", "-")), item))
    return shlex.join(["python", "-m", "harness", "run", *([str(suite)] if suite else []), *words])


def _words(flag: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [flag] * value
    return [f"{flag}={value}"] if str(value).startswith("-") and flag.startswith("--") else [flag, str(value)]
