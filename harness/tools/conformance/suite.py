"""Running the checks, each fit in a process of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from harness.core.errors import UsageError
from harness.core.failures import Failure
from harness.core.spec_strings import ParsedSpec
from harness.core.tasks import TASK_NAMES, Task
from harness.planning.configured_estimator import ConfiguredEstimator, configure_estimator
from harness.planning.fingerprints import Fingerprinter
from harness.plugin_api.registry import Registry
from harness.storage.records import Settings
from harness.workers.isolation.client import Worker, WorkerCallbacks, WorkerKind
from harness.workers.messages import Limits

from .checks import checks_of
from .subjects import Fault, NotApplicable, Subject

_FEW_ROUNDS = 12


@dataclass(frozen=True)
class Outcome:
    estimator: str
    check: str
    status: Literal["ok", "failed", "skipped"]
    message: str = ""
    details: str = ""


@dataclass(frozen=True, repr=False)
class Conformance:
    outcomes: Sequence[Outcome]

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]

    @property
    def ok(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        lines = [f"{one.estimator}, {one.check}: {one.message}" for one in self.failures]
        return "\n".join(lines) or "Every check passed."

    __repr__ = __str__


def run_checks(requests: Sequence[ParsedSpec], settings: Settings, registry: Registry) -> Iterator[Outcome]:
    fingerprinter, subjects = Fingerprinter(), {}
    for request in requests:
        brief = _with_few_rounds(request, registry)
        made = {
            task: configure_estimator(brief, Task.named(task), settings, registry, fingerprinter) for task in TASK_NAMES
        }
        subjects[request.label] = (
            request.name,
            {task: one for task, one in made.items() if isinstance(one, ConfiguredEstimator)},
        )
        if not subjects[request.label][1] and isinstance(refusal := made["binary"], Failure):
            raise UsageError(f"{request.name} can't be checked: {refusal.message}.")
    bundles = {one.bundle: label for label, (_, own) in subjects.items() for one in own.values()}
    limits = Limits(settings.timeout_seconds, settings.memory_limit_bytes)
    with Worker(bundles, WorkerKind(threads=1), limits, WorkerCallbacks()) as worker:
        for label, (name, contenders) in subjects.items():
            yield from _outcomes(label, Subject(registry.estimator(name), contenders, worker))


def _with_few_rounds(request: ParsedSpec, registry: Registry) -> ParsedSpec:
    spec = registry.estimator(request.name)
    has_rounds = spec.vocabulary is not None and "n_estimators" in spec.vocabulary.names
    is_free = has_rounds and not request.params and "n_estimators" not in spec.params
    return replace(request, params={"n_estimators": _FEW_ROUNDS}) if is_free else request


def _outcomes(label: str, subject: Subject) -> Iterator[Outcome]:
    """If its plain output is wrong, the other checks would only say so again."""
    is_broken = False
    for name, check in checks_of(subject):
        try:
            if is_broken and not name.endswith("output"):
                raise NotApplicable("mend its output first")
            check()
        except (Fault, UsageError) as fault:
            is_broken |= name == f"{subject.task} output"
            yield Outcome(label, name, "failed", *fault.args)
        except NotApplicable as reason:
            yield Outcome(label, name, "skipped", reason.args[0])
        else:
            yield Outcome(label, name, "ok")
