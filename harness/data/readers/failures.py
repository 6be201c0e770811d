"""This module turns what a library raises about a damaged file into a message for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow

from harness.core.errors import UsageError, describe

_UNREADABLE = (OSError, ValueError, EOFError, RuntimeError, ImportError, pyarrow.ArrowException)


@contextmanager
def as_usage_errors() -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except UnicodeError as error:
        raise UsageError(
            f"it is not all in one encoding ({error}). Name it with --encoding, or save it as UTF-8."
        ) from error
    except _UNREADABLE as error:
        raise UsageError(f"it can't be read. {describe(error)}") from error
