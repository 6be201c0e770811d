"""What each estimator was asked for and what it did, and the machines that it ran on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic_core import to_json

from harness.analysis.dataset_results import DatasetResults, EstimatorResults, machines_of
from harness.analysis.results import Results
from harness.core.wording import count, listing
from harness.reports import cells, formatting
from harness.reports.document import Block, Cell, CodeBlock, Paragraph, ReportTable, Section
from harness.storage.machine import Machine
from harness.storage.records import EstimatorRecord, Settings, TrialRecord

_VALUES_LISTED = 6


def tuning(results: DatasetResults) -> list[Block]:
    rows = []
    for index in results.order:
        estimator = results.estimators[index]
        if np.isnan(estimator.median("candidates")):
            continue
        for split, trial in enumerate(estimator.trials):
            if trial and trial.candidates:
                repeat, fold = divmod(split, results.dataset.folds)
                chosen = ", ".join(f"{name}={value!r}" for name, value in trial.tuned_parameters.items())
                row = [
                    cells.name(estimator.name),
                    Cell(f"{repeat}, {fold}", split),
                    cells.number(trial.candidates),
                    cells.cost(estimator, "tuning_seconds", trial.tuning_seconds),
                    Cell(chosen or "the untuned settings"),
                ]
                rows.append(row)
    if not rows:
        return []
    columns = ["Estimator", "Repeat, fold", "Candidates", "Tuning time", "Chosen"]
    note = "Each split has a search of its own, inside its training rows. Its time is not in the fit time."
    return [ReportTable("Chosen parameters", columns, rows, note, "prose")]


def estimators(run: Results) -> list[Block]:
    by_name: dict[str, list[EstimatorResults]] = defaultdict(list)
    for results in run.by_dataset:
        for estimator in results.estimators:
            by_name[estimator.name].append(estimator)

    rows = []
    effective_parameters: list[Block] = []
    for record in run.plan.estimators:
        by_dataset = by_name[record.name]
        trials = [trial for estimator in by_dataset for trial in estimator.trials if trial and trial.n_train]
        rows.append(_estimator_row(by_dataset[0], trials))
        effective_parameters += _effective_parameters(record.name, trials)
    note = "Loading (imports and compilation) and the warm-up are outside the fit time. A shared import counts once."
    columns = ["Estimator", "Built with", "Could not honour", "Loading", "Warm-up"]
    return [ReportTable("Estimators", columns, rows, note, "prose"), *effective_parameters]


def _estimator_row(on_first_dataset: EstimatorResults, trials: Sequence[TrialRecord]) -> list[Cell]:
    record = on_first_dataset.record
    parameters = _values_by_parameter([trial.parameters for trial in trials])
    unhonoured = dict(record.unhonoured)
    for trial in trials:
        unhonoured |= trial.unhonoured
    return [
        cells.name(record.name, record.description),
        Cell(", ".join(f"{name}={values}" for name, values in parameters.items())),
        Cell("; ".join(f"{setting}: {reason}" for setting, reason in unhonoured.items())),
        cells.cost(on_first_dataset, "load_seconds"),
        cells.cost(on_first_dataset, "warm_up_seconds"),
    ]


def _effective_parameters(estimator: str, trials: Sequence[TrialRecord]) -> list[Block]:
    parameters = _values_by_parameter([trial.effective_parameters for trial in trials])
    if not parameters:
        return []
    rows = [[Cell(name), Cell(values)] for name, values in sorted(parameters.items())]
    table = ReportTable("Effective parameters", ["Parameter", "In effect"], rows, kind="prose")
    return [Section(f"Effective parameters of {estimator}", [table], is_folded=True, subject=estimator)]


def _values_by_parameter(by_trial: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Returns each parameter's value as text. One that had several values gets a list of them, in brackets."""
    distinct = {to_json(parameters): parameters for parameters in by_trial if parameters}.values()
    texts = {}
    for name in dict.fromkeys(name for parameters in distinct for name in parameters):
        values = dict.fromkeys(str(parameters.get(name, "not set")) for parameters in distinct)
        listed = listing(values, _VALUES_LISTED)
        texts[name] = listed if len(values) == 1 else f"[{listed}]"
    return texts


def environment(run: Results) -> list[Block]:
    plan = run.plan
    blocks: list[Block] = []
    for index, (origin, letter) in enumerate(zip(plan.origins, machines_of(plan), strict=True)):
        title = "Environment"
        if plan.is_merged:
            title = formatting.with_machine(f"Environment of {origin.name}", letter)
        blocks += [
            facts_table(title, _origin_facts(run, index)),
            Paragraph("To reproduce it, from the folder that it was started in:", "quiet"),
            CodeBlock(origin.command),
        ]
    return blocks


def facts_table(title: str, facts: Mapping[str, str]) -> ReportTable:
    return ReportTable(title, [title, ""], [[Cell(name), Cell(fact)] for name, fact in facts.items()], kind="prose")


def _origin_facts(run: Results, origin_index: int) -> dict[str, str]:
    plan = run.plan
    origin = plan.origins[origin_index]
    planned = [trial for trial in plan.trials if trial.origin == origin_index]
    estimator_names = {trial.estimator for trial in planned}
    dataset_names = {trial.dataset for trial in planned}
    records = [estimator for estimator in plan.estimators if estimator.name in estimator_names]
    datasets = [dataset for dataset in plan.datasets if dataset.name in dataset_names and not dataset.sweep]
    invocations = {run.trials[trial.key].invocation for trial in planned if trial.key in run.trials}
    return machine_facts(origin.environment, records) | {
        "Settings": _describe_settings(origin.settings),
        "Run at": ", ".join(sorted(invocations)),
        "Data (SHA-256)": ", ".join(f"{dataset.name} {dataset.content_hash[:16]}" for dataset in datasets),
    }


def _describe_settings(settings: Settings) -> str:
    limits = f"timeout {settings.timeout_seconds:g} s, memory limit {formatting.size(settings.memory_limit_bytes)}"
    return f"{settings.mode} mode, seed {settings.seed}, {count(settings.threads, 'thread')}, {limits}"


def machine_facts(machine: Machine, records: Iterable[EstimatorRecord]) -> dict[str, str]:
    """Describes a machine, and the libraries that these estimators used on it."""
    libraries = dict(machine.libraries)
    for record in records:
        libraries |= record.libraries
    facts = {"Machine": f"{machine.processor}, {count(machine.cores, 'core')}, {machine.memory_gib} GiB"}
    if machine.gpu:
        facts["GPU"] = machine.gpu
    facts["System"] = f"{machine.system}, Python {machine.python}"
    facts["Libraries"] = ", ".join(f"{name} {version}" for name, version in sorted(libraries.items()))
    facts["Peak memory"] = machine.memory_method
    return facts
