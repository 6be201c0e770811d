"""Writing a call of a Python function, for a user to copy."""

from pathlib import Path
from typing import Any

_LINE_LENGTH = 88


def python_call(function: str, arguments: list[Any], keywords: dict[str, Any]) -> str:
    parts = [*map(_literal, arguments), *(f"{name}={_literal(value)}" for name, value in keywords.items())]
    line = f"{function}({', '.join(parts)})"
    return line if len(line) <= _LINE_LENGTH else "\n".join([f"{function}(", *(f"    {part}," for part in parts), ")"])


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return (
        repr(str(value) if isinstance(value, Path) else value) if isinstance(value, str | Path | int | float) else "..."
    )
