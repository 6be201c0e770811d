"""The checks. Each raises CheckFailed, with what to change, or NotApplicable."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from harness.core.errors import UnknownParameter, UsageError
from harness.core.tasks import Task
from harness.execution.split_fitting import SplitFit
from harness.plugin_api.specs import MetricSpec, Range
from harness.plugin_api.vocabulary import Fixed
from harness.workers.messages import Detail, LearningWarning

from . import datasets
from .datasets import InputKind
from .subjects import (
    CheckFailed,
    FitFailed,
    NotApplicable,
    Subject,
    predict_alike,
    skill_score,
)

_MIN_SKILL = 0.1
_MAX_CORES_FOR_A_THREAD = 1.25
_SECONDS_TO_JUDGE_THREADS = 0.05
_MAX_ROWS_TO_JUDGE_THREADS = 100_000
_INPUT_KINDS: tuple[InputKind, ...] = ("categories", "missing", "sparse")
# Each parameter's two values should give different models on the numeric table.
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
_OUTPUT_RULES = {
    "regression": "predict must return a finite number for each row.",
    "binary": "predict_proba must return two columns, for the labels 0 and 1, that add up to 1 in each row.",
    "multiclass": "predict_proba must return a column for each of the labels 0..K-1, adding up to 1 in each row.",
}


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[], None]
    output_task: Task | None = None  # It is set for a check of the estimator's plain output.


def checks_of(subject: Subject) -> Iterator[Check]:
    for task in subject.configurations:
        yield Check(f"{task.name} output", partial(_output, subject, task), output_task=task)
    yield Check("input left unchanged", partial(_input_unchanged, subject))
    yield Check("seeding", partial(_seeding, subject))
    yield Check("thread count", partial(_threads, subject))
    handles = subject.configurations[subject.task].setup.handles
    for kind in _INPUT_KINDS:
        if getattr(handles, kind):
            yield Check(f"handles {kind}", partial(_capability, subject, kind))
    yield Check("sample weights", partial(_weights, subject))
    if _declares(subject, "early_stopping_rounds"):
        yield Check("early stopping", partial(_early_stopping, subject))
        yield Check("early stopping on a metric", partial(_stopping_on_metric, subject))
    for name, values in _values_to_contrast(subject).items():
        yield Check(f"{name} has an effect", partial(_effect, subject, name, values))


def _declares(subject: Subject, name: str) -> bool:
    """Whether its vocabulary lets a shared parameter be set."""
    names = subject.spec.vocabulary.names if subject.spec.vocabulary else {}
    return name in names and not isinstance(names[name], Fixed)


def _values_to_contrast(subject: Subject) -> dict[str, tuple[Any, ...]]:
    contrasts: dict[str, tuple[Any, ...]] = {}
    for name, values in (subject.spec.search_space or {}).items():
        if name not in subject.spec.params:
            contrasts[name] = (values.low, values.high) if isinstance(values, Range) else tuple(values)
    return contrasts | {name: pair for name, pair in _CONTRASTS.items() if _declares(subject, name)}


@contextlib.contextmanager
def _advising(advice: str) -> Iterator[None]:
    """Adds advice to the message of a fit that fails."""
    try:
        yield
    except FitFailed as failure:
        raise CheckFailed(f"{failure.message.rstrip('.')}. {advice}", failure.details) from None


def _require_skill(subject: Subject, fit: SplitFit, task: Task, advice: str) -> None:
    if skill_score(fit, task) < _MIN_SKILL and not subject.spec.is_baseline:
        raise CheckFailed(f"It learned nothing of an easy table. {advice}")


def _output(subject: Subject, task: Task) -> None:
    rule = "" if subject.spec.base else f"fit(X, y) must take a matrix and a vector, and {_OUTPUT_RULES[task.name]} "
    with _advising(f"{rule}If it is not meant for {task.name} tasks, name those that it is for in its `tasks`."):
        fit = subject.fit(datasets.numeric(task), Detail.AUDIT)
    if problems := fit.inspection.problems:
        raise CheckFailed(f"{problems[0].rstrip('.')}. Mend that method, which the report relies on.")
    order = ", and that the columns of predict_proba follow the labels" if task.is_classification else ""
    advice = f"Check that fit keeps what it learns{order}. A baseline declares is_baseline=True."
    _require_skill(subject, fit, task, advice)


def _input_unchanged(subject: Subject) -> None:
    task = subject.task
    for dataset in (datasets.numeric(task), datasets.decided_by("missing", task), datasets.decided_by("sparse", task)):
        try:
            changed = subject.fit(dataset, Detail.AUDIT).inspection.changed_inputs
        except FitFailed:  # Another check reports that.
            continue
        if changed:
            raise CheckFailed(f"It wrote into {' and '.join(changed)}. Make a copy before changing it.")


def _seeding(subject: Subject) -> None:
    dataset = datasets.numeric(subject.task)
    sampling = {"subsample": 0.5}
    try:
        subject.fit(dataset, **sampling)
    except UsageError, FitFailed:
        sampling = {}
    first = subject.fit(dataset, **sampling)
    if not predict_alike(first, subject.fit(dataset, **sampling)):
        raise CheckFailed(
            "Two fits gave different predictions. Take the keyword random_state, and draw all chance from it."
        )
    with contextlib.suppress(UsageError):
        if sampling and predict_alike(first, subject.fit(dataset, **sampling, random_state=12345)):
            raise CheckFailed(
                "With subsample=0.5, another seed gave the same model. Pass random_state on to the sampling."
            )


def _threads(subject: Subject) -> None:
    rows = datasets.ROWS
    while rows <= _MAX_ROWS_TO_JUDGE_THREADS:
        costs = subject.fit(datasets.numeric(subject.task, rows, features=20)).costs
        if costs.fit_seconds >= _SECONDS_TO_JUDGE_THREADS:  # A briefer fit does not show its use of the cores.
            break
        rows *= 5
    else:
        raise NotApplicable("it fits too quickly to tell")
    cores = costs.fit_cpu_seconds / costs.fit_seconds
    if cores > _MAX_CORES_FOR_A_THREAD:
        raise CheckFailed(
            f"Told to use one thread, it kept {cores:.1f} cores busy. Take the keyword n_jobs, and pass it on."
        )


def _capability(subject: Subject, kind: InputKind) -> None:
    advice = f"Make it take that input, or drop {kind}=True from its Handles and the harness will convert it."
    with _advising(advice):
        fit = subject.fit(datasets.decided_by(kind, subject.task))
    _require_skill(subject, fit, subject.task, advice)


def _weights(subject: Subject) -> None:
    advice = "Use sample_weight in fit, or drop that keyword and it will be skipped on weighted data."
    with _advising(advice):
        first = subject.fit(datasets.contradictory(subject.task, favoured_half=0))
        second = subject.fit(datasets.contradictory(subject.task, favoured_half=1))
    if predict_alike(first, second):
        raise CheckFailed(f"Opposite weights gave the same model. {advice}")


def _early_stopping(subject: Subject) -> None:
    advice = "With early_stopping_rounds, fit gets validation=(X, y), and must stop and set n_estimators_."
    with _advising(advice):
        fit = subject.fit(
            datasets.contradictory(subject.task), Detail.MEASURE, n_estimators=300, early_stopping_rounds=2
        )
    rounds = fit.inspection.description.rounds
    if rounds is None or rounds >= 300:
        raise CheckFailed(f"On a table with nothing to learn, it reported {rounds} rounds of 300. {advice}")


def _stopping_on_metric(subject: Subject) -> None:
    """The metric rewards predictions that hardly differ, so it is best at the start."""
    advice = "With the keyword stopping, fit must call its score and is_done each round, and keep its best_rounds."
    metric = MetricSpec("spread", lambda y, prediction: prediction.std(axis=0).sum())
    dataset = datasets.numeric(subject.task)
    with _advising(advice):
        fit = subject.fit(dataset, Detail.MEASURE, metric, n_estimators=10, early_stopping_rounds=5)
    description = fit.inspection.description
    if LearningWarning.IGNORED_METRIC in description.warnings:
        raise NotApplicable("its fit takes no keyword stopping, so it stops on its own loss whatever --metric says")
    if description.rounds != 1:
        raise CheckFailed(f"The metric was best after one round, but it kept {description.rounds}. {advice}")


def _effect(subject: Subject, name: str, values: tuple[Any, ...]) -> None:
    """A refusal passes too, and so does a variant's ValueError on a parameter that it only inherited."""
    dataset = datasets.numeric(subject.task)
    try:
        first, *others = (subject.fit(dataset, **{name: value}) for value in values)
    except UnknownParameter as error:
        raise CheckFailed(f"{error} Mend the name in its search space.") from None
    except UsageError as error:
        raise NotApplicable(f"refused: {error}") from None
    except FitFailed as failure:
        if subject.spec.base and failure.is_value_error:
            raise NotApplicable(f"refused: {failure.message}") from None
        message = f"{failure.message}. Mend its translation of {name}, or stop declaring it."
        raise CheckFailed(message, failure.details) from None
    if others and all(predict_alike(first, other) for other in others):
        shown = " and ".join(f"{name}={value!r}" for value in values)
        raise CheckFailed(
            f"{shown} gave the same model. Pass it on, or declare it harness.Fixed, or stop declaring it."
        )
