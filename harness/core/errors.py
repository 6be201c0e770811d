"""Mistakes that the user can mend, and the wording shared by their messages."""

import difflib
from collections.abc import Iterable, Sequence

_MAX_NAMES_SHOWN = 20


class UsageError(ValueError):
    """A mistake in the call or the input. The command line prints the message and exits with status 2."""


class OpenQuestions(UsageError):
    """Everything that the user must settle about one file, so that one more try is enough."""

    def __init__(self, questions: Sequence[str], subject: str = "") -> None:
        super().__init__(questions, subject)
        self.questions = list(questions)
        self.subject = subject

    def __str__(self) -> str:
        lead = f"{self.subject}: " if self.subject else ""
        if len(self.questions) == 1:
            return lead + self.questions[0]
        # A name in a question may hold a line break, and only the list's own should start a line.
        lines = [f"{number}. {' '.join(text.splitlines())}" for number, text in enumerate(self.questions, 1)]
        return "\n".join([f"{lead}{len(lines)} questions are open.", *lines])


class UnknownParameter(UsageError):
    """An estimator was given a parameter that it does not have."""


def unknown(kind: str, name: object, known: Iterable[object]) -> UsageError:
    """Returns the error for a name that is not among the known ones, with the nearest of them as a hint."""
    names = {str(candidate).lower(): str(candidate) for candidate in known}
    if nearest := difflib.get_close_matches(str(name).lower(), names, n=1):
        hint = f"Did you mean {names[nearest[0]]!r}?"
    else:
        shown = list(names.values())[:_MAX_NAMES_SHOWN]
        ending = ", ..." if len(names) > len(shown) else "."
        hint = f"Known: {', '.join(shown) or 'none'}{ending}"
    return UsageError(f"Unknown {kind} {name!r}. {hint}")


def describe(error: BaseException) -> str:
    """Returns an exception's type and message in one line."""
    if isinstance(error, ModuleNotFoundError) and error.name:
        return f"ModuleNotFoundError: {error}. Install the package that provides it, or mend the import"
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__
