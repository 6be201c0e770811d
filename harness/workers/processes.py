"""Making sure that no process outlives its use. Other systems than Linux get the process group alone."""

import contextlib
import ctypes
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import psutil

_SET_PARENT_DEATH_SIGNAL = 1
_SET_CHILD_SUBREAPER = 36
_PRCTL = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: 0


def die_with_parent(enabled: bool = True) -> None:
    _PRCTL(_SET_PARENT_DEATH_SIGNAL, ctypes.c_ulong(signal.SIGKILL if enabled else 0))


def adopt_orphans() -> None:
    """A descendant that detaches itself then still counts among this process's own."""
    _PRCTL(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def volunteer_for_oom_killer() -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_bytes(b"1000")


def allowed_processors() -> list[int]:
    """Returns the processors that this thread may run on, or none if the system does not say."""
    return sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else []


def confine(pid: int, cores: Sequence[int]) -> None:
    """Sets a process's affinity, which its later threads and children inherit. Pid 0 is the calling thread."""
    if cores:
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(pid, cores)


def children() -> list[psutil.Process]:
    try:
        if sys.platform == "linux":
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:  # It has no child, which spares a search of some milliseconds.
        return []
    return list(psutil.Process().children(recursive=True))


def kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def kill_descendants() -> None:
    with contextlib.suppress(ChildProcessError):  # `waitpid` raises it once no child is left.
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for process in psutil.Process().children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        process.kill()
                os.waitpid(-1, 0)


def describe_exit(code: int) -> str:
    """`code` is negative for a signal."""
    if code >= 0:
        return f"exited with status {code}"
    hint = ", perhaps by the system for want of memory" if -code == signal.SIGKILL else ""
    names = {member.value: member.name for member in signal.Signals}
    return f"was killed by {names.get(-code, -code)} ({signal.strsignal(-code)}){hint}"
