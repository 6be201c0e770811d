"""Reaching a Dask scheduler. Dask is imported only then, since it is an extra."""

import contextlib
import importlib.util
import logging
import warnings
from collections.abc import Iterator
from typing import Any

from harness.core.errors import UsageError, describe

LOCAL = "local"
_CONNECT_SECONDS = 5


def require_dask() -> None:
    if importlib.util.find_spec("distributed") is None:
        raise UsageError("A cluster needs Dask: install gbdt-harness with its extra [cluster].")


@contextlib.contextmanager
def connect(address: str) -> Iterator[Any]:
    require_dask()
    import distributed

    with quiet_log(), warnings.catch_warnings():
        # The harness checks the versions itself, and a mismatch is then an error.
        warnings.simplefilter("ignore", distributed.versions.VersionMismatchWarning)
        try:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(
                f"Can't reach a Dask scheduler at {address}. {describe(error)}. Give the address that "
                f"`dask scheduler` printed, such as tcp://host:8786, or `{LOCAL}`."
            ) from error
        with client:
            yield client


@contextlib.contextmanager
def quiet_log() -> Iterator[None]:
    """What goes wrong reaches the user as an error or as a failed trial."""
    handlers = logging.getLogger("distributed").handlers

    def is_critical(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.CRITICAL

    with contextlib.ExitStack() as stack:
        for handler in handlers:
            handler.addFilter(is_critical)
            stack.callback(handler.removeFilter, is_critical)
        yield
