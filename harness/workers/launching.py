"""How the Python processes that the harness starts are set up."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
# By default OpenMP's threads spin while they wait. Without a core for each, that makes a fit 100 times as slow.
FOR_SHARED_CORES = {"OMP_WAIT_POLICY": "passive"}


@dataclass(frozen=True)
class Interpreter:
    """A Python to start. By default it is the one that runs this process, and imports what this process would."""

    executable: Path | None = None
    first_path: Path | None = None  # It imports from this folder before its own packages.
    last_paths: tuple[Path, ...] = ()  # It imports from these folders whatever it lacks.

    def command(self, program: str) -> list[str]:
        if self.last_paths:
            program = f"import sys; sys.path += {list(map(str, self.last_paths))!r}\n{program}"
        return [str(self.executable or sys.executable), "-u", "-P", "-c", program]

    def variables(self, threads: int) -> dict[str, str]:
        """Returns the environment variables, with which every library sizes its thread pool alike."""
        paths = [self.first_path] if self.first_path else sys.path
        python_path = os.pathsep.join(str(entry) or "." for entry in paths)
        return os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads)) | {"PYTHONPATH": python_path}
