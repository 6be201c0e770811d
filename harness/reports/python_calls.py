"""Writing a call of a Python function, for a user to copy."""

from pathlib import Path
from typing import Any

_LINE_LENGTH = 88


def python_call(function: str, arguments: list[Any], keywords: dict[str, Any]) -> str:
    parts = [_literal(argument) for argument in arguments]
    parts += [f"{name}={_literal(value)}" for name, value in keywords.items()]
    one_line = f"{function}({', '.join(parts)})"
    if len(one_line) <= _LINE_LENGTH:
        return one_line
    indented = [f"    {part}," for part in parts]
    return "\n".join([f"{function}(", *indented, ")"])


def _literal(value: Any) -> str:
    """A value that has no literal becomes dots, for the user to fill in."""
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, Path):
        return repr(str(value))
    if isinstance(value, str | int | float):
        return repr(value)
    return "..."
