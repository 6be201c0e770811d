"""What changed from the old results of some estimators to their new results on the same splits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from harness.analysis.dataset_results import FAILURES, EstimatorResults
from harness.analysis.results import Results
from harness.core.errors import UsageError
from harness.core.spec_strings import label_without_env
from harness.core.wording import listing
from harness.statistics.means import LEVEL, Interval, fdr_adjusted, holm_adjusted

from .cost_tests import FEWEST_SPLITS, CostTest, cost_tests, has_like_costs
from .pairs import Pair, pairs_between, pairs_within
from .tolerances import Aspect, Tolerances

_ASPECT_OF_COST: dict[str, Aspect] = {"fit_seconds": "time", "predict_seconds": "time", "peak_memory_mib": "memory"}


@dataclass(frozen=True)
class Change:
    dataset: str
    estimator: str
    what: str  # a metric, a cost, or "failures"
    old: float
    new: float
    size: Interval  # new less old for a metric, and new over old for a cost
    p_value: float
    is_worse: bool


@dataclass(frozen=True)
class Changes:
    """If `old` and `new` are one run, the changes are those between the environments of its estimators."""

    old: Results
    new: Results
    tolerances: Tolerances = field(default_factory=Tolerances)

    def __post_init__(self) -> None:
        for run in (self.old, self.new):
            if run.not_run:
                raise UsageError(f"{run.folder} is not finished. Repeat its command, and then compare.")
        if self.is_one_run and not self._pairs:
            raise UsageError(f"{self.old.folder} has no estimator in two environments. Name a second run.")
        if not self._pairs:
            causes = " ".join(self.not_judged)
            raise UsageError(f"The runs have no estimator in common on the same data and splits. {causes}")

    @property
    def is_one_run(self) -> bool:
        return self.old is self.new

    @property
    def ok(self) -> bool:
        """Nothing got significantly worse."""
        return not any(change.is_worse for change in self.significant)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each significant change."""
        names = ["dataset", "estimator", "what", "old", "new", "change", "low", "high", "p_value", "is_worse"]
        rows = [vars(change) | vars(change.size) | {"change": change.size.value} for change in self.significant]
        return pd.DataFrame(rows, columns=names)

    @cached_property
    def significant(self) -> list[Change]:
        """The regressions come first."""
        found = [*self._in_failures(), *self._in_accuracy(), *self._in_costs()]
        return sorted(found, key=lambda change: not change.is_worse)

    @property
    def compared(self) -> int:
        return len(self._pairs)

    @property
    def sensitivity(self) -> float | None:
        """The least ratio of fit times that would have been listed, for a typical estimator over all its datasets."""
        tests = self._cost_tests.get("fit_seconds", [])
        broadest = {test.estimator: test.log_ratio for test in tests if not test.is_lower_bound}
        margins = [mean.margin_at(LEVEL / len(tests)) for mean in broadest.values()]
        return max(math.exp(np.median(margins)), 1 + self.tolerances.cost) if margins else None

    @property
    def versions(self) -> list[str]:
        """What else differs, and may be the cause."""
        found: dict[str, None] = {}
        for pair in self._pairs:
            is_searched = any(estimator.origin.settings.mode == "tuned" for estimator in pair.both.estimators)
            with_parameters = not is_searched and bool(pair.old.succeeded and pair.new.succeeded)
            old = _circumstances(pair.old, with_parameters)
            new = _circumstances(pair.new, with_parameters)
            for name in dict.fromkeys([*old, *new]):
                if old.get(name) != new.get(name):
                    found[f"{name}: {old.get(name, 'not set')} → {new.get(name, 'not set')}"] = None
        return list(found)

    @cached_property
    def not_judged(self) -> list[str]:
        """Sentences on what could not be compared, and why."""
        return [*self._unpaired_datasets(), *self._unpaired_estimators(), *self._unscored(), *self._unmeasured()]

    @cached_property
    def _pairs(self) -> list[Pair]:
        if self.is_one_run:
            return pairs_within(self.new.by_dataset)
        return pairs_between(self.old.by_dataset, self.new.by_dataset)

    @cached_property
    def _cost_tests(self) -> dict[str, list[CostTest]]:
        costs = [cost for cost, aspect in _ASPECT_OF_COST.items() if aspect in self.tolerances.aspects]
        return {cost: list(cost_tests(self._pairs, cost)) for cost in costs}

    def _in_failures(self) -> Iterator[Change]:
        """A trial that is now skipped, or has no score, has stopped working too."""
        for pair in self._pairs:
            old, new = np.isnan(pair.both.losses).sum(axis=1).tolist()
            if old != new or pair.new.count(*FAILURES) > pair.old.count(*FAILURES):
                size = Interval(new - old, np.nan, np.nan)
                yield Change(pair.both.dataset.name, pair.new.name, "failures", old, new, size, np.nan, new >= old)

    def _in_accuracy(self) -> Iterator[Change]:
        if "accuracy" not in self.tolerances.aspects:
            return
        # Scores that are the same on every split pose no question, and so don't count among the tests.
        pairs = [pair for pair in self._pairs if abs(pair.both.differences.value[1, 0]) > 0]
        p_values = fdr_adjusted(np.array([pair.both.differences.p_value[1, 0] for pair in pairs]))
        for pair, p_value in zip(pairs, p_values, strict=True):
            both = pair.both
            size = both.differences.interval(1, 0)
            if p_value < LEVEL and abs(size.value) > self.tolerances.loss * both.shortfalls[0]:
                old, new = both.score(both.dataset.metric).value
                is_worse = (size.value < 0) == both.higher_is_better
                yield Change(both.dataset.name, pair.new.name, both.dataset.metric, old, new, size, p_value, is_worse)

    def _in_costs(self) -> Iterator[Change]:
        for cost, tests in self._cost_tests.items():
            p_values = holm_adjusted(np.array([test.log_ratio.p_value for test in tests]))
            for test, p_value in zip(tests, p_values, strict=True):
                is_large = abs(test.log_ratio.value) > math.log1p(self.tolerances.cost)
                if p_value < LEVEL and is_large and test.is_resolved:
                    ratio = test.log_ratio.interval().exp()
                    yield Change(
                        test.dataset, test.estimator, cost, test.old, test.new, ratio, p_value, ratio.value > 1
                    )

    def _unpaired_datasets(self) -> Iterator[str]:
        old = {dataset.name: dataset for dataset in self.old.plan.datasets}
        new = {dataset.name: dataset for dataset in self.new.plan.datasets}
        for name in dict.fromkeys([*old, *new]):
            if name not in old or name not in new:
                yield f"Only {(self.old if name in old else self.new).folder} has {name}."
            elif old[name].content_hash != new[name].content_hash:
                yield f"The data of {name} differs."
            elif old[name].splits_hash != new[name].splits_hash:
                yield f"The splits of {name} differ; use the same --seed, --folds and --repeats."

    def _unpaired_estimators(self) -> Iterator[str]:
        paired = {estimator.name for pair in self._pairs for estimator in pair.both.estimators}
        old = {estimator.name for estimator in self.old.plan.estimators}
        new = {estimator.name for estimator in self.new.plan.estimators}
        if self.is_one_run:
            yield from (f"{name} ran in one environment only." for name in sorted(new - paired))
            return
        yield from (f"Only {self.old.folder} has {name}." for name in sorted(old - new - paired))
        yield from (f"Only {self.new.folder} has {name}." for name in sorted(new - old - paired))

    def _unscored(self) -> Iterator[str]:
        if never := [pair for pair in self._pairs if not pair.old.succeeded and not pair.new.succeeded]:
            yield f"No trial succeeded, old or new, for {_named(never)}."

    def _unmeasured(self) -> Iterator[str]:
        """Each pair is named under the first cause that applies to it."""
        aspects = [aspect for aspect in self.tolerances.aspects if aspect != "accuracy"]
        tested = {
            (_ASPECT_OF_COST[cost], id(pair))
            for cost, tests in self._cost_tests.items()
            for test in tests
            if not test.is_lower_bound
            for pair in test.pairs
        }
        causes: dict[str, list[Pair]] = {}
        for pair in self._pairs:
            lacking = " and ".join(aspect for aspect in aspects if (aspect, id(pair)) not in tested)
            if lacking and pair.old.succeeded and pair.new.succeeded and not pair.new.record.is_baseline:
                causes.setdefault(f"The {lacking} of {{}} could not be judged: {_cause(pair)}.", []).append(pair)
        for sentence, pairs in causes.items():
            yield sentence.replace("{}", _named(pairs))


def _cause(pair: Pair) -> str:
    """Why its costs were not tested."""
    if pair.old.threads != pair.new.threads:
        return "the number of threads differs; give both runs the same --threads"
    if not has_like_costs(pair):
        return "the processor differs"
    if any(not estimator.is_timed(trial) for estimator in pair.both.estimators for trial in estimator.succeeded):
        return "other programs took CPU time from the trials; repeat the runs' commands to time them again"
    if not pair.had_like_speed.all():
        return "the machine's own speed changed, so only a large change would show; try --threads 1, or env= in one run"
    return f"it takes {FEWEST_SPLITS} splits or more; use --folds or --repeats"


def _named(pairs: list[Pair]) -> str:
    return listing((f"{pair.new.name} on {pair.both.dataset.name}" for pair in pairs), most=6)


def _circumstances(estimator: EstimatorResults, with_parameters: bool) -> dict[str, object]:
    machine = estimator.origin.environment
    settings = estimator.origin.settings
    name = label_without_env(estimator.name)
    parameters = estimator.succeeded[0].parameters if with_parameters else {}
    return {
        **machine.libraries,
        **estimator.record.libraries,
        "Python": estimator.record.python or machine.python,
        "system": machine.system,
        "processor": machine.processor,
        "mode": settings.mode,
        "budget": str(settings.budget or "not set"),
        "threads": estimator.threads,
        f"the code of {name}": estimator.record.code[:8],
        **{f"{key} of {name}": value for key, value in parameters.items()},
    }
