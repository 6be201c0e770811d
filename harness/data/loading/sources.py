"""Loading what `-d` names: a file, a registered dataset, or a value handed over from Python."""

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
from harness.data.checks.duplicates import with_copies_marked
from harness.data.checks.questions import about_leaks
from harness.data.options import ABOUT_OWN_TABLES, DataOptions
from harness.data.readers.compression import bare_name
from harness.data.readers.formats import open_table
from harness.data.sheets import Sheet, is_frame
from harness.data.table import Table, UserDataset, matrix_names
from harness.data.value_types import plain_dataset
from harness.plugin_api.registry import Registry
from harness.plugin_api.specs import Dataset, DatasetSpec

from .building import make_table
from .column_roles import as_dataset
from .dataset_overrides import in_pandas, recast, recast_matrix, with_test
from .target_column import with_target_checked

type Source = str | Path | pd.DataFrame | Dataset | DatasetSpec

type _Opened = tuple[str, str | None, Sheet | Dataset]  # with its name, and the text that names its source

_ABOUT_COLUMNS = ABOUT_OWN_TABLES - {"positive", "test", "encoding", "shuffle"}
_ABOUT_A_MATRIX = {"drop", "keep", "group", "time", "missing"}


@dataclass(frozen=True)
class Entry:
    source: Source
    options: Mapping[str, Any]  # for this source alone
    name: str | None = None


@dataclass(frozen=True)
class Loaded:
    table: Table
    options: DataOptions
    source: str | None  # as `-d` would name it; None for a value handed over from Python

    @property
    def identity(self) -> tuple[object, ...]:
        table, options = self.table, self.options
        repeats = [*(table.given_tests or ()), *(table.given_trainings or ())]
        splits = [[np.packbits(rows).tobytes() for rows in folds] for folds in repeats]
        return table.content_hash, splits, options.folds, options.repeats, options.metric


def load_all(
    entries: Sequence[Entry],
    defaults: Mapping[str, Any],
    overrides: Mapping[str, Any],
    registry: Registry,
    seed: int,
    is_scored: bool = True,
) -> list[Loaded]:
    """An entry's own options stand between `defaults` and `overrides`. Only a score can be inflated by a leak."""
    any_own = any(_is_own(entry.source) for entry in entries)
    loaded: dict[str, Loaded] = {}
    for entry in entries:
        is_own = _is_own(entry.source)
        skipped = ABOUT_OWN_TABLES if any_own and not is_own else frozenset()
        below, above = ({key: own[key] for key in own.keys() - skipped} for own in (defaults, overrides))
        options = DataOptions.checked({**below, **entry.options, **above})
        with ExitStack() as files:
            for name, source, opened in _open(entry.source, options, registry, files):
                with _naming(str(entry.source) if is_file(entry.source) else name):
                    dataset = _released(_dataset(opened, options, files))
                    if is_own:
                        dataset = with_target_checked(dataset, options)
                    table = _table(entry.name or name, dataset, options, seed, may_leak=is_own and is_scored)
                    del dataset  # It is as large as the table.
                if options.test is not None:  # a run's folds are for its other datasets
                    options = options.model_copy(update={"folds": 1, "repeats": 1})
                if table.name in loaded and loaded[table.name].identity != Loaded(table, options, source).identity:
                    table = dataclasses.replace(table, name=f"{table.name} ({len(loaded) + 1})")
                loaded[table.name] = Loaded(table, options, source)
    return list(loaded.values())


def _table(name: str, dataset: Dataset, options: DataOptions, seed: int, may_leak: bool) -> Table:
    """Raises all the questions about it together."""
    own = dataset if isinstance(dataset, UserDataset) else UserDataset(dataset.X, dataset.y)
    if options.shuffle and dataset.times is not None:
        raise UsageError("--shuffle asks for random folds and --time for folds in order. Pass one of them.")
    try:
        table = with_copies_marked(
            _released(make_table(name, dataset, options, seed)), may_leak or options.test is not None
        )
    except UsageError as error:
        # Without the columns in question, there may be none left.
        is_a_consequence = bool(own.questions) and not own.readings
        raise OpenQuestions(own.questions if is_a_consequence else [*own.questions, str(error)]) from None
    if own.first_column:
        table = dataclasses.replace(table, columns=matrix_names(len(table.columns), own.first_column))
    questions = [*own.questions, *(about_leaks(table, own.unused, own.kept, options.shuffle) if may_leak else [])]
    if questions:
        raise OpenQuestions(questions)
    return table


def _released[Value](value: Value) -> Value:
    """After a step that is done with Arrow's memory, which would hold on to as much as the table takes."""
    pyarrow.default_memory_pool().release_unused()
    return value


def is_file(source: object) -> bool:
    try:
        return isinstance(source, str | Path) and Path(source).is_file()
    except OSError, ValueError:  # too long for a path
        return False


def _is_own(source: Source) -> bool:
    return is_file(source) or is_frame(source) or isinstance(source, Dataset)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except OpenQuestions as error:
        raise OpenQuestions(error.questions, name) from None
    except UsageError as error:
        raise UsageError(f"{name}: {error}") from None


def _open(source: Source, options: DataOptions, registry: Registry, files: ExitStack) -> Iterator[_Opened]:
    if _is_own(source):
        name = bare_name(Path(source)) if isinstance(source, str | Path) else ""
        with _naming(str(source) if name else "data"):
            opened = _open_own(source, options, files)
        yield name or "data", str(source) if is_file(source) else None, opened
    elif isinstance(source, DatasetSpec):
        yield from _call(source, spec_strings.ParsedSpec(source.name, {}), source.name, options, registry, files)
    elif not isinstance(source, str | Path):
        raise UsageError(f"Can't take a {type(source).__name__} as data. Wrap arrays in harness.Dataset(X, y).")
    else:
        # `openml:61` is short for `openml[id=61]`.
        text = re.sub(r"^([\w-]+):([^\[\]/\\]+)$", r"\1[id=\2]", str(source))
        name = text.partition("[")[0].strip()
        if name not in registry.datasets.values and (
            isinstance(source, Path) or "/" in name or "." in name or Path(name).is_dir()
        ):
            raise UsageError(
                f"{source} is a folder; name a file in it." if Path(name).is_dir() else f"There is no file {source}."
            )
        for request in spec_strings.parse(text):
            label = request.label if text == str(source) else str(source)
            yield from _call(registry.datasets[request.name], request, label, options, registry, files)


def _open_own(source: Any, options: DataOptions, files: ExitStack) -> Sheet | Dataset:
    if isinstance(source, Dataset):
        return plain_dataset(in_pandas(source))
    if is_frame(source):
        return Sheet.of_frame(source)
    if not is_file(source):
        raise UsageError(f"there is no file {source}.")
    return open_table(Path(source), options, files)


def _call(
    spec: DatasetSpec,
    request: spec_strings.ParsedSpec,
    label: str,
    options: DataOptions,
    registry: Registry,
    files: ExitStack,
) -> Iterator[_Opened]:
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
        yield (
            f"{result.name} ({label})" if result.name else label,
            label if spec.name in registry.datasets.values else None,
            in_pandas(result),
        )
    elif isinstance(result, list) and all(isinstance(member, str) for member in result):
        for member in result:
            yield from _open(member, options, registry, files)
    else:
        raise UsageError(f"The dataset {spec.name} must return harness.Dataset(X, y), not {type(result).__name__}.")


def _dataset(opened: Sheet | Dataset, options: DataOptions, files: ExitStack) -> Dataset:
    test = None
    if options.test is not None:
        with _naming("in the test set"):
            test = _open_own(options.test, options, files)
    if isinstance(opened, Sheet) and not isinstance(test, Dataset):
        return as_dataset(opened, options, test)
    if isinstance(opened, Sheet) or isinstance(test, Sheet):
        raise UsageError("the test set must have the same form as the training set.")
    if test is not None:
        opened = with_test(opened, test)
    about_columns = set(_ABOUT_COLUMNS & options.model_fields_set)
    if scipy.sparse.issparse(opened.X):
        about_columns.discard("target")
    if not about_columns:
        return opened
    if isinstance(opened.X, pd.DataFrame):
        return recast(opened, options)
    if idle := sorted(f"--{name}" for name in about_columns - _ABOUT_A_MATRIX):
        raise UsageError(f"it has no named columns, so {listing(idle)} can't apply.")
    return recast_matrix(opened, options)
