"""Where a report goes without --out: `results/NAME`, or `results/NAME-2` and so on if that would lose another."""

import contextlib
import glob
import itertools
import re
from collections.abc import Callable, Collection
from pathlib import Path

import pandas as pd

from harness.core.digests import digest_of
from harness.core.errors import UsageError

from .records import RunRecord, TrialRecord
from .store import CLAIMS, FINDINGS, PLAN, REPORT, TRIALS, Save, Store, UnreadablePlan, as_json
from .written_files import WrittenFiles

_DATASET_FIELDS = {"name", "content_hash", "splits_hash", "metric", "options", "sweep"}
_LIMITS = {"timeout_seconds", "memory_limit_bytes"}  # They decide whether a trial ends, but not what it asks.


def for_run(first: Path, plan: RunRecord) -> Path:
    """A report is replaced only by one that answers all of its questions again."""
    asked = _questions_of(plan)
    keys = {trial.key for trial in plan.trials}

    def overlap(store: Store) -> int | None:
        try:
            earlier = _questions_of(store.read_plan())
        except UnreadablePlan:  # Only the trials can still tell what was asked here.
            logged = store.read_log()
            if not logged:
                return 0
            return None if keys.isdisjoint(logged) else 1
        return 1 + len(earlier) if earlier <= asked else None

    def suitability(folder: Path) -> int | None:
        score = overlap(Store(folder))
        if score is not None:
            Store(folder).check_room_for(plan)
        return score

    return _choose(first, suitability)


def for_studies(first: Path, names: Collection[str]) -> Path:
    """A report is replaced only by one that has all of its studies."""

    def suitability(folder: Path) -> int | None:
        check_room_for_studies(folder)
        try:
            earlier = set(pd.read_csv(folder / CLAIMS, dtype=str, keep_default_na=False)["study"].str.removeprefix("'"))
        except FileNotFoundError, pd.errors.EmptyDataError:
            return 0
        return len(earlier) if earlier <= set(names) else None

    return _choose(first, suitability)


def check_room_for_studies(folder: Path) -> None:
    if (folder / PLAN).exists() or (folder / TRIALS).exists():
        raise UsageError(f"{folder} holds another report. Choose another --out, so that it is not overwritten.")
    WrittenFiles(folder).refuse_foreign([CLAIMS, FINDINGS, REPORT])


def copy_finished_trials(first: Path, store: Store, keys: Collection[str], save: Save) -> None:
    """Copies from the other folders of the same name, so that a new folder repeats no fit that they hold."""
    wanted = set(keys) - store.read_log().keys()
    if not wanted:
        return
    candidates: list[tuple[TrialRecord, Store]] = []
    for other in (Store(folder) for folder in _existing(first) if folder != store.folder):
        with contextlib.suppress(UsageError):
            other.read_plan()  # A newer format is not read.
            wanted -= {key for key, trial in other.read_log().items() if trial is None}  # --fresh has discarded these.
            candidates += [(trial, other) for trial in other.finished(wanted).values()]
    candidates.sort(key=lambda pair: pair[0].invocation)
    newest = {trial.key: (trial, other) for trial, other in candidates if trial.key in wanted}
    for trial, other in newest.values():
        save(trial, other.read_predictions(trial))


def _choose(first: Path, suitability: Callable[[Path], int | None]) -> Path:
    """Returns the most suitable folder that exists, or else a new one. None or a UsageError rules a folder out."""
    existing = _existing(first)
    suitable: dict[Path, int] = {}
    for folder in filter(Path.is_dir, existing):
        with contextlib.suppress(UsageError):
            if (score := suitability(folder)) is not None:
                suitable[folder] = score
    if suitable:
        return max(suitable, key=suitable.__getitem__)
    numbered = (first.with_name(f"{first.name}-{number}") for number in itertools.count(2))
    return next(folder for folder in itertools.chain([first], numbered) if folder not in existing)


def _existing(first: Path) -> list[Path]:
    """Returns `first` and its numbered siblings, as far as they exist, in the order of their numbers."""
    candidates = first.parent.glob(f"{glob.escape(first.name)}*")
    paths = [path for path in candidates if re.fullmatch(r"(-\d+)?", path.name.removeprefix(first.name))]
    return sorted(paths, key=lambda path: (len(path.name), path.name))


def _questions_of(plan: RunRecord) -> set[tuple[str, bytes, bytes]]:
    """A question is an estimator on a dataset under settings. Code is no part of it: a mended plugin asks the same."""
    settings = [digest_of(origin.settings.model_dump(exclude=_LIMITS)) for origin in plan.origins]
    datasets = {}
    for dataset in plan.datasets:
        fields = dataset.model_dump(include=_DATASET_FIELDS)
        fields["options"] = sorted(item for item in dataset.options.items() if item[0] != "metric")
        datasets[dataset.name] = as_json(fields)
    return {(settings[trial.origin], datasets[trial.dataset], as_json(trial.estimator)) for trial in plan.trials}
