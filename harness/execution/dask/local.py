"""Starting a Dask cluster on this machine."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from harness.core.errors import UsageError
from harness.plugin_api import plugin_files
from harness.workers.launching import Interpreter

from .connections import quiet_log, require_dask

_LOOPBACK = "127.0.0.1"
_START_SECONDS = 120
_STOP_SECONDS = 5


@contextlib.contextmanager
def local_cluster(workers: int, threads: int = 1, *, restarts: bool = False) -> Iterator[Any]:
    """Yields the Dask client of a new cluster on loopback. Unlike LocalCluster's, its workers never import `__main__`.

    With `restarts`, a worker that dies is replaced.
    """
    require_dask()
    import distributed

    with contextlib.ExitStack() as stack:
        stack.enter_context(quiet_log())
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        log = stack.enter_context(tempfile.TemporaryFile())
        started: list[subprocess.Popen[bytes]] = []
        stack.callback(_stop, started)
        cluster = distributed.LocalCluster(
            n_workers=0,
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=False,
        )
        client = stack.enter_context(distributed.Client(stack.enter_context(cluster), set_as_default=False))
        command = _worker_command(cluster.scheduler_address, threads, folder, restarts)
        variables = Interpreter().variables(threads)
        del variables["LOKY_MAX_CPU_COUNT"]  # A worker must see all the cores of its machine.
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        for _ in range(workers):  # Each gets a new session, since this process alone handles Ctrl-C.
            started.append(subprocess.Popen(command, env=variables, start_new_session=True, **streams))
        deadline = time.monotonic() + _START_SECONDS
        while len(client.nthreads()) < workers:
            if time.monotonic() > deadline or any(process.poll() is not None for process in started):
                log.seek(0)
                raise UsageError(f"A Dask worker did not start:\n{log.read().decode(errors='replace')[-2000:]}")
            time.sleep(0.05)
        # A plugin file may define parts of an estimator that the workers will have to unpickle.
        client.run(plugin_files.load_all, plugin_files.loaded(), on_error="ignore")
        yield client


def _stop(workers: list[subprocess.Popen[bytes]]) -> None:
    """Waits for the workers, which their closed scheduler has told to exit, and kills those that don't."""
    from harness.workers.processes import kill_group  # `--help` should not wait for psutil.

    for worker in workers:
        with contextlib.suppress(subprocess.TimeoutExpired):
            worker.wait(_STOP_SECONDS)
        kill_group(worker.pid)
        worker.wait()


def _worker_command(scheduler: str, threads: int, folder: str, restarts: bool) -> list[str]:
    options = [
        f"--nthreads={threads}",
        f"--host={_LOOPBACK}",
        "--no-dashboard",
        f"--dashboard-address={_LOOPBACK}:0",
        "--memory-limit=0",
        f"--local-directory={folder}",
        f"--death-timeout={_STOP_SECONDS}",
        "--nanny" if restarts else "--no-nanny",
    ]
    return [sys.executable, "-P", "-m", "dask", "worker", scheduler, *options]
