"""One trial from start to end: its search, its fit and its scores, gathered into the record that is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from harness import scoring
from harness.core.failures import Failure
from harness.data.encoding import Encoded, Encodings, Unsuitable
from harness.data.splits import FEWEST_SPLITS_FOR_SEED_VARIANCE, number_test_blocks
from harness.planning.configured_estimator import ConfiguredEstimator, FitSetup
from harness.planning.plan import Trial
from harness.plugin_api.specs import MetricSpec
from harness.scoring import Predictions, Scores
from harness.storage.records import Budget, Curve, TrialRecord
from harness.workers.inspection import plain_values
from harness.workers.messages import LearningWarning, ModelDescription, StagedPredictions

from .split_fitting import SplitFit, SplitFitter
from .tuning import ParameterSearch

_IMPORTANCES_KEPT = 50
_JACKKNIFED_SPLITS = 2  # The jackknife takes ten times as long as the scoring.


@dataclass(frozen=True)
class TrialResult:
    record: TrialRecord
    predictions: Predictions | None = None  # Only a trial that succeeded has them.

    @classmethod
    def failed(cls, trial: Trial, invocation: str, failure: Failure) -> Self:
        """Returns the result of a trial about which nothing else is known."""
        record = TrialRecord(
            key=trial.key,
            invocation=invocation,
            status=failure.status,
            message=failure.message,
            details=failure.details,
        )
        return cls(record)


class TrialRunner:
    """Fills in a trial's record step by step, so that a failure keeps what was known before it."""

    def __init__(
        self,
        trial: Trial,
        record: TrialRecord,
        fitter: SplitFitter,
        encodings: Encodings,
        metrics: Sequence[MetricSpec],
    ) -> None:
        self._trial = trial
        self._record = record
        self._fitter = fitter
        self._encodings = encodings
        self._metrics = [metric for metric in metrics if scoring.applies(metric, trial.table)]
        self._notes: list[str] = []

    def run(self, configured: ConfiguredEstimator, budget: Budget | None) -> TrialResult:
        try:
            outcome = self._run(configured, budget)
        except Unsuitable as reason:
            outcome = Failure("skipped", str(reason))
        self._update(notes=self._notes)
        if isinstance(outcome, Failure):
            self._update(status=outcome.status, message=outcome.message, details=outcome.details)
            return TrialResult(self._record)
        return TrialResult(self._record, outcome)

    def _run(self, configured: ConfiguredEstimator, budget: Budget | None) -> Predictions | Failure:
        setup = self._tune(configured, budget) if configured.search_space else configured.setup
        if isinstance(setup, Failure):
            return setup
        setup = setup.for_split(self._trial.index)
        encoded = setup.encode(self._encodings)  # The encodings keep it for the fit.
        self._record_inputs(setup, encoded)

        fit = self._fitter.fit(setup, self._encodings, self._trial.detail, warms_up=True)
        if isinstance(fit, Failure):
            return fit
        if _ran_out_of_rounds(setup, fit.inspection.description):
            self._note("It ran out of rounds while still improving.")
        scores = self._score(fit)
        if isinstance(scores, Failure):
            return scores
        self._update(scores=scores, **vars(fit.costs), **vars(fit.inspection.description))
        self._record_diagnostics(fit, encoded)
        if self._trial.other_seeds:
            self._update(reseeded=list(self._scores_with_other_seeds(setup, fit)))
        return fit.predictions

    def _tune(self, configured: ConfiguredEstimator, budget: Budget | None) -> FitSetup | Failure:
        trial = self._trial
        best = ParameterSearch(trial.table, trial.split, trial.metric, budget, self._fitter).best_of(configured)
        if isinstance(best, Failure):
            return best
        for note in best.notes:
            self._note(note)
        self._update(tuned_parameters=plain_values(best.point), tuning_seconds=best.seconds, candidates=best.candidates)
        return configured.setup_with(best.point)

    def _record_inputs(self, setup: FitSetup, encoded: Encoded) -> None:
        inputs = encoded.inputs
        self._notes += encoded.notes
        self._update(
            parameters=plain_values(setup.parameters.keywords),
            unhonoured=setup.parameters.unhonoured,
            n_train=len(inputs.y),
            n_validation=len(inputs.validation[1]) if inputs.validation else 0,
            n_test=inputs.X_test.shape[0],
            n_features=inputs.X.shape[1],
        )

    def _score(self, fit: SplitFit) -> Scores | Failure:
        """A metric that can't score this fit is left out from here on. Only the ranking metric can fail the trial."""
        if fit.inspection.has_only_margins:
            self._drop_metrics_of_probabilities()
        scores, failures = fit.predictions.try_metrics(self._metrics)
        if self._trial.metric.name in failures:
            return failures[self._trial.metric.name]
        for failure in failures.values():
            self._note(failure.message)
        self._metrics = [metric for metric in self._metrics if metric.name in scores]
        return scores

    def _drop_metrics_of_probabilities(self) -> None:
        dropped = [metric.name for metric in self._metrics if metric.needs_probabilities]
        if dropped:
            advice = " --metric roc_auc ranks it." if self._trial.metric.name in dropped else ""
            self._note(f"It gives only margins, so it has no {' or '.join(dropped)}.{advice}")
            self._metrics = [metric for metric in self._metrics if metric.name not in dropped]

    def _record_diagnostics(self, fit: SplitFit, encoded: Encoded) -> None:
        trial = self._trial
        inspection = fit.inspection
        if trial.index < _JACKKNIFED_SPLITS:
            blocks = number_test_blocks(trial.table, trial.split)
            self._update(jackknife=fit.predictions.jackknife(self._metrics, blocks))
        if inspection.importances is not None:
            self._update(importances=_importance_shares(inspection.importances, encoded, trial.table.columns))
        loss = next((metric for metric in self._metrics if metric.name == trial.table.task.loss), None)
        if inspection.staged_predictions and loss:
            self._update(curve=_learning_curve(inspection.staged_predictions, fit.predictions, encoded, loss))
        for problem in inspection.problems:
            self._note(problem)

    def _scores_with_other_seeds(self, setup: FitSetup, first_fit: SplitFit) -> Iterator[Scores]:
        """Yields the scores of untimed fits. One is enough if it shows that the seed makes no difference."""
        for step in range(1, self._trial.other_seeds + 1):
            fit = self._fitter.fit(setup.for_split(step * FEWEST_SPLITS_FOR_SEED_VARIANCE), self._encodings)
            if isinstance(fit, Failure):
                return
            scores = fit.predictions.scores(self._metrics)
            if isinstance(scores, Failure):
                return
            yield scores
            if np.array_equal(fit.predictions.prediction, first_fit.predictions.prediction):
                return

    def _update(self, **fields: Any) -> None:
        self._record = self._record.updated(**fields)

    def _note(self, text: str) -> None:
        self._notes.append(f"{self._trial.estimator}: {text}")


def _ran_out_of_rounds(setup: FitSetup, description: ModelDescription) -> bool:
    schedule = setup.parameters.schedule
    if schedule is None or not schedule.was_too_short(description.rounds):
        return False
    return {LearningWarning.LEARNED_NOTHING, LearningWarning.IGNORED_STOPPING}.isdisjoint(description.warnings)


def _importance_shares(importances: Any, encoded: Encoded, names: list[str]) -> dict[str, float]:
    """Returns the largest shares of the total importance. The one-hot columns of a feature count together."""
    feature_of_column = np.arange(len(names)).repeat(encoded.encoder.widths)
    totals = np.bincount(feature_of_column, np.abs(importances), len(names))
    kept = min(np.count_nonzero(totals), _IMPORTANCES_KEPT)
    shares: dict[str, float] = {}
    for feature in np.argsort(-totals, kind="stable")[:kept]:
        name = names[feature]
        shares[name] = shares.get(name, 0) + round(float(totals[feature] / totals.sum()), 5)
    return shares


def _learning_curve(staged: StagedPredictions, final: Predictions, encoded: Encoded, loss: MetricSpec) -> Curve | None:
    """Returns None if the loss is undefined after any of the rounds."""
    losses = []
    for prediction in staged.predictions:
        scores, _ = final.part(staged.rows, encoded.target.restore(prediction)).try_metrics([loss])
        value = scores.get(loss.name)
        if value is None:
            return None
        losses.append(value)
    return Curve(rounds=list(staged.rounds), seconds=list(staged.seconds), losses=losses, is_clocked=staged.is_clocked)
