"""Doing trials on this machine, one at a time: each one's search, its fit and its scores."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from . import scoring
from .contenders import Contender, Setup
from .data.encoding import Encoded, Encodings, Unsuitable
from .data.splits import FEWEST_SPLITS_TO_SHOW_LUCK, blocks_of_test
from .plan import Plan, Trial
from .records import Curve, Settings
from .scoring import Answers
from .specs import MetricSpec
from .tuning import Search
from .workers.client import Attendant, Worker
from .workers.in_process import InProcess
from .workers.inspection import plain_values
from .workers.messages import Bundle, Effort, Failure, Job, Limits, Loaded, Stages, Success
from .workers.probes import IGNORED_STOPPING, LEARNED_NOTHING

_IMPORTANCES_KEPT = 50
_JACKKNIFED_SPLITS = 2  # it takes ten times as long as the scoring


@dataclass(frozen=True)
class Brief:
    """What all the trials of a run have in common."""

    settings: Settings
    metrics: Sequence[MetricSpec]
    bundles: Mapping[Bundle, str]

    @classmethod
    def of(cls, plan: Plan, trials: Sequence[Trial]) -> Self:
        bundles = {one.contender.bundle: one.estimator for one in trials if isinstance(one.contender, Contender)}
        return cls(plan.record.origins[0].settings, plan.metrics, bundles)


@dataclass(frozen=True)
class Outcome:
    fields: dict[str, Any]  # of its TrialRecord
    answers: Answers | None = None

    @classmethod
    def failed(cls, message: str) -> Self:
        return cls({"status": "failed", "message": message})


class Bench(ExitStack):
    """Keeps the processes, and the encodings of the latest split, from one trial to the next."""

    def __init__(self, brief: Brief, attendant: Attendant) -> None:
        super().__init__()
        self._brief, self._attendant = brief, attendant
        self._workers: dict[int, Worker | InProcess] = {}
        self._encodings: Encodings | None = None

    def worker(self, threads: int) -> Worker | InProcess:
        """A process's thread pools are sized when it starts, so each number of threads has a worker of its own."""
        if threads not in self._workers:
            settings, bundles = self._brief.settings, self._brief.bundles
            limits = Limits(settings.timeout_seconds, settings.memory_limit_bytes)
            self._workers[threads] = (
                InProcess(bundles)
                if settings.in_process
                else self.enter_context(Worker(bundles, threads, limits, self._attendant, settings.device))
            )
            if bundles:
                self._workers[threads].start()
        return self._workers[threads]

    def attempt(self, trial: Trial) -> Outcome:
        encodings = self._encodings
        if encodings is None or encodings.table is not trial.table or encodings.split is not trial.split:
            self._encodings = encodings = Encodings(trial.table, trial.split)
        attempt = _Attempt(self._brief, trial, self.worker(trial.stage.threads))
        answers = attempt.make(encodings)
        return Outcome(attempt.fields, answers)


class _Attempt:
    """Gathers a trial's `fields`, as far as it gets."""

    def __init__(self, brief: Brief, trial: Trial, worker: Worker | InProcess) -> None:
        self._trial, self._worker = trial, worker
        self._settings = brief.settings.model_copy(update={"threads": trial.stage.threads})
        self._metrics = [metric for metric in brief.metrics if scoring.applies(metric, trial.table)]
        self._notes: list[str] = []
        self.fields: dict[str, Any] = {"notes": self._notes}

    def make(self, encodings: Encodings) -> Answers | None:
        try:
            if isinstance(contender := self._trial.contender, str):
                raise Unsuitable(contender)
            outcome = self._run(contender, encodings)
        except Unsuitable as reason:
            outcome = Failure("skipped", str(reason))
        if isinstance(outcome, Answers):
            self.fields["status"] = "ok"
            return outcome
        self.fields |= dataclasses.asdict(outcome)
        return None

    def _run(self, contender: Contender, encodings: Encodings) -> Answers | Failure:
        trial = self._trial
        setup = self._tune(contender) if contender.search_space else contender.setup
        if isinstance(setup, Failure):
            return setup
        setup = setup.for_split(trial.index)
        encoded = setup.encode(encodings)
        inputs, load = encoded.inputs, self._worker.loads[contender.bundle]
        self._notes += encoded.notes
        self.fields |= {
            "parameters": plain_values(setup.parameters.keywords),
            "unhonoured": setup.parameters.unhonoured,
            "n_train": len(inputs.y),
            "n_validation": len(inputs.validation[1]) if inputs.validation else 0,
            "n_test": inputs.X_test.shape[0],
            "n_features": inputs.X.shape[1],
            "load_seconds": load.seconds if isinstance(load, Loaded) else None,
        }
        job = Job(
            contender.bundle,
            setup.pickled_settings(encoded),
            inputs,
            trial.stage.threads,
            trial.effort,
            device=self._settings.device,
        )
        outcome = self._worker.run(job)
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
        if isinstance(answers, Answers) and trial.other_seeds:
            self.fields["reseeded"] = list(self._reseeded(job, setup, encoded, answers))
        return answers

    def _reseeded(self, job: Job, setup: Setup, encoded: Encoded, answers: Answers) -> Iterator[scoring.Scores]:
        """The scores of untimed fits with other seeds. One is enough to show that the seed makes no difference."""
        for step in range(1, self._trial.other_seeds + 1):
            own = setup.for_split(step * FEWEST_SPLITS_TO_SHOW_LUCK).pickled_settings(encoded)
            again = dataclasses.replace(job, pickled_settings=own, effort=Effort.SCORE, warms_up=False)
            if isinstance(outcome := self._worker.run(again), Failure):
                return
            prediction = encoded.target.restore(outcome.prediction)
            if isinstance(scores := dataclasses.replace(answers, prediction=prediction).scores(self._metrics), Failure):
                return
            yield scores
            if np.array_equal(prediction, answers.prediction):
                return

    def _tune(self, contender: Contender) -> Setup | Failure:
        trial = self._trial
        tuned = Search(trial.table, trial.split, trial.metric, self._settings, self._worker).best_of(contender)
        if isinstance(tuned, Failure):
            return tuned
        for note in tuned.notes:
            self._note(note)
        chosen = plain_values(tuned.point)
        self.fields |= {"tuned_parameters": chosen, "tuning_seconds": tuned.seconds, "candidates": tuned.candidates}
        return contender.setup_with(tuned.point)

    def _judge(self, outcome: Success, encoded: Encoded) -> Answers | Failure:
        trial, found = self._trial, dict(vars(outcome.findings))
        answers = Answers.of(trial.table, trial.split, encoded.target.restore(outcome.prediction))
        if isinstance(scores := self._score(answers, found.pop("has_only_margins")), Failure):
            return scores
        if trial.index < _JACKKNIFED_SPLITS:
            self.fields["jackknife"] = answers.jackknife(self._metrics, blocks_of_test(trial.table, trial.split))
        if (importances := found.pop("importances")) is not None:
            self.fields["importances"] = _shares(importances, encoded, trial.table.columns)
        losses = [metric for metric in self._metrics if metric.name == scoring.loss_of(trial.table.task)]
        if (stages := found.pop("stages")) and losses:
            self.fields["curve"] = _curve(stages, answers, encoded, losses[0])
        for problem in found.pop("problems"):
            self._note(problem)
        self.fields |= found | vars(outcome.costs) | {"scores": scores}
        return answers

    def _score(self, answers: Answers, has_only_margins: bool) -> scoring.Scores | Failure:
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


def _curve(stages: Stages, answers: Answers, encoded: Encoded, loss: MetricSpec) -> Curve | None:
    scored = [answers.part(stages.rows, encoded.target.restore(own)).scores([loss]) for own in stages.predictions]
    losses = [
        value for scores in scored if not isinstance(scores, Failure) and (value := scores[loss.name]) is not None
    ]
    if len(losses) < len(scored):
        return None
    return Curve(rounds=list(stages.rounds), seconds=list(stages.seconds), losses=losses, is_clocked=stages.is_clocked)
