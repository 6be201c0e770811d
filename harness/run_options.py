"""What a run is asked to do, by its call or by a suite file in TOML. The two have the same names."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from harness.core.errors import UsageError, describe
from harness.core.spec_strings import ENV, ParsedSpec, parse_as_search
from harness.data.loading.sources import DatasetEntry, is_file
from harness.data.options import DataOptions, Name, Names, listed
from harness.execution.backend import BackendOptions
from harness.execution.tuning import DEFAULT_BUDGET, parse_budget
from harness.planning.sweeps import MAX_THREADS
from harness.planning.virtual_envs import requirements
from harness.plugin_api.specs import Device, Mode
from harness.storage.records import Settings
from harness.workers.measuring import gpu
from harness.workers.measuring.cpu_load import usable_cores
from harness.workers.measuring.memory_limit import memory_bytes

_PAIRS_OF_HALVES = 5

Several = Annotated[list[Any], BeforeValidator(listed)]


class _DataTable(DataOptions):
    source: Any = None
    name: Name | None = None


class RunOptions(DataOptions):
    """The options about data apply to every dataset that does not set its own."""

    suite: str | None = None
    data: Several = Field(default=[])
    estimators: Several = Field(default=[], validation_alias=AliasChoices("estimators", "estimator"))
    plugins: Several = Field(default=[], validation_alias=AliasChoices("plugins", "plugin"))
    mode: Mode | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    threads: Annotated[int, Field(ge=1, le=MAX_THREADS)] | None = None
    device: Device = "cpu"
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 3600.0
    memory_limit: Name | None = None
    budget: Name | None = None
    sweep: Names = Field(default=[])
    out: Path | None = None
    fresh: bool = False
    in_process: bool = False
    bias_variance: bool = False
    scheduler: Name | None = None

    def settings(self, default_mode: Mode) -> Settings:
        """A budget alone asks for tuning."""
        mode = self.mode
        if mode is None:
            mode = "tuned" if self.budget else default_mode
        if self.budget and mode != "tuned":
            raise UsageError(f"--budget belongs to --mode tuned; the {mode} mode searches nothing.")
        if self.scheduler and self.in_process:
            raise UsageError("--in-process runs the trials in this process, so it takes no --scheduler.")
        if self.device == "cuda":
            if self.scheduler or self.in_process:
                raise UsageError("--device cuda works with neither --scheduler nor --in-process.")
            gpu.find()  # A missing GPU is reported before the data is loaded.
        pairs = self.repeats if "repeats" in self.model_fields_set else _PAIRS_OF_HALVES
        return Settings(
            mode=mode,
            seed=self.seed,
            threads=self.threads or usable_cores(),
            timeout_seconds=self.timeout,
            memory_limit_bytes=memory_bytes(self.memory_limit),
            budget=parse_budget(self.budget or DEFAULT_BUDGET) if mode == "tuned" else None,
            device=self.device,
            in_process=self.in_process,
            pairs_of_halves=pairs if self.bias_variance else 0,
        )

    def backend_options(self) -> BackendOptions:
        return BackendOptions(self.scheduler, self.threads, self.memory_limit, self.device, self.in_process)

    def data_options(self) -> dict[str, Any]:
        return {name: value for name, value in self.stated().items() if name in DataOptions.model_fields}

    def entries(self, where: str = "") -> list[DatasetEntry]:
        return [_entry(item, f"{where}data[{number}].") for number, item in enumerate(self.data, 1)]


def _entry(item: Any, where: str) -> DatasetEntry:
    if not isinstance(item, Mapping):
        return item if isinstance(item, DatasetEntry) else DatasetEntry(item, {})
    options = _DataTable.checked(item, where).stated()
    if options.get("source") is None:
        raise UsageError(f"{where}source is missing: it names the file or the dataset.")
    return DatasetEntry(options.pop("source"), options, options.pop("name", None))


def read_suite_file(path: Path) -> RunOptions:
    """The file's paths count from its own folder."""
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Can't read the suite file {path}. {describe(error)}") from error
    options = RunOptions.checked(content, f"{path}: ")
    entries = options.entries(f"{path}: ")
    _check_texts(path, options, entries)
    folder = path.parent

    stated = _with_test_in(folder, options.stated())
    stated["data"] = [
        DatasetEntry(_located_in(folder, str(entry.source)), _with_test_in(folder, entry.options), entry.name)
        for entry in entries
    ]
    if options.estimators:
        stated["estimators"] = [label for text in options.estimators for label in _with_envs_in(folder, text)]
    stated["plugins"] = [_located_in(folder, name) for name in options.plugins]
    stated["out"] = folder / options.out if options.out else None
    return RunOptions.checked(stated)


def _check_texts(path: Path, options: RunOptions, entries: list[DatasetEntry]) -> None:
    """In a Python call these options also take objects, so their types let anything through."""
    tests = [options.test, *(entry.options.get("test") for entry in entries)]
    values_by_key = {
        "estimators": options.estimators,
        "plugins": options.plugins,
        "data": [entry.source for entry in entries],
        "test": [test for test in tests if test is not None],
    }
    for key, values in values_by_key.items():
        for value in values:
            if not isinstance(value, str):
                raise UsageError(f"{path}: {key} can't hold {value!r}: it must be text, as on the command line.")


def _located_in(folder: Path, name: str) -> str | Path:
    return folder / name if is_file(folder / name) else name


def _with_test_in(folder: Path, options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _located_in(folder, value) if key == "test" else value for key, value in options.items()}


def _with_envs_in(folder: Path, estimator: str) -> Iterator[str]:
    for request in parse_as_search(estimator).in_each_env():
        if request.env is not None:
            env = requirements.relative_to(request.env, folder)
            request = ParsedSpec(request.name, request.params | {ENV: env}, request.grid)
        yield request.label
