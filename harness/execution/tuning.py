"""Choosing an estimator's parameters from training rows alone, within a budget."""

import math
import operator
import re
import time
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.core.errors import UsageError
from harness.core.failures import Failure
from harness.core.wording import count
from harness.data.encoding import Encodings, Unsuitable
from harness.data.splits import Split, inner_splits
from harness.data.table import Table
from harness.planning.configured_estimator import ConfiguredEstimator
from harness.plugin_api.specs import MetricSpec, Range, SearchSpace
from harness.plugin_api.vocabulary import Parameters
from harness.storage.records import Budget

from .split_fitting import SplitFitter

DEFAULT_BUDGET = "30"
MAX_CANDIDATES = 100_000
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600}

# It yields points of a search space, and is sent each point's loss, or None if the point failed.
type Proposals = Generator[Parameters, float | None]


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
class SearchResult:
    point: Parameters
    seconds: float
    candidates: int
    notes: list[str]


@dataclass(frozen=True)
class _Candidate:
    point: Parameters
    loss: float | Failure


class ParameterSearch:
    """Every estimator is judged on the same inner splits. Early stopping holds out rows of those in its turn."""

    def __init__(
        self, table: Table, split: Split, metric: MetricSpec, budget: Budget | None, fitter: SplitFitter
    ) -> None:
        try:
            self._inner_splits = [Encodings(table, inner) for inner in inner_splits(table, split)]
        except UsageError:
            raise Unsuitable("its training rows are too few to divide again for tuning") from None
        self._metric = metric
        self._budget = budget or Budget()
        self._fitter = fitter
        self._seed = int(np.random.SeedSequence([split.seed, split.repeat, split.fold]).generate_state(1)[0])

    def best_of(self, configured: ConfiguredEstimator) -> SearchResult | Failure:
        space = configured.search_space
        lists = {name: values for name, values in space.items() if not isinstance(values, Range)}
        is_grid = len(lists) == len(space)
        proposals = _grid(lists, self._seed) if is_grid else _parzen_estimator(space, self._seed)
        first_point = next(proposals)  # This may import Optuna, which the budget does not pay for.
        start = time.monotonic()
        tried = self._try_candidates(configured, first_point, proposals, start + (self._budget.seconds or math.inf))

        failures = [candidate.loss for candidate in tried if isinstance(candidate.loss, Failure)]
        scored = [(candidate.loss, candidate.point) for candidate in tried if not isinstance(candidate.loss, Failure)]
        if not scored:
            return failures[0]
        notes = []
        if failures:
            notes.append(f"Some of its candidates failed, the first with: {failures[0].message}")
        grid_size = math.prod(map(len, lists.values()))
        if is_grid and len(tried) < grid_size:
            notes.append(
                f"The budget did not cover its grid of {count(grid_size, 'point')}, so it tried a random part."
            )
        _, best_point = min(scored, key=operator.itemgetter(0))
        return SearchResult(best_point, time.monotonic() - start, len(tried), notes)

    def _try_candidates(
        self, configured: ConfiguredEstimator, point: Parameters, proposals: Proposals, deadline: float
    ) -> list[_Candidate]:
        """Tries `point` and then further proposals, until they or the budget run out."""
        tried: list[_Candidate] = []
        while True:
            is_first = not tried  # The first candidate always runs to its end, so that there is a result.
            loss = self._loss(configured, point, math.inf if is_first else deadline)
            is_late = time.monotonic() >= deadline
            was_cut_short = is_late and not is_first and isinstance(loss, Failure)
            if not was_cut_short:
                tried.append(_Candidate(point, loss))
            if is_late or len(tried) == self._budget.candidates:
                return tried
            try:
                point = proposals.send(None if isinstance(loss, Failure) else loss)
            except StopIteration:
                return tried

    def _loss(self, configured: ConfiguredEstimator, point: Parameters, deadline: float) -> float | Failure:
        """Returns the mean of the metric over the inner splits, negated if higher is better."""
        metric = self._metric
        try:
            setup = configured.setup_with(point)
        except UsageError as error:
            return Failure("failed", str(error))
        values = []
        for encodings in self._inner_splits:
            fit = self._fitter.fit(setup, encodings, deadline=deadline)
            if isinstance(fit, Failure):
                return fit
            if fit.inspection.has_only_margins and metric.needs_probabilities:
                return Failure("skipped", f"it gives only margins, so tune it by roc_auc, not {metric.name}")
            scores = fit.predictions.scores([metric])
            if isinstance(scores, Failure):
                return scores
            if (value := scores[metric.name]) is not None:
                values.append(value)
        if not values:
            return Failure("failed", f"{metric.name} is undefined on the rows held out for tuning")
        mean = float(np.mean(values))
        return -mean if metric.higher_is_better else mean


def _grid(lists: Mapping[str, Sequence[Any]], seed: int) -> Proposals:
    """Yields every point once, in a random order."""
    random = np.random.default_rng(seed)
    sizes = [len(values) for values in lists.values()]
    seen: set[tuple[int, ...]] = set()
    while len(seen) < math.prod(sizes):
        indices = tuple(random.integers(sizes).tolist())
        if indices not in seen:
            seen.add(indices)
            yield {name: values[index] for (name, values), index in zip(lists.items(), indices, strict=True)}


def _parzen_estimator(space: SearchSpace, seed: int) -> Proposals:
    """Yields the untuned settings, and then what Optuna's tree-structured Parzen estimator (TPE) suggests."""
    import optuna
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    distributions: dict[str, Any] = {}
    for name, values in space.items():
        if not isinstance(values, Range):
            distributions[name] = CategoricalDistribution(range(len(values)))  # Optuna stores only plain values.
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


def _value(values: Range | Sequence[Any], drawn: Any) -> Any:
    """Returns the parameter's value for what Optuna drew."""
    if not isinstance(values, Range):
        return values[drawn]
    if isinstance(drawn, int):
        return drawn
    rounded = float(f"{drawn:.3g}")  # Three digits say all that a search can tell, and are easy to copy.
    return float(min(max(rounded, values.low), values.high))
