"""The checks. Each raises Fault, with what to change, or NotApplicable."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from harness.core.errors import UsageError
from harness.core.tasks import TaskName
from harness.plugin_api.specs import MetricSpec, Range
from harness.plugin_api.vocabulary import Fixed
from harness.workers.learning_checks import IGNORED_METRIC
from harness.workers.messages import Detail

from .subjects import ROWS, Attempt, Fault, NotApplicable, Subject, decided_by, numbers, torn

_LEAST_SKILL = 0.1
_MOST_CORES_FOR_A_THREAD, _SECONDS_TO_JUDGE_THREADS, _MOST_ROWS_TO_JUDGE_THREADS = 1.25, 0.05, 100_000
# Two values that should give different models on `numbers`.
_CONTRASTS: dict[str, tuple[Any, Any]] = {
    "n_estimators": (2, 9),
    "learning_rate": (0.05, 0.5),
    "max_depth": (1, 4),
    "max_leaves": (2, 12),
    "max_bins": (3, 100),
    "reg_lambda": (1, 1000),
    "reg_alpha": (0, 50),
    "min_child_weight": (1, 80),
    "min_samples_leaf": (1, 80),
    "min_split_gain": (0, 40),
    "subsample": (1.0, 0.5),
    "colsample": (1.0, 0.34),
}
_HOW_TO_ANSWER = {
    "regression": "predict must return a finite number for each row.",
    "binary": "predict_proba must return two columns, for the labels 0 and 1, that add up to 1 in each row.",
    "multiclass": "predict_proba must return a column for each of the labels 0..K-1, adding up to 1 in each row.",
}

type Check = Callable[[], None]


def checks_of(subject: Subject) -> Iterator[tuple[str, Check]]:
    for task in subject.contenders:
        yield f"{task} output", partial(_output, subject, task)
    yield "input left unchanged", partial(_input_unchanged, subject)
    yield "seeding", partial(_seeding, subject)
    yield "thread count", partial(_threads, subject)
    contender = subject.contenders[subject.task]
    for kind in ("categories", "missing", "sparse"):
        if getattr(contender.setup.handles, kind):
            yield f"handles {kind}", partial(_capability, subject, kind)
    yield "sample weights", partial(_weights, subject)
    names = subject.spec.vocabulary.names if subject.spec.vocabulary else {}
    if not isinstance(names.get("early_stopping_rounds", Fixed(None)), Fixed):
        yield "early stopping", partial(_early_stopping, subject)
        yield "early stopping on a metric", partial(_stopping_on_metric, subject)
    declared = {name: pair for name, pair in _CONTRASTS.items() if not isinstance(names.get(name, Fixed(0)), Fixed)}
    searched = {
        name: (own.low, own.high) if isinstance(own, Range) else tuple(own)
        for name, own in (subject.spec.search_space or {}).items()
        if name not in subject.spec.params
    }
    for name, values in (searched | declared).items():
        yield f"{name} has an effect", partial(_effect, subject, name, values)


@contextlib.contextmanager
def _advising(advice: str) -> Iterator[None]:
    """For a trial that fails."""
    try:
        yield
    except Fault as fault:
        raise Fault(f"{fault.args[0].rstrip('.')}. {advice}", *fault.args[1:]) from None


def _learned(subject: Subject, attempt: Attempt, advice: str) -> None:
    if attempt.skill < _LEAST_SKILL and not subject.spec.is_baseline:
        raise Fault(f"It learned nothing of an easy table. {advice}")


def _output(subject: Subject, task: TaskName) -> None:
    advice = "" if subject.spec.base else f"fit(X, y) must take a matrix and a vector, and {_HOW_TO_ANSWER[task]} "
    with _advising(f"{advice}If it is not meant for {task} tasks, name those that it is for in its `tasks`."):
        attempt = subject.try_on(numbers(task), Detail.AUDIT)
    for problem in attempt.outcome.findings.problems:
        raise Fault(f"{problem.rstrip('.')}. Mend that method, which the report relies on.")
    order = "" if task == "regression" else ", and that the columns of predict_proba follow the labels"
    _learned(subject, attempt, f"Check that fit keeps what it learns{order}. A baseline declares is_baseline=True.")


def _input_unchanged(subject: Subject) -> None:
    for dataset in (numbers(subject.task), *(decided_by(kind, subject.task) for kind in ("missing", "sparse"))):
        with contextlib.suppress(Fault):  # another check reports that
            if changed := subject.try_on(dataset, Detail.AUDIT).outcome.findings.changed_inputs:
                break
    else:
        return
    raise Fault(f"It wrote into {' and '.join(changed)}. Make a copy before changing it.")


def _seeding(subject: Subject) -> None:
    dataset, sampling = numbers(subject.task), {}
    with contextlib.suppress(UsageError, Fault):
        subject.try_on(dataset, subsample=0.5)
        sampling = {"subsample": 0.5}
    first, again = (subject.try_on(dataset, **sampling) for _ in range(2))
    if not first.is_like(again):
        raise Fault("Two fits gave different predictions. Take the keyword random_state, and draw all chance from it.")
    with contextlib.suppress(UsageError):
        if sampling and first.is_like(subject.try_on(dataset, **sampling, random_state=12345)):
            raise Fault("With subsample=0.5, another seed gave the same model. Pass random_state on to the sampling.")


def _threads(subject: Subject) -> None:
    """A fit must be long enough to show its use of the cores."""
    rows = ROWS
    while (
        costs := subject.try_on(numbers(subject.task, rows, 20)).outcome.costs
    ).fit_seconds < _SECONDS_TO_JUDGE_THREADS:
        if (rows := 5 * rows) > _MOST_ROWS_TO_JUDGE_THREADS:
            raise NotApplicable("it fits too quickly to tell")
    if (cores := costs.fit_cpu_seconds / costs.fit_seconds) > _MOST_CORES_FOR_A_THREAD:
        raise Fault(f"Told to use one thread, it kept {cores:.1f} cores busy. Take the keyword n_jobs, and pass it on.")


def _capability(subject: Subject, kind: str) -> None:
    advice = f"Make it take that input, or drop {kind}=True from its Handles and the harness will convert it."
    with _advising(advice):
        attempt = subject.try_on(decided_by(kind, subject.task))
    _learned(subject, attempt, advice)


def _weights(subject: Subject) -> None:
    advice = "Use sample_weight in fit, or drop that keyword and it will be skipped on weighted data."
    with _advising(advice):
        first, second = (subject.try_on(torn(subject.task, favoured)) for favoured in (0, 1))
    if first.is_like(second):
        raise Fault(f"Opposite weights gave the same model. {advice}")


def _early_stopping(subject: Subject) -> None:
    advice = "With early_stopping_rounds, fit gets validation=(X, y), and must stop and set n_estimators_."
    with _advising(advice):
        unweighted = dataclasses.replace(torn(subject.task, 0), weights=None)
        rounds = subject.try_on(
            unweighted, Detail.MEASURE, n_estimators=300, early_stopping_rounds=2
        ).outcome.findings.rounds
    if rounds is None or rounds >= 300:
        raise Fault(f"On a table with nothing to learn, it reported {rounds} rounds of 300. {advice}")


def _stopping_on_metric(subject: Subject) -> None:
    """The metric rewards predictions that hardly differ, so it is best at the start."""
    advice = "With the keyword stopping, fit must call its score and is_done each round, and keep its best_rounds."
    metric = MetricSpec("spread", lambda y, prediction: prediction.std(axis=0).sum())
    with _advising(advice):
        attempt = subject.try_on(
            numbers(subject.task), Detail.MEASURE, metric, n_estimators=10, early_stopping_rounds=5
        )
    found = attempt.outcome.findings
    if IGNORED_METRIC in found.warnings:
        raise NotApplicable("its fit takes no keyword stopping, so it stops on its own loss whatever --metric says")
    if found.rounds != 1:
        raise Fault(f"The metric was best after one round, but it kept {found.rounds}. {advice}")


def _effect(subject: Subject, name: str, values: tuple[Any, ...]) -> None:
    """A refusal is an honest answer too, and so is a variant's error on a parameter that it only inherited."""
    try:
        first, *others = (subject.try_on(numbers(subject.task), **{name: value}) for value in values)
    except UsageError as error:
        if "Unknown parameter" in str(error):
            raise Fault(f"{error} Mend the name in its search space.") from None
        raise NotApplicable(f"refused: {error}") from None
    except Fault as fault:
        if subject.spec.base and fault.args[0].startswith("ValueError"):
            raise NotApplicable(f"refused: {fault.args[0]}") from None
        raise Fault(
            f"{fault.args[0]}. Mend its translation of {name}, or stop declaring it.", *fault.args[1:]
        ) from None
    if others and all(map(first.is_like, others)):
        shown = " and ".join(f"{name}={value!r}" for value in values)
        raise Fault(f"{shown} gave the same model. Pass it on, or declare it harness.Fixed, or stop declaring it.")
