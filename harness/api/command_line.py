"""The command that repeats a run."""

import shlex
from pathlib import Path

from harness.reports.python_calls import python_call
from harness.run_options import RunOptions
from harness.storage.records import Settings

_FLAGS = {"data": "-d", "estimators": "-e", "plugins": "--plugin"}


def command_of(suite: str | Path | None, given: RunOptions, settings: Settings) -> str:
    """It spells out the seed and the thread count. A call that handed over Python values is shown as Python."""
    stated = {name: value for name, value in given.stated().items() if name not in ("out", "fresh")}
    options = {name: stated[name] for name in (*_FLAGS, *RunOptions.model_fields) if name in stated}
    options |= {"seed": settings.seed, "threads": settings.threads}
    arguments = [str(suite)] if suite else []
    words = ["python", "-m", "harness", "run", *arguments]
    for name, value in options.items():
        flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str | Path | int | float) for item in items):
            return python_call("harness.run", arguments, options)
        for item in items:
            words += _words(flag, item)
    return shlex.join(words)


def _words(flag: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [flag] if value else []
    if str(value).startswith("-") and flag.startswith("--"):  # On its own, the value would look like a flag.
        return [f"{flag}={value}"]
    return [flag, str(value)]
