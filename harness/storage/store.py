"""A run's folder: `run.json` holds the latest plan, and `trials.jsonl` every trial that ever ended there."""

import contextlib
import fcntl
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.core.errors import UsageError
from harness.core.writing import append_line, as_utf8, write_whole, writing_to
from harness.scoring import Predictions

from . import predictions
from .records import FORMAT_VERSION, Discarded, RunRecord, TrialRecord
from .written_files import WrittenFiles, checksum_of

PLAN = "run.json"
TRIALS = "trials.jsonl"
PREDICTIONS = "predictions"
RESULTS = "results.csv"
SUMMARY = "summary.csv"
REPORT = "report.html"
COMPARISONS = "comparisons.csv"
OVERALL = "overall.csv"
BIAS_VARIANCE = "bias_variance.csv"
CLAIMS = "claims.csv"
FINDINGS = "findings.csv"

type Save = Callable[[TrialRecord, Predictions | None], None]


class UnreadablePlan(UsageError):
    """`run.json` is missing, damaged or another program's."""


def safe_name(name: str) -> str:
    """Returns a name that a file or a folder may have."""
    return re.sub(r"[^\w.=+-]+", "_", name.replace(" + ", "_"))[:80].strip("._") or "data"


def predictions_file(key: str) -> str:
    return f"{PREDICTIONS}/{key}.parquet"


def as_json(value: Any, indent: int | None = None) -> bytes:
    return as_utf8(json.dumps(value, ensure_ascii=False, indent=indent))


@dataclass(frozen=True)
class Store:
    folder: Path

    def read_plan(self) -> RunRecord:
        try:
            plan = json.loads((self.folder / PLAN).read_bytes())
            if (version := plan["format_version"]) > FORMAT_VERSION:
                raise UsageError(f"{self.folder} has format {version}, from a newer release. Upgrade to open it.")
            return RunRecord.model_validate(plan)
        except UsageError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            if self.read_log():
                raise UnreadablePlan(
                    f"{self.folder / PLAN} is damaged or missing. To mend it, repeat the command that made the folder."
                ) from error
            raise UnreadablePlan(f"{self.folder} is not a run's folder: it has no readable {PLAN} of ours.") from error

    def read_log(self) -> dict[str, TrialRecord | None]:
        """The latest record under each key, or None if that has been discarded."""
        latest: dict[str, TrialRecord | None] = {}
        for entry in map(_parse_line, self._read_lines()):
            if isinstance(entry, TrialRecord):
                latest[entry.key] = entry
            elif isinstance(entry, Discarded):
                latest |= dict.fromkeys(entry.discarded)
        return latest

    def read_trials(self) -> dict[str, TrialRecord]:
        return {key: trial for key, trial in self.read_log().items() if trial}

    def finished(self, keys: Iterable[str]) -> dict[str, TrialRecord]:
        """Returns the trials under these keys that succeeded, and whose predictions are intact."""
        stored = self.read_trials()
        succeeded = [stored[key] for key in keys if key in stored and stored[key].status == "ok"]
        return {trial.key: trial for trial in succeeded if self._has_predictions(trial)}

    def read_predictions(self, trial: TrialRecord) -> Predictions | None:
        """Returns None if the file has been deleted or damaged."""
        content = self._read_predictions(trial)
        return None if content is None else predictions.from_parquet(content)

    def check_room_for(self, plan: RunRecord) -> None:
        """Raises UsageError if recording `plan` here and reporting on it would harm what the folder holds."""
        files = WrittenFiles(self.folder)
        try:
            if self.read_plan().is_merged != plan.is_merged:
                held = "a run of its own" if plan.is_merged else "merged runs"
                raise UsageError(f"{self.folder} holds {held}. Choose another --out, so that it is not overwritten.")
        except UnreadablePlan:
            if not (files.has_written(PLAN) or self.read_log()):
                files.refuse_foreign([PLAN, TRIALS])
        if files.has_written(CLAIMS):
            raise UsageError(f"{self.folder} holds studies. Choose another --out, so that they are not overwritten.")
        files.refuse_foreign(_reports_of(plan))

    @contextlib.contextmanager
    def recording(self, plan: RunRecord, discard: Collection[str] = ()) -> Iterator[Save]:
        """Make `plan` the folder's latest, and yield a function that saves a trial at once.

        The trials saved so far under the keys in `discard` count as not run from now on.
        """
        self.check_room_for(plan)
        with self._locked():
            if discard:
                append_line(self.folder / TRIALS, as_json(Discarded(discarded=list(discard)).model_dump()))
            self._write_plan(plan)
            yield self._save

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        with writing_to(self.folder / TRIALS):
            file = (self.folder / TRIALS).open("ab")
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UsageError(f"Another run is using {self.folder}. Wait for it, or choose another --out.") from None
            yield

    def _write_plan(self, plan: RunRecord) -> None:
        files = WrittenFiles(self.folder)
        try:
            self.read_plan()
        except UnreadablePlan:
            if files.is_foreign(PLAN):  # Damage can't be told from an edit, so a copy is kept.
                with writing_to(self.folder / PLAN):
                    damaged = (self.folder / PLAN).read_bytes()
                write_whole(self.folder / f"{PLAN}.damaged-{checksum_of(damaged)[:8]}", damaged)
        files.replace(PLAN, as_json(plan.model_dump(), indent=1))

    def _save(self, trial: TrialRecord, predicted: Predictions | None) -> None:
        if predicted is not None:
            content = predictions.to_parquet(predicted)
            write_whole(self.folder / predictions_file(trial.key), content)
            trial = trial.updated(predictions_checksum=checksum_of(content))
        append_line(self.folder / TRIALS, as_json(trial.model_dump()))

    def _read_lines(self) -> list[bytes]:
        path = self.folder / TRIALS
        try:
            return path.read_bytes().splitlines() if os.path.lexists(path) else []
        except OSError as error:
            raise UsageError(f"Can't read {path}: {error.strerror}.") from error

    def _has_predictions(self, trial: TrialRecord) -> bool:
        if trial.predictions_checksum is None:  # Format 1 has no checksums.
            return self.read_predictions(trial) is not None
        return self._read_predictions(trial) is not None

    def _read_predictions(self, trial: TrialRecord) -> bytes | None:
        try:
            content = (self.folder / predictions_file(trial.key)).read_bytes()
        except OSError:
            return None
        return content if trial.predictions_checksum in (None, checksum_of(content)) else None


def _parse_line(line: bytes) -> TrialRecord | Discarded | None:
    """Returns None for a line that was cut short, whose trial then runs again."""
    with contextlib.suppress(ValidationError):
        return TrialRecord.model_validate_json(line, extra="ignore")
    with contextlib.suppress(ValidationError):
        return Discarded.model_validate_json(line)
    with contextlib.suppress(ValueError):  # Format 1 may hold lone surrogates, which only `json` reads.
        return TrialRecord.model_validate_json(as_json(json.loads(line)), extra="ignore")
    return None


def _reports_of(plan: RunRecord) -> Iterator[str]:
    """Yields the names of the files that a report on the plan may have."""
    yield from (RESULTS, SUMMARY, REPORT)
    if len(plan.estimators) > 1:
        yield COMPARISONS
    if len(plan.estimators) > 1 and sum(dataset.sweep is None for dataset in plan.datasets) > 1:
        yield OVERALL
    if any(origin.settings.pairs_of_halves for origin in plan.origins):
        yield BIAS_VARIANCE
