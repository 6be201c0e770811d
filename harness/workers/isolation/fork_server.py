"""The fork server. It loads estimators' code once, so that each trial starts from a warm, clean process."""

import contextlib
import gc
import os
import sys
import time
import traceback
from multiprocessing.connection import Connection

import pandas  # noqa: F401  (Every child would otherwise import it to read its job.)
import psutil
import scipy.sparse  # noqa: F401

from harness.core.errors import describe
from harness.core.failures import Failure
from harness.workers import processes
from harness.workers.measuring.time_and_memory import release_free_memory
from harness.workers.messages import CodeLoaded, EstimatorCode, ModelFactory

from .child import Channels, JobProcess
from .mailbox import Mailbox


def main() -> None:
    descriptors = [int(argument) for argument in sys.argv[1:]]
    connection, jobs, outcomes = descriptors
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    channels = Channels(Connection(connection), Mailbox(jobs), Mailbox(outcomes))
    processes.adopt_orphans()
    with contextlib.suppress(EOFError, ConnectionError):  # The main process has finished, or died.
        _serve(channels, _load_codes(channels.main))
    processes.kill_descendants()
    os._exit(0)


def _load_codes(main: Connection) -> dict[EstimatorCode, ModelFactory]:
    # While it loads, this process can't watch the connection. Later it must survive to clean up.
    processes.die_with_parent()
    loaded = {}
    while code := main.recv():
        threads = _threads_that_a_fork_would_lose()
        start = time.perf_counter()
        try:
            loaded[code] = code.load()
        except BaseException as error:
            main.send(Failure("failed", f"{describe(error)} (while loading)", traceback.format_exc()))
            continue
        seconds = time.perf_counter() - start
        main.send(CodeLoaded(seconds, can_fork=_threads_that_a_fork_would_lose() <= threads))
    processes.die_with_parent(False)
    return loaded


def _threads_that_a_fork_would_lose() -> int:
    """A child would wait for ever on such threads. BLAS stops its own at a fork, so fork once to leave it out."""
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    return int(psutil.Process().num_threads())


def _serve(channels: Channels, loaded: dict[EstimatorCode, ModelFactory]) -> None:
    release_free_memory()
    gc.freeze()  # Otherwise each child's collector would walk, and so copy, all that was imported.
    while True:
        child = JobProcess(channels, loaded)
        try:
            channels.main.send(child.run(channels.main.recv()))
        finally:
            child.end()
