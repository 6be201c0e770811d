"""This module loads what `-d` names: a file, a registered dataset, or a value handed over from Python."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import scipy.sparse

from harness.core import spec_strings
from harness.core.errors import OpenQuestions, UsageError, describe, unknown
from harness.core.signatures import keywords_of
from harness.core.wording import listing
from harness.data.checks.duplicates import with_duplicates_marked
from harness.data.checks.questions import about_leaks
from harness.data.options import USER_TABLE_OPTIONS, DataOptions
from harness.data.readers.compression import bare_name
from harness.data.readers.formats import open_table
from harness.data.sheets import Sheet, is_frame
from harness.data.table import Table, UserDataset, matrix_names
from harness.data.value_types import plain_dataset
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import Dataset, DatasetSpec

from .building import make_table
from .dataset_overrides import in_pandas, override_frame, override_matrix
from .given_test_set import joined_datasets
from .missing_targets import with_target_checked
from .sheet_to_dataset import as_dataset

type Source = str | Path | pd.DataFrame | Dataset | DatasetSpec

_COLUMN_OPTIONS = USER_TABLE_OPTIONS - {"positive", "test", "encoding", "shuffle"}
_MATRIX_OPTIONS = {"drop", "keep", "group", "time", "missing"}


@dataclass(frozen=True)
class DatasetEntry:
    source: Source
    options: Mapping[str, Any]  # These are for this source alone.
    name: str | None = None


@dataclass(frozen=True)
class _OpenedSource:
    name: str
    source: str | None  # See `LoadedDataset.source`.
    content: Sheet | Dataset


@dataclass(frozen=True)
class LoadedDataset:
    table: Table
    options: DataOptions
    source: str | None  # This is how `-d` would name it. It is None for a value handed over from Python.

    @property
    def identity(self) -> tuple[object, ...]:
        """It is equal for two datasets that would give the same trials."""
        table = self.table
        options = self.options
        repeats = [*(table.given_tests or ()), *(table.given_trainings or ())]
        splits = [[np.packbits(rows).tobytes() for rows in folds] for folds in repeats]
        return table.content_hash, splits, options.folds, options.repeats, options.metric


def load_all(
    entries: Sequence[DatasetEntry],
    defaults: Mapping[str, Any],
    overrides: Mapping[str, Any],
    registry: Registry,
    seed: int,
    is_scored: bool = True,
) -> list[LoadedDataset]:
    """An entry's options beat `defaults`, and `overrides` beat both. Leakage is checked only if `is_scored`."""
    has_user_data = any(_is_user_data(entry.source) for entry in entries)
    by_name: dict[str, LoadedDataset] = {}
    for entry in entries:
        is_user_data = _is_user_data(entry.source)
        skipped = USER_TABLE_OPTIONS if has_user_data and not is_user_data else frozenset()
        options = DataOptions.checked({**_without(defaults, skipped), **entry.options, **_without(overrides, skipped)})
        with ExitStack() as files:
            for opened in _open(entry.source, options, registry, files):
                with _errors_prefixed_with(str(entry.source) if is_file(entry.source) else opened.name):
                    dataset = _with_options_applied(opened.content, options, files)
                    _release_arrow_memory()
                    if is_user_data:
                        dataset = with_target_checked(dataset, options)
                    may_leak = is_user_data and is_scored
                    table = _checked_table(entry.name or opened.name, dataset, options, seed, may_leak)
                    del dataset  # It is as large as the table.
                if options.test is not None:  # The run's folds and repeats are for its other datasets.
                    options = options.model_copy(update={"folds": 1, "repeats": 1})
                _add_under_unique_name(by_name, LoadedDataset(table, options, opened.source))
    return list(by_name.values())


def _without(options: Mapping[str, Any], skipped: frozenset[str]) -> dict[str, Any]:
    return {key: options[key] for key in options.keys() - skipped}


def _add_under_unique_name(by_name: dict[str, LoadedDataset], loaded: LoadedDataset) -> None:
    """A dataset that is named twice counts once. Another dataset of the same name gets a number."""
    name = loaded.table.name
    if name in by_name and by_name[name].identity != loaded.identity:
        name = f"{name} ({len(by_name) + 1})"
        loaded = dataclasses.replace(loaded, table=dataclasses.replace(loaded.table, name=name))
    by_name[name] = loaded


def _checked_table(name: str, dataset: Dataset, options: DataOptions, seed: int, may_leak: bool) -> Table:
    """Build the table, or raise all the open questions about it together."""
    user_data = dataset if isinstance(dataset, UserDataset) else UserDataset(dataset.X, dataset.y)
    questions = list(user_data.questions)
    if options.shuffle and dataset.times is not None:
        raise UsageError("--shuffle asks for random folds and --time for folds in order. Pass one of them.")
    try:
        table = make_table(name, dataset, options, seed)
        _release_arrow_memory()
        # A registered dataset may mean to test on its training rows.
        table = with_duplicates_marked(table, refuses_seen_test_set=may_leak or options.test is not None)
    except UsageError as error:
        # Without the columns in question, there may be none left. The error then only follows from the questions.
        is_a_consequence = bool(questions) and not user_data.column_formats
        raise OpenQuestions(questions if is_a_consequence else [*questions, str(error)]) from None
    if user_data.first_column:
        table = dataclasses.replace(table, columns=matrix_names(len(table.columns), user_data.first_column))
    if may_leak:
        questions += about_leaks(table, user_data.unused, user_data.kept, options.shuffle)
    if questions:
        raise OpenQuestions(questions)
    return table


def _release_arrow_memory() -> None:
    """Arrow's pool would otherwise hold on to as much freed memory as the table takes."""
    pyarrow.default_memory_pool().release_unused()


def is_file(source: object) -> bool:
    try:
        return isinstance(source, str | Path) and Path(source).is_file()
    except OSError, ValueError:  # The text is too long for a path.
        return False


def _is_user_data(source: Source) -> bool:
    return is_file(source) or is_frame(source) or isinstance(source, Dataset)


@contextmanager
def _errors_prefixed_with(name: str) -> Iterator[None]:
    try:
        yield
    except OpenQuestions as error:
        raise OpenQuestions(error.questions, name) from None
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from None


def _open(source: Source, options: DataOptions, registry: Registry, files: ExitStack) -> Iterator[_OpenedSource]:
    if _is_user_data(source):
        name = bare_name(Path(source)) if isinstance(source, str | Path) else ""
        with _errors_prefixed_with(str(source) if name else "data"):
            content = _open_user_data(source, options, files)
        yield _OpenedSource(name or "data", str(source) if is_file(source) else None, content)
    elif isinstance(source, DatasetSpec):
        request = spec_strings.ParsedSpec(source.name, {})
        yield from _open_registered(source, request, source.name, options, registry, files)
    elif isinstance(source, str | Path):
        yield from _open_by_name(source, options, registry, files)
    else:
        raise UsageError(f"Can't take a {type(source).__name__} as data. Wrap arrays in harness.Dataset(X, y).")


def _open_by_name(
    source: str | Path, options: DataOptions, registry: Registry, files: ExitStack
) -> Iterator[_OpenedSource]:
    # `openml:61` is short for `openml[id=61]`.
    text = re.sub(r"^([\w-]+):([^\[\]/\\]+)$", r"\1[id=\2]", str(source))
    name = text.partition("[")[0].strip()
    if name not in registry.datasets.values:
        if Path(name).is_dir():
            raise UsageError(f"{source} is a folder; name a file in it.")
        if isinstance(source, Path) or "/" in name or "." in name:
            raise UsageError(f"There is no file {source}.")
    for request in spec_strings.parse(text):
        label = request.label if text == str(source) else str(source)
        yield from _open_registered(registry.datasets[request.name], request, label, options, registry, files)


def _open_user_data(source: Any, options: DataOptions, files: ExitStack) -> Sheet | Dataset:
    if isinstance(source, Dataset):
        return plain_dataset(in_pandas(source))
    if is_frame(source):
        return Sheet.of_frame(source)
    if not is_file(source):
        raise UsageError(f"there is no file {source}.")
    return open_table(Path(source), options, files)


def _open_registered(
    spec: DatasetSpec,
    request: spec_strings.ParsedSpec,
    label: str,
    options: DataOptions,
    registry: Registry,
    files: ExitStack,
) -> Iterator[_OpenedSource]:
    """A spec gives a Dataset, or the names of other datasets."""
    named, takes_any = keywords_of(spec.load)
    for name in request.params:
        if name not in named and not takes_any:
            raise unknown(f"parameter of {spec.name}:", name, named)
    try:
        result = spec.load(**request.params)
    except Exception as error:
        cause = error if isinstance(error, UsageError) else describe(error)
        raise UsageError(f"The dataset {label} did not load. {cause}") from error
    if isinstance(result, Dataset):
        name = f"{result.name} ({label})" if result.name else label
        source = label if spec.name in registry.datasets.values else None
        yield _OpenedSource(name, source, in_pandas(result))
    elif isinstance(result, list) and all(isinstance(member, str) for member in result):
        for member in result:
            yield from _open(member, options, registry, files)
    else:
        raise UsageError(f"The dataset {spec.name} must return harness.Dataset(X, y), not {type(result).__name__}.")


def _with_options_applied(opened: Sheet | Dataset, options: DataOptions, files: ExitStack) -> Dataset:
    test = None
    if options.test is not None:
        with _errors_prefixed_with("in the test set"):
            test = _open_user_data(options.test, options, files)
    if isinstance(opened, Sheet) and not isinstance(test, Dataset):
        return as_dataset(opened, options, test)
    if isinstance(opened, Sheet) or isinstance(test, Sheet):
        raise UsageError("the test set must have the same form as the training set.")
    if test is not None:
        opened = joined_datasets(opened, test)
    column_options = set(_COLUMN_OPTIONS & options.model_fields_set)
    if scipy.sparse.issparse(opened.X):
        column_options.discard("target")
    if not column_options:
        return opened
    if isinstance(opened.X, pd.DataFrame):
        return override_frame(opened, options)
    if inapplicable := sorted(f"--{name}" for name in column_options - _MATRIX_OPTIONS):
        raise UsageError(f"it has no named columns, so {listing(inapplicable)} can't apply.")
    return override_matrix(opened, options)
