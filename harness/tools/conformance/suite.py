"""Running the checks, each fit in a process of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from harness.core.errors import UsageError
from harness.core.failures import Failure
from harness.core.spec_strings import ParsedSpec
from harness.core.tasks import TASK_NAMES, Task
from harness.planning.configured_estimator import ConfiguredEstimator, configure_estimator
from harness.planning.fingerprints.fingerprinter import Fingerprinter
from harness.plugin_api.registry import Registry
from harness.storage.records import Settings
from harness.workers.isolation.client import Worker, WorkerCallbacks, WorkerKind
from harness.workers.messages import EstimatorCode, JobLimits

from .checks import Check, checks_of
from .subjects import CheckFailed, NotApplicable, Subject

_FEW_ROUNDS = 12


@dataclass(frozen=True)
class CheckResult:
    estimator: str
    check: str
    status: Literal["ok", "failed", "skipped"]
    message: str = ""
    details: str = ""


@dataclass(frozen=True, repr=False)
class Conformance:
    outcomes: Sequence[CheckResult]

    @property
    def failures(self) -> list[CheckResult]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]

    @property
    def ok(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [f"{failure.estimator}, {failure.check}: {failure.message}" for failure in self.failures]
        return "\n".join(lines) or "Every check passed."

    __repr__ = __str__


def run_checks(requests: Sequence[ParsedSpec], settings: Settings, registry: Registry) -> Iterator[CheckResult]:
    fingerprinter = Fingerprinter()
    requests_by_label = {request.label: request for request in requests}
    configurations = {}
    codes: dict[EstimatorCode, str] = {}
    for label, request in requests_by_label.items():
        configurations[label] = _configure_for_each_task(request, settings, registry, fingerprinter)
        codes |= {configured.code: label for configured in configurations[label].values()}
    limits = JobLimits(settings.timeout_seconds, settings.memory_limit_bytes)
    with Worker(codes, WorkerKind(threads=1), limits, WorkerCallbacks()) as worker:
        for label, request in requests_by_label.items():
            yield from _results(label, Subject(registry.estimator(request.name), configurations[label], worker.run))


def _configure_for_each_task(
    request: ParsedSpec, settings: Settings, registry: Registry, fingerprinter: Fingerprinter
) -> dict[Task, ConfiguredEstimator]:
    """It leaves out the tasks that the estimator does not take, and raises UsageError if none is left."""
    request = _with_few_rounds(request, registry)
    configurations = {}
    refusals = []
    for task in map(Task.named, TASK_NAMES):
        configured = configure_estimator(request, task, settings, registry, fingerprinter)
        if isinstance(configured, Failure):
            refusals.append(configured)
        else:
            configurations[task] = configured
    if not configurations:
        raise UsageError(f"{request.name} can't be checked: {refusals[0].message}.")
    return configurations


def _with_few_rounds(request: ParsedSpec, registry: Registry) -> ParsedSpec:
    spec = registry.estimator(request.name)
    has_rounds = spec.vocabulary is not None and "n_estimators" in spec.vocabulary.names
    if has_rounds and not request.params and "n_estimators" not in spec.params:
        return replace(request, params={"n_estimators": _FEW_ROUNDS})
    return request


def _results(label: str, subject: Subject) -> Iterator[CheckResult]:
    """If the estimator's plain output is wrong, the other checks would only say so again."""
    is_output_wrong = False
    for check in checks_of(subject):
        if is_output_wrong and check.output_task is None:
            yield CheckResult(label, check.name, "skipped", "mend its output first")
            continue
        result = _result_of(label, check)
        if result.status == "failed" and check.output_task == subject.task:
            is_output_wrong = True
        yield result


def _result_of(label: str, check: Check) -> CheckResult:
    try:
        check.run()
    except CheckFailed as failure:
        return CheckResult(label, check.name, "failed", failure.message, failure.details)
    except UsageError as error:
        return CheckResult(label, check.name, "failed", str(error))
    except NotApplicable as reason:
        return CheckResult(label, check.name, "skipped", str(reason))
    return CheckResult(label, check.name, "ok")
