"""Doing trials on this machine, one at a time: each one's search, its fit and its scores."""

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from harness import scoring
from harness.core.failures import Failure
from harness.data.encoding import Encoded, Encodings, Unsuitable
from harness.data.splits import FEWEST_SPLITS_TO_SHOW_LUCK, blocks_of_test
from harness.planning.configured_estimator import ConfiguredEstimator, Setup
from harness.planning.plan import Plan, Trial
from harness.plugin_api.specs import MetricSpec
from harness.scoring import Predictions
from harness.storage.records import Curve, Settings
from harness.workers.in_process import InProcess
from harness.workers.inspection import plain_values
from harness.workers.isolation.client import Worker, WorkerCallbacks, WorkerKind
from harness.workers.learning_checks import IGNORED_STOPPING, LEARNED_NOTHING
from harness.workers.messages import Detail, EstimatorCode, Job, Limits, Loaded, RunJob, StagedPredictions, Success

from .contention import ContentionGuard
from .tuning import Search

_IMPORTANCES_KEPT = 50
_JACKKNIFED_SPLITS = 2  # it takes ten times as long as the scoring


@dataclass(frozen=True)
class RunContext:
    """What all the trials of a run have in common."""

    settings: Settings
    metrics: Sequence[MetricSpec]
    bundles: Mapping[EstimatorCode, str]

    @classmethod
    def of(cls, plan: Plan, trials: Sequence[Trial]) -> Self:
        return cls(plan.record.origins[0].settings, plan.metrics, _bundles_of(trials))


@dataclass(frozen=True)
class Outcome:
    fields: dict[str, Any]  # of its TrialRecord
    answers: Predictions | None = None

    @classmethod
    def failed(cls, message: str) -> Self:
        return cls({"status": "failed", "message": message})


class TrialExecutor(ExitStack):
    """Keeps the processes, and the encodings of the latest split, from one trial to the next."""

    def __init__(self, brief: RunContext, attendant: WorkerCallbacks) -> None:
        super().__init__()
        self._brief = brief
        self._attendant = attendant
        self._bundles = dict(brief.bundles)
        self._workers: dict[WorkerKind, Worker] = {}
        self._in_process = InProcess() if brief.settings.in_process else None
        self._guard = ContentionGuard(lambda job, shares_cores: self._worker(job.bundle, job.threads, shares_cores))
        self._encodings: Encodings | None = None

    @property
    def is_in_process(self) -> bool:
        return self._in_process is not None

    def expect(self, trials: Iterable[Trial], threads: int | None = None) -> None:
        """A worker loads code only as it starts, so it must know of these. With `threads`, the workers start now."""
        bundles = _bundles_of(trials)
        if not bundles.keys() <= self._bundles.keys():
            self._bundles |= bundles
            self._workers.clear()
            self.close()
        if threads is not None:
            for bundle in bundles:
                self._load(bundle, threads)

    def attempt(self, trial: Trial, threads: int, may_use_fewer_threads: bool = False) -> Outcome:
        """Raises CoresTaken if other programs hold cores, and fewer threads are allowed."""
        if isinstance(trial.contender, Failure):
            return Outcome(dataclasses.asdict(trial.contender))
        encodings = self._encodings
        if encodings is None or encodings.table is not trial.table or encodings.split is not trial.split:
            self._encodings = encodings = Encodings(trial.table, trial.split)
        load = self._load(trial.contender.bundle, threads)
        run: RunJob = partial(self._guard.run, may_use_fewer_threads=may_use_fewer_threads)
        attempt = _Attempt(self._brief, trial, threads, self._in_process.run if self._in_process else run)
        attempt.fields["load_seconds"] = load.seconds if isinstance(load, Loaded) else None
        answers = attempt.make(trial.contender.on_threads(threads), encodings)
        return Outcome(attempt.fields, answers)

    def _load(self, bundle: EstimatorCode, threads: int) -> Loaded | Failure:
        if self._in_process:
            return self._in_process.load(bundle)
        worker = self._worker(bundle, threads, shares_cores=False)
        worker.start()
        return worker.loads[bundle]

    def _worker(self, bundle: EstimatorCode, threads: int, shares_cores: bool) -> Worker:
        settings = self._brief.settings
        kind = WorkerKind(threads, settings.device, shares_cores, bundle.interpreter)
        if kind not in self._workers:
            bundles = {one: name for one, name in self._bundles.items() if one.interpreter == kind.interpreter}
            limits = Limits(settings.timeout_seconds, settings.memory_limit_bytes)
            self._workers[kind] = self.enter_context(Worker(bundles, kind, limits, self._attendant))
        return self._workers[kind]


def _bundles_of(trials: Iterable[Trial]) -> dict[EstimatorCode, str]:
    return {
        trial.contender.bundle: trial.estimator for trial in trials if isinstance(trial.contender, ConfiguredEstimator)
    }


class _Attempt:
    """Gathers a trial's `fields`, as far as it gets."""

    def __init__(self, brief: RunContext, trial: Trial, threads: int, run_job: RunJob) -> None:
        self._trial = trial
        self._run_job = run_job
        self._settings = brief.settings.model_copy(update={"threads": threads})
        self._metrics = [metric for metric in brief.metrics if scoring.applies(metric, trial.table)]
        self._notes: list[str] = []
        self.fields: dict[str, Any] = {"notes": self._notes, "threads": threads}

    def make(self, contender: ConfiguredEstimator, encodings: Encodings) -> Predictions | None:
        try:
            outcome = self._run(contender, encodings)
        except Unsuitable as reason:
            outcome = Failure("skipped", str(reason))
        if isinstance(outcome, Predictions):
            self.fields["status"] = "ok"
            return outcome
        self.fields |= dataclasses.asdict(outcome)
        return None

    def _run(self, contender: ConfiguredEstimator, encodings: Encodings) -> Predictions | Failure:
        trial = self._trial
        setup = self._tune(contender) if contender.search_space else contender.setup
        if isinstance(setup, Failure):
            return setup
        setup = setup.for_split(trial.index)
        encoded = setup.encode(encodings)
        inputs = encoded.inputs
        self._notes += encoded.notes
        self.fields |= {
            "parameters": plain_values(setup.parameters.keywords),
            "unhonoured": setup.parameters.unhonoured,
            "n_train": len(inputs.y),
            "n_validation": len(inputs.validation[1]) if inputs.validation else 0,
            "n_test": inputs.X_test.shape[0],
            "n_features": inputs.X.shape[1],
        }
        job = Job(
            contender.bundle,
            setup.pickled_settings(encoded),
            inputs,
            self._settings.threads,
            trial.effort,
            device=self._settings.device,
        )
        outcome = self._run_job(job, math.inf)
        if isinstance(outcome, Failure):
            return outcome
        schedule, found = setup.parameters.schedule, outcome.findings
        if (
            schedule
            and schedule.was_too_short(found.rounds)
            and not {LEARNED_NOTHING, IGNORED_STOPPING} & {*found.warnings}
        ):
            self._note("It ran out of rounds while still improving.")
        answers = self._judge(outcome, encoded)
        if isinstance(answers, Predictions) and trial.other_seeds:
            self.fields["reseeded"] = list(self._reseeded(job, setup, encoded, answers))
        return answers

    def _reseeded(self, job: Job, setup: Setup, encoded: Encoded, answers: Predictions) -> Iterator[scoring.Scores]:
        """The scores of untimed fits with other seeds. One is enough to show that the seed makes no difference."""
        for step in range(1, self._trial.other_seeds + 1):
            own = setup.for_split(step * FEWEST_SPLITS_TO_SHOW_LUCK).pickled_settings(encoded)
            again = dataclasses.replace(job, pickled_settings=own, effort=Detail.SCORE, warms_up=False)
            if isinstance(outcome := self._run_job(again, math.inf), Failure):
                return
            prediction = encoded.target.restore(outcome.prediction)
            if isinstance(scores := dataclasses.replace(answers, prediction=prediction).scores(self._metrics), Failure):
                return
            yield scores
            if np.array_equal(prediction, answers.prediction):
                return

    def _tune(self, contender: ConfiguredEstimator) -> Setup | Failure:
        trial = self._trial
        tuned = Search(trial.table, trial.split, trial.metric, self._settings, self._run_job).best_of(contender)
        if isinstance(tuned, Failure):
            return tuned
        for note in tuned.notes:
            self._note(note)
        chosen = plain_values(tuned.point)
        self.fields |= {"tuned_parameters": chosen, "tuning_seconds": tuned.seconds, "candidates": tuned.candidates}
        return contender.setup_with(tuned.point)

    def _judge(self, outcome: Success, encoded: Encoded) -> Predictions | Failure:
        trial, found = self._trial, dict(vars(outcome.findings))
        answers = Predictions.of(trial.table, trial.split, encoded.target.restore(outcome.prediction))
        if isinstance(scores := self._score(answers, found.pop("has_only_margins")), Failure):
            return scores
        if trial.index < _JACKKNIFED_SPLITS:
            self.fields["jackknife"] = answers.jackknife(self._metrics, blocks_of_test(trial.table, trial.split))
        if (importances := found.pop("importances")) is not None:
            self.fields["importances"] = _shares(importances, encoded, trial.table.columns)
        losses = [metric for metric in self._metrics if metric.name == trial.table.task.loss]
        if (stages := found.pop("stages")) and losses:
            self.fields["curve"] = _curve(stages, answers, encoded, losses[0])
        for problem in found.pop("problems"):
            self._note(problem)
        self.fields |= found | vars(outcome.costs) | {"scores": scores}
        return answers

    def _score(self, answers: Predictions, has_only_margins: bool) -> scoring.Scores | Failure:
        """A metric that can't score this fit is left out from here on. Only the one that ranks can fail the trial."""
        if has_only_margins and (unsuited := [metric.name for metric in self._metrics if metric.needs_probabilities]):
            advice = " --metric roc_auc ranks it." if self._trial.metric.name in unsuited else ""
            self._note(f"It gives only margins, so it has no {' or '.join(unsuited)}.{advice}")
            self._metrics = [metric for metric in self._metrics if metric.name not in unsuited]
        scores, failures = answers.try_metrics(self._metrics)
        if self._trial.metric.name in failures:
            return failures[self._trial.metric.name]
        for failure in failures.values():
            self._note(failure.message)
        self._metrics = [metric for metric in self._metrics if metric.name in scores]
        return scores

    def _note(self, text: str) -> None:
        self._notes.append(f"{self._trial.estimator}: {text}")


def _shares(importances: Any, encoded: Encoded, names: list[str]) -> dict[str, float]:
    """The one-hot columns of a feature count together."""
    owners = np.arange(len(names)).repeat(encoded.encoder.widths)
    totals = np.bincount(owners, np.abs(importances), len(names))
    shares: dict[str, float] = {}
    for at in np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), _IMPORTANCES_KEPT)]:
        shares[names[at]] = shares.get(names[at], 0) + round(float(totals[at] / totals.sum()), 5)
    return shares


def _curve(stages: StagedPredictions, answers: Predictions, encoded: Encoded, loss: MetricSpec) -> Curve | None:
    scored = [answers.part(stages.rows, encoded.target.restore(own)).scores([loss]) for own in stages.predictions]
    losses = [
        value for scores in scored if not isinstance(scores, Failure) and (value := scores[loss.name]) is not None
    ]
    if len(losses) < len(scored):
        return None
    return Curve(rounds=list(stages.rounds), seconds=list(stages.seconds), losses=losses, is_clocked=stages.is_clocked)
