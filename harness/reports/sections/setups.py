"""What each estimator was asked for and what it did, and the machines that it ran on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic_core import to_json

from harness.analysis.dataset_results import DatasetResults, EstimatorResults, machines_of
from harness.analysis.results import Results
from harness.core.wording import count, listing
from harness.reports import cells, formatting
from harness.reports.document import Block, Cell, Code, ReportTable, Section, Text
from harness.storage.machine import Machine
from harness.storage.records import Origin, TrialRecord

_VALUES_LISTED = 6


def tuning(contest: DatasetResults) -> list[Block]:
    tuned = [contest.entrants[at] for at in contest.order if not np.isnan(contest.entrants[at].median("candidates"))]
    rows = [
        [
            cells.name(entrant.name),
            Cell(f"{split // contest.dataset.folds}, {split % contest.dataset.folds}", split),
            cells.number(trial.candidates),
            cells.cost(entrant, "tuning_seconds", trial.tuning_seconds),
            Cell(_spelled(trial.tuned_parameters) or "the untuned settings"),
        ]
        for entrant in tuned
        for split, trial in enumerate(entrant.trials)
        if trial and trial.candidates
    ]
    columns = ["Estimator", "Repeat, fold", "Candidates", "Tuning time", "Chosen"]
    note = "Each split has a search of its own, inside its training rows. Its time is not in the fit time."
    return [ReportTable("Chosen parameters", columns, rows, note, "prose")] * bool(rows)


def estimators(results: Results) -> list[Block]:
    entrants: dict[str, list[EstimatorResults]] = defaultdict(list)
    for contest in results.contests:
        for entrant in contest.entrants:
            entrants[entrant.name].append(entrant)
    rows, effective = [], list[Block]()
    for estimator in results.plan.estimators:
        trials = [trial for entrant in entrants[estimator.name] for trial in entrant.trials if trial and trial.n_train]
        unhonoured = estimator.unhonoured | {key: why for trial in trials for key, why in trial.unhonoured.items()}
        first = entrants[estimator.name][0]
        rows.append(
            [
                cells.name(estimator.name, estimator.description),
                Cell(_spelled(_across([trial.parameters for trial in trials]), str)),
                Cell("; ".join(f"{setting}: {reason}" for setting, reason in unhonoured.items())),
                *(cells.cost(first, name) for name in ("load_seconds", "warm_up_seconds")),
            ]
        )
        effective += _effective(estimator.name, trials)
    note = "Loading (imports and compilation) and the warm-up are outside the fit time. A shared import counts once."
    columns = ["Estimator", "Built with", "Could not honour", "Loading", "Warm-up"]
    return [ReportTable("Estimators", columns, rows, note, "prose"), *effective]


def _effective(name: str, trials: Sequence[TrialRecord]) -> list[Block]:
    found = _across([trial.effective_parameters for trial in trials])
    grid = ReportTable(
        "Effective parameters",
        ["Parameter", "In effect"],
        [[Cell(key), Cell(found[key])] for key in sorted(found)],
        kind="prose",
    )
    return [Section(f"Effective parameters of {name}", [grid], is_folded=True, subject=name)] * bool(found)


def _across(settings: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Each parameter with all the values that it had."""
    values = {}
    distinct = {to_json(own): own for own in settings if own}.values()
    for name in dict.fromkeys(name for own in distinct for name in own):
        values[name] = dict.fromkeys(str(own.get(name, "not set")) for own in distinct)
    return {
        name: listing(own, _VALUES_LISTED) if len(own) == 1 else f"[{listing(own, _VALUES_LISTED)}]"
        for name, own in values.items()
    }


def _spelled(parameters: Mapping[str, Any], show: Any = repr) -> str:
    return ", ".join(f"{name}={show(value)}" for name, value in parameters.items())


def environment(results: Results) -> list[Block]:
    plan, blocks = results.plan, list[Block]()
    for at, (origin, letter) in enumerate(zip(plan.origins, machines_of(plan), strict=True)):
        own = [trial for trial in plan.trials if trial.origin == at]
        names, datasets = {trial.estimator for trial in own}, {trial.dataset for trial in own}
        libraries = {
            name: version for one in plan.estimators if one.name in names for name, version in one.libraries.items()
        }
        facts = _facts(origin, libraries) | {
            "Run at": ", ".join(
                sorted({results.trials[one.key].invocation for one in own if one.key in results.trials})
            ),
            "Data (SHA-256)": ", ".join(
                f"{one.name} {one.content_hash[:16]}" for one in plan.datasets if one.name in datasets and not one.sweep
            ),
        }
        title = f"Environment of {origin.name}{f' [{letter}]' * bool(letter)}" if plan.is_merged else "Environment"
        grid = ReportTable(title, [title, ""], [[Cell(name), Cell(fact)] for name, fact in facts.items()], kind="prose")
        blocks += [
            grid,
            Text("To reproduce it, from the folder that it was started in:", "quiet"),
            Code(origin.command),
        ]
    return blocks


def _facts(origin: Origin, libraries: Mapping[str, str]) -> dict[str, str]:
    settings = origin.settings
    limits = f"timeout {settings.timeout_seconds:g} s, memory limit {formatting.size(settings.memory_limit_bytes)}"
    chosen = f"{settings.mode} mode, seed {settings.seed}, {count(settings.threads, 'thread')}, {limits}"
    return machine_facts(origin.environment, libraries) | {"Settings": chosen}


def machine_facts(machine: Machine, libraries: Mapping[str, str]) -> dict[str, str]:
    versions = sorted({**machine.libraries, **libraries}.items())
    return {
        "Machine": f"{machine.processor}, {count(machine.cores, 'core')}, {machine.memory_gib} GiB",
        **({"GPU": machine.gpu} if machine.gpu else {}),
        "System": f"{machine.system}, Python {machine.python}",
        "Libraries": ", ".join(f"{name} {version}" for name, version in versions),
        "Peak memory": machine.memory_method,
    }
