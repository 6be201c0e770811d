"""Jobs in the main process, where a debugger can follow them. Nothing limits or isolates them."""

import bdb
import copy
import dataclasses
import gc
import math
import time
import traceback

from threadpoolctl import threadpool_limits

from harness.core.errors import describe
from harness.core.failures import Failure

from . import trial
from .messages import CodeLoaded, EstimatorCode, Job, ModelFactory, Success


class InProcess:
    def __init__(self) -> None:
        self._factories: dict[EstimatorCode, ModelFactory] = {}
        self._loads: dict[EstimatorCode, CodeLoaded | Failure] = {}

    def load(self, code: EstimatorCode) -> CodeLoaded | Failure:
        if code not in self._loads:
            start = time.perf_counter()
            try:
                self._factories[code] = code.load()
                self._loads[code] = CodeLoaded(time.perf_counter() - start, can_fork=True)
            except Exception as error:
                self._loads[code] = Failure("failed", f"{describe(error)} (while loading)", traceback.format_exc())
        return self._loads[code]

    def run(self, job: Job, seconds: float = math.inf) -> Success | Failure:
        """It skips the warm-up, so that a breakpoint is met once, with the real rows."""
        if isinstance(load := self.load(job.code), Failure):
            return load
        phases = [trial.Phase.LOADING]
        private_job = dataclasses.replace(job, inputs=copy.deepcopy(job.inputs), warms_up=False)
        gc.freeze()  # The collection before a fit would otherwise walk all that this process has imported.
        try:
            with threadpool_limits(job.threads):
                return trial.perform(private_job, self._factories[job.code], phases.append)
        except bdb.BdbQuit:
            raise KeyboardInterrupt from None
        except Exception as error:
            return trial.failure_of(error, phases[-1])
        finally:
            gc.unfreeze()
