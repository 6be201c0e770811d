"""Reading `name[key=value,...]`, in which a list of values stands for a grid."""

import ast
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .errors import UsageError

MAX_GRID = 1000
ENV = "env"  # This key chooses an estimator's environment, and is not passed to it.
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|.""", re.DOTALL)


@dataclass(frozen=True)
class ParsedSpec:
    name: str
    params: dict[str, Any]
    grid: dict[str, list[Any]] = field(default_factory=dict)  # It lists the values that a search may try.

    @property
    def label(self) -> str:
        """The text that parses back to this spec."""
        shown = {key: _show(value) for key, value in self.params.items()}
        for key, values in self.grid.items():
            shown[key] = f"[{','.join(map(_show, values))}]"
        if not shown:
            return self.name
        settings = ",".join(f"{key}={value}" for key, value in shown.items())
        return f"{self.name}[{settings}]"

    @property
    def env(self) -> object:
        return self.params.get(ENV)

    def without_env(self) -> ParsedSpec:
        params = {key: value for key, value in self.params.items() if key != ENV}
        return ParsedSpec(self.name, params, {key: values for key, values in self.grid.items() if key != ENV})

    def in_each_env(self) -> list[ParsedSpec]:
        """A search can't choose among environments, so each is an estimator of its own."""
        if ENV not in self.grid:
            return [self]
        grid = self.without_env().grid
        return [ParsedSpec(self.name, self.params | {ENV: env}, grid) for env in self.grid[ENV]]

    def grid_points(self) -> Iterator[ParsedSpec]:
        for point in itertools.product(*self.grid.values()):
            yield ParsedSpec(self.name, self.params | dict(zip(self.grid, point, strict=True)))


def parse(text: str) -> list[ParsedSpec]:
    """Returns one spec for each point of the grid."""
    return list(parse_as_search(text).grid_points())


def parse_as_search(text: str) -> ParsedSpec:
    """Returns one spec that keeps its grid."""
    name, bracket, inside = text.strip().partition("[")
    if bracket and not inside.endswith("]"):
        raise _malformed(text, "the closing ] is missing")
    choices: dict[str, list[Any]] = {}
    for item in _split(text, inside[:-1]):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key.isidentifier() and equals and value):
            raise _malformed(text, f"{item!r} is not key=value")
        if key in choices:
            raise _malformed(text, f"{key} is given twice")
        is_grid = value.startswith("[") and value.endswith("]")
        choices[key] = [_value(part) for part in _split(text, value[1:-1])] if is_grid else [_value(value)]
        if not choices[key]:
            raise _malformed(text, f"the list for {key} is empty")
    if (size := math.prod(map(len, choices.values()))) > MAX_GRID:
        raise UsageError(f"{text!r} is a grid of {size:,} points; the limit is {MAX_GRID:,}.")
    params = {key: values[0] for key, values in choices.items()}
    grid = {key: values for key, values in choices.items() if len(values) > 1}
    return ParsedSpec(name.strip(), params, grid)


def label_without_env(label: str) -> str:
    """A merged run may have added text to a label, which then stays as it is."""
    try:
        return parse_as_search(label).without_env().label
    except UsageError:
        return label


def _split(whole: str, text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    parts = [""]
    depth = 0
    for token in _TOKEN.findall(text):
        if token in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}"):
            depth -= 1
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise _malformed(whole, "its brackets do not pair up")
    return [part.strip() for part in parts if part.strip()]


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError:
        return text


def _show(value: Any) -> str:
    bare = isinstance(value, str) and value.isidentifier() and _value(value) == value
    return value if bare else repr(value)


def _malformed(text: str, cause: str) -> UsageError:
    return UsageError(f"Can't read {text!r}: {cause}. Write it like 'name[max_depth=8,learning_rate=0.05]'.")
