"""Jobs in the main process, where a debugger can follow them. Nothing limits or isolates them."""

import bdb
import copy
import dataclasses
import gc
import math
import time
import traceback
from collections.abc import Iterable

from threadpoolctl import threadpool_limits

from ..errors import describe
from . import trial
from .messages import Bundle, Failure, Job, Loaded, Maker, Success


class InProcess:
    def __init__(self, bundles: Iterable[Bundle]) -> None:
        self._bundles, self._makers = bundles, dict[Bundle, Maker]()
        self.loads: dict[Bundle, Loaded | Failure] = {}

    def start(self) -> None:
        for bundle in self._bundles:
            start = time.perf_counter()
            try:
                self._makers[bundle] = bundle.load()
                self.loads[bundle] = Loaded(time.perf_counter() - start, can_fork=True)
            except Exception as error:
                self.loads[bundle] = Failure("failed", f"{describe(error)} (while loading)", traceback.format_exc())

    def run(self, job: Job, seconds: float = math.inf) -> Success | Failure:
        """Without a warm-up, so that a breakpoint is met once, with the real rows."""
        if isinstance(load := self.loads[job.bundle], Failure):
            return load
        phases = [trial.LOADING]
        own = dataclasses.replace(job, inputs=copy.deepcopy(job.inputs), warms_up=False)
        gc.freeze()  # The collection before a fit would otherwise walk all that this process has imported.
        try:
            with threadpool_limits(job.threads):
                return trial.perform(own, self._makers[job.bundle], phases.append)
        except bdb.BdbQuit:
            raise KeyboardInterrupt from None
        except Exception as error:
            return trial.failure_of(error, phases[-1])
        finally:
            gc.unfreeze()
