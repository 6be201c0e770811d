"""Choosing an estimator's parameters from training rows alone, within a budget."""

import math
import re
import time
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness import scoring
from harness.core.errors import UsageError
from harness.core.failures import Failure
from harness.core.wording import count
from harness.data.encoding import Encodings, Unsuitable
from harness.data.splits import Split, inner_splits
from harness.data.table import Table
from harness.planning.configured_estimator import ConfiguredEstimator
from harness.plugin_api.specs import MetricSpec, Range, SearchSpace
from harness.plugin_api.vocabulary import Parameters
from harness.storage.records import Budget, Settings
from harness.workers.messages import Detail, Job, RunJob

DEFAULT_BUDGET, MAX_CANDIDATES = "30", 100_000
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600}

# Yields points of a space, and is sent each one's loss: None if it has none.
Proposals = Generator[Parameters, float | None]


def parse_budget(text: str) -> Budget:
    match = re.fullmatch(r"(\d+)|(\d+\.?\d*) *([smh])", text.strip().lower())
    if match and match[1] and 1 <= int(match[1]) <= MAX_CANDIDATES:
        return Budget(candidates=int(match[1]))
    if match and match[2] and float(match[2]) > 0:
        return Budget(seconds=float(match[2]) * _SECONDS_IN[match[3]])
    raise UsageError(
        f"--budget is a number of candidates from 1 to {MAX_CANDIDATES:,}, or a time such as 60s or 5m, not {text!r}."
    )


@dataclass(frozen=True)
class Tuned:
    point: Parameters
    seconds: float
    candidates: int
    notes: list[str]


class Search:
    """Every estimator is judged on the same inner splits. Early stopping holds out rows of those in its turn."""

    def __init__(self, table: Table, split: Split, metric: MetricSpec, settings: Settings, run_job: RunJob) -> None:
        try:
            self._inner = [Encodings(table, inner) for inner in inner_splits(table, split)]
        except UsageError:
            raise Unsuitable("its training rows are too few to divide again for tuning") from None
        self._metric, self._settings, self._run_job = metric, settings, run_job
        self._seed = int(np.random.SeedSequence([split.seed, split.repeat, split.fold]).generate_state(1)[0])

    def best_of(self, contender: ConfiguredEstimator) -> Tuned | Failure:
        budget, space = self._settings.budget or Budget(), contender.search_space
        lists = {name: values for name, values in space.items() if not isinstance(values, Range)}
        is_grid, size = len(lists) == len(space), math.prod(map(len, lists.values()))
        proposals = _grid(lists, self._seed) if is_grid else _parzen_estimator(space, self._seed)
        tried: list[tuple[Parameters, float | Failure]] = []
        point, start = next(proposals), time.monotonic()
        deadline = start + (budget.seconds or math.inf)
        while True:
            # The first candidate always runs to its end, so that there is an answer.
            loss = self._loss(contender, point, deadline if tried else math.inf)
            is_late = time.monotonic() >= deadline
            if not (is_late and tried and isinstance(loss, Failure)):
                tried.append((point, loss))
            if is_late or len(tried) == budget.candidates:
                break
            try:
                point = proposals.send(None if isinstance(loss, Failure) else loss)
            except StopIteration:
                break

        failures = [loss for _, loss in tried if isinstance(loss, Failure)]
        scored = [(loss, point) for point, loss in tried if not isinstance(loss, Failure)]
        if not scored:
            return failures[0]
        notes = [f"Some of its candidates failed, the first with: {failures[0].message}"] if failures else []
        if is_grid and len(tried) < size:
            notes.append(f"The budget did not cover its grid of {count(size, 'point')}, so it tried a random part.")
        return Tuned(min(scored, key=lambda pair: pair[0])[1], time.monotonic() - start, len(tried), notes)

    def _loss(self, contender: ConfiguredEstimator, point: Parameters, deadline: float) -> float | Failure:
        """The mean of the metric over the inner splits, turned so that lower is better."""
        try:
            setup = contender.setup_with(point)
        except UsageError as error:
            return Failure("failed", str(error))
        scores = []
        for inner in self._inner:
            try:
                encoded = setup.encode(inner)
            except Unsuitable as reason:
                return Failure("skipped", str(reason))
            job = Job(
                contender.bundle,
                setup.pickled_settings(encoded),
                encoded.inputs,
                self._settings.threads,
                Detail.SCORE,
                warms_up=False,
                device=self._settings.device,
            )
            outcome = self._run_job(job, max(deadline - time.monotonic(), 0))
            if isinstance(outcome, Failure):
                return outcome
            if outcome.findings.has_only_margins and self._metric.needs_probabilities:
                return Failure("skipped", f"it gives only margins, so tune it by roc_auc, not {self._metric.name}")
            answers = scoring.Predictions.of(inner.table, inner.split, encoded.target.restore(outcome.prediction))
            if isinstance(own := answers.scores([self._metric]), Failure):
                return own
            scores += [score for score in own.values() if score is not None]
        if not scores:
            return Failure("failed", f"{self._metric.name} is undefined on the rows held out for tuning")
        return float(np.mean(scores)) * (-1 if self._metric.higher_is_better else 1)


def _grid(lists: Mapping[str, Sequence[Any]], seed: int) -> Proposals:
    """Every point once, in a random order."""
    random, sizes, seen = (
        np.random.default_rng(seed),
        [len(values) for values in lists.values()],
        set[tuple[int, ...]](),
    )
    while len(seen) < math.prod(sizes):
        if (places := tuple(random.integers(sizes).tolist())) not in seen:
            seen.add(places)
            yield {name: values[place] for (name, values), place in zip(lists.items(), places, strict=True)}


def _parzen_estimator(space: SearchSpace, seed: int) -> Proposals:
    """The untuned settings, and then what Optuna's TPE sampler suggests."""
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    distributions: dict[str, Any] = {}
    for name, values in space.items():
        if not isinstance(values, Range):
            distributions[name] = CategoricalDistribution(range(len(values)))  # Optuna stores only plain values
        elif isinstance(values.low, int) and isinstance(values.high, int):
            distributions[name] = IntDistribution(values.low, values.high, log=values.log)
        else:
            distributions[name] = FloatDistribution(values.low, values.high, log=values.log)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    optuna.logging.set_verbosity(verbosity)

    yield {}
    while True:
        trial = study.ask(distributions)
        loss = yield {name: _value(space[name], drawn) for name, drawn in trial.params.items()}
        study.tell(trial, math.inf if loss is None else loss)


def _value(values: Any, drawn: Any) -> Any:
    """Three digits say all that a search can tell, and are easy to copy."""
    if not isinstance(values, Range):
        return values[drawn]
    return drawn if isinstance(drawn, int) else float(min(max(float(f"{drawn:.3g}"), values.low), values.high))
