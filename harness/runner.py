"""Doing the trials of a plan, and saving each as it ends."""

import dataclasses
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Protocol

from . import scoring
from .data.encoding import Encoded, Unsuitable, encode
from .plan import Contender, Plan, Trial
from .records import TrialRecord
from .specs import Handles
from .workers.client import Worker
from .workers.messages import Failure, Job, Limits, Loaded

_MAX_VALUES_TO_KEEP = 2_000_000


class Observer(Protocol):
    def loading_slowly(self, estimator: str) -> None: ...
    def started(self, trial: Trial) -> None: ...
    def ended(self, trial: Trial, record: TrialRecord) -> None: ...


def run_trials(plan: Plan, trials: list[Trial], save: Callable[[TrialRecord], None], observer: Observer) -> None:
    settings = plan.record.settings
    invocation = datetime.now(UTC).isoformat(timespec="milliseconds")
    bundles = {trial.contender.bundle: trial.estimator for trial in trials if isinstance(trial.contender, Contender)}
    limits = Limits(settings.timeout_seconds, settings.memory_limit_bytes)
    split = None
    with Worker(bundles, settings.threads, limits, observer.loading_slowly) as worker:
        if bundles:
            worker.start()
        for trial in trials:
            if trial.split is not split:
                split, encodings = trial.split, dict[tuple[Handles, bool], Encoded]()
            observer.started(trial)
            try:
                if isinstance(contender := trial.contender, str):
                    raise Unsuitable(contender)
                form = contender.handles, contender.parameters.stops_early
                # Estimators that take the same kind of input share one encoding. Of a large table only one is kept.
                if form not in encodings:
                    if trial.table.numbers.size + trial.table.codes.size > _MAX_VALUES_TO_KEEP:
                        encodings.clear()
                    encodings[form] = encode(trial.table, split, *form)
            except Unsuitable as reason:
                fields = {"status": "skipped", "message": str(reason)}
            else:
                fields = _attempt(plan, trial, contender, encodings[form], worker)
            record = TrialRecord.model_validate({"key": trial.key, "invocation": invocation, **fields})
            save(record)
            observer.ended(trial, record)


def _attempt(plan: Plan, trial: Trial, contender: Contender, encoded: Encoded, worker: Worker) -> dict[str, Any]:
    inputs = encoded.inputs
    outcome = worker.run(Job(contender.bundle, contender.pickled_keywords, inputs, plan.record.settings.threads))
    load = worker.loads[contender.bundle]
    fields = {
        "parameters": {name: _for_json(value) for name, value in contender.parameters.keywords.items()},
        "notes": encoded.notes,
        "n_train": len(inputs.y),
        "n_validation": len(inputs.validation[1]) if inputs.validation else 0,
        "n_test": inputs.X_test.shape[0],
        "n_features": inputs.X.shape[1],
        "load_seconds": load.seconds if isinstance(load, Loaded) else None,
    }
    if edited := contender.code.edited_file():
        outcome = Failure("failed", f"{edited} was edited during the run. Run the command again.")
    if isinstance(outcome, Failure):
        return fields | dataclasses.asdict(outcome)
    if (limit := contender.parameters.last_free_round) is not None and (outcome.costs.rounds or 0) > limit:
        fields["notes"] = [*encoded.notes, f"{trial.estimator} ran out of rounds while still improving."]
    prediction = scoring.restore(outcome.prediction, trial.table, encoded)
    scores = scoring.score(prediction, trial.table, trial.split, plan.metrics)
    if isinstance(scores, Failure):
        return fields | dataclasses.asdict(scores)
    return fields | dataclasses.asdict(outcome.costs) | {"status": "ok", "scores": scores}


def _for_json(value: object) -> object:
    return value if value is None or isinstance(value, str | int | float) else repr(value)
