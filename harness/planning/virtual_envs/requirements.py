"""Reading the value of `env=`: an interpreter, or requirements among which may be local checkouts."""

import contextlib
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from harness.core.errors import UsageError

_PYTHON = re.compile(r"python *==? *(\d[\d.]*)", re.IGNORECASE)


@dataclass(frozen=True)
class EnvironmentSpec:
    interpreter: Path | None = None  # Such an environment is the user's own, and nothing is installed into it.
    python: str | None = None  # By default it is the version that runs the harness.
    requirements: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()  # These are checkouts, wheels and requirements files.


def parse(value: object) -> EnvironmentSpec:
    """Raises FileNotFoundError for a path that does not exist."""
    words = _words(value)
    python = None
    requirements = []
    paths = []
    for word in words:
        if match := _PYTHON.fullmatch(word):
            python = match[1]
        elif not _is_path(word):
            requirements.append(word)
        elif interpreter := _interpreter_at(_absolute(word)):
            if len(words) > 1:
                raise UsageError(f"env={value!r} names an interpreter, so it takes nothing else.")
            return EnvironmentSpec(interpreter=interpreter)
        elif _absolute(word).exists():
            paths.append(_absolute(word))
        else:
            raise FileNotFoundError(f"{word} does not exist")
    return EnvironmentSpec(None, python, tuple(requirements), tuple(paths))


def relative_to(value: object, folder: Path) -> object:
    """The same value, with its paths counted from `folder`."""
    with contextlib.chdir(folder):
        words = _words(value)
        moved = [str(_absolute(word)) if _is_path(word) else word for word in words]
    return value if moved == words else shlex.join(moved)


def _words(value: object) -> list[str]:
    if isinstance(value, tuple) and value and all(isinstance(item, str) for item in value):
        return list(value)
    if not isinstance(value, str) or not value.strip():
        raise UsageError(f"env must name requirements, a checkout or an interpreter, not {value!r}.")
    if _is_requirement(value) or _absolute(value).exists():
        return [value]
    try:
        return shlex.split(value)
    except ValueError as error:
        raise UsageError(f"Can't read env={value!r}: {str(error).lower()}.") from None


def _is_requirement(text: str) -> bool:
    try:
        Requirement(text)
    except InvalidRequirement:
        return False
    return True


def _is_path(word: str) -> bool:
    """As with pip, a bare name is a package even if a folder has that name. A virtual environment is no package."""
    if _is_requirement(word):
        path = _absolute(word)
        is_file_name = word.endswith((".txt", ".whl")) and "://" not in word  # A missing file must not name a package.
        return is_file_name or path.is_file() or _interpreter_at(path) is not None
    return "://" not in word and (word.startswith((".", "~")) or os.sep in word or _absolute(word).exists())


def _absolute(word: str) -> Path:
    """Links stay unresolved, since a virtual environment's interpreter is a link to another."""
    return Path(os.path.abspath(Path(word).expanduser()))  # noqa: PTH100


def _interpreter_at(path: Path) -> Path | None:
    if (path / "bin/python").is_file():
        return path / "bin/python"
    is_program = path.is_file() and os.access(path, os.X_OK) and path.suffix not in (".txt", ".whl", ".gz", ".zip")
    return path if is_program else None
