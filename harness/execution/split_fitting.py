"""One fit on one split: encode the rows, run the job, and restore its predictions to the table's terms.

Trials, the candidates of a search and the conformance checks all fit this way.
"""

import math
import time
from dataclasses import dataclass

import cloudpickle

from harness.core.failures import Failure
from harness.data.encoding import Encodings, Unsuitable
from harness.planning.configured_estimator import FitSetup
from harness.plugin_api.specs import Device
from harness.scoring import Predictions
from harness.workers.messages import Costs, Detail, EstimatorCode, Inspection, Job, RunJob


@dataclass(frozen=True)
class SplitFit:
    predictions: Predictions
    costs: Costs
    inspection: Inspection


@dataclass(frozen=True)
class SplitFitter:
    """Fits one estimator's code, with whichever setup and on whichever split."""

    code: EstimatorCode
    run_job: RunJob
    threads: int
    device: Device = "cpu"

    def fit(
        self,
        setup: FitSetup,
        encodings: Encodings,
        detail: Detail = Detail.SCORE,
        *,
        warms_up: bool = False,
        deadline: float = math.inf,
    ) -> SplitFit | Failure:
        """`deadline` is a reading of `time.monotonic`, and may shorten the timeout."""
        try:
            encoded = setup.encode(encodings)
        except Unsuitable as reason:
            return Failure("skipped", str(reason))
        pickled_settings = cloudpickle.dumps(setup.fit_settings(encoded))
        job = Job(self.code, pickled_settings, encoded.inputs, self.threads, detail, warms_up, self.device)
        outcome = self.run_job(job, max(deadline - time.monotonic(), 0))
        if isinstance(outcome, Failure):
            return outcome
        predictions = Predictions.of(encodings.table, encodings.split, encoded.target.restore(outcome.prediction))
        return SplitFit(predictions, outcome.costs, outcome.inspection)
