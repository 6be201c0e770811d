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
_START_SECONDS, _STOP_SECONDS = 120, 5


@contextlib.contextmanager
def local_cluster(workers: int, threads: int = 1, *, restarts: bool = False) -> Iterator[Any]:
    """The Dask client of a new cluster on loopback. Unlike those of Dask's own, its workers never import `__main__`.

    With `restarts`, a worker that dies is replaced.
    """
    require_dask()
    import distributed

    with contextlib.ExitStack() as stack:
        stack.enter_context(quiet_log())
        folder, log = stack.enter_context(tempfile.TemporaryDirectory()), stack.enter_context(tempfile.TemporaryFile())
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
        command = [
            *(sys.executable, "-P", "-m", "dask", "worker", cluster.scheduler_address, f"--nthreads={threads}"),
            *(f"--host={_LOOPBACK}", "--no-dashboard", f"--dashboard-address={_LOOPBACK}:0", "--memory-limit=0"),
            *(
                f"--local-directory={folder}",
                f"--death-timeout={_STOP_SECONDS}",
                "--nanny" if restarts else "--no-nanny",
            ),
        ]
        variables = Interpreter().variables(threads)
        del variables["LOKY_MAX_CPU_COUNT"]  # a worker must see all the cores of its machine
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        for _ in range(workers):  # in sessions of their own, since Ctrl-C is this process's to handle
            started.append(subprocess.Popen(command, env=variables, start_new_session=True, **streams))
        deadline = time.monotonic() + _START_SECONDS
        while len(client.nthreads()) < workers:
            if time.monotonic() > deadline or any(process.poll() is not None for process in started):
                log.seek(0)
                raise UsageError(f"A Dask worker did not start:\n{log.read().decode(errors='replace')[-2000:]}")
            time.sleep(0.05)
        client.run(plugin_files.load_all, plugin_files.loaded(), on_error="ignore")  # they may hold a variant's parts
        yield client


def _stop(workers: list[subprocess.Popen[bytes]]) -> None:
    """Their scheduler has closed, and has told them to."""
    from harness.workers.processes import kill_group  # It imports psutil, which `--help` should not wait for.

    for worker in workers:
        with contextlib.suppress(subprocess.TimeoutExpired):
            worker.wait(_STOP_SECONDS)
        kill_group(worker.pid)
        worker.wait()
