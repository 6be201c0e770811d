"""OpenML's datasets, tasks and suites, through its own client, which keeps them in the user's cache folder."""

import atexit
import contextlib
import json
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import harness

from . import openml_patches

_PATIENCE_SECONDS = 5
_ATTEMPTS = 2


def _receipt(kind: str, number: int) -> Path:
    """A file that says that something is wholly in the cache, so that it needs no network."""
    import openml

    return Path(openml.config.get_cache_directory(), "gbdt-harness", f"{kind}-{number}.json")


def _make_cache_writable() -> None:
    """Without a writable home, as in a container, downloads last as long as this process."""
    import openml

    folder = Path(openml.config.get_cache_directory())
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        temporary = tempfile.mkdtemp(prefix="openml-")
        atexit.register(shutil.rmtree, temporary, ignore_errors=True)
        openml.config.set_root_cache_directory(temporary)


@contextlib.contextmanager
def _fetching(kind: str, number: Any) -> Iterator[Any]:
    import openml
    import requests
    import urllib3

    if not isinstance(number, int) or number < 1:
        raise harness.UsageError(f"An OpenML {kind} is named by its number, as in openml:1590 or openml-task:7592.")
    if not _receipt(kind, number).exists():
        _make_cache_writable()
    receipt = _receipt(kind, number)
    config = openml.config
    settings = {"connection_n_retries": _ATTEMPTS, "show_progress": sys.stderr.isatty()}
    before = {name: getattr(config, name) for name in settings}
    try:
        vars(config).update(settings)
        if not receipt.exists():
            requests.head(config.server, timeout=_PATIENCE_SECONDS)  # Without a network, this fails soonest.
            print(f"Downloading {kind} {number} from OpenML...", file=sys.stderr, flush=True)
        with warnings.catch_warnings(action="ignore"), openml_patches.applied():  # It warns about its own future.
            yield openml
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        advice = "Check the network; what was downloaded before needs none."
        raise harness.UsageError(f"Can't reach OpenML at {config.server} ({type(error).__name__}). {advice}") from error
    except openml.exceptions.PyOpenMLError as error:
        raise harness.UsageError(f"OpenML says: {error.message.splitlines()[0].removesuffix(' - None')}.") from error
    finally:
        vars(config).update(before)
    if not receipt.exists():
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def _as_dataset(source: Any, named: str | None, task: Any = None, splits: Any = None) -> harness.Dataset:
    """Leaves out the columns that OpenML marks as identifiers or as to be ignored, unless one is the target."""
    import pandas as pd

    is_sparse = source.format.lower() == "sparse_arff" and source.parquet_file is None
    if is_sparse:
        table, levels, names = _sparse_data(source)
    else:
        table, _, _, names = source.get_data(include_row_id=True, include_ignore_attribute=True)
    unwanted = {source.row_id_attribute, *(source.ignore_attribute or [])}
    notes = [f"From OpenML; licence: {source.licence or 'not stated'}."]
    target = _target(named, names, unwanted, notes)
    position = names.index(target)
    features = [at for at, name in enumerate(names) if at != position and name not in unwanted]
    if is_sparse:
        X = table[:, features]
        y = pd.Series(table[:, position].toarray(), name=target)
        if position in levels:
            y = y.map(dict(enumerate(levels[position]))).astype("category")
    else:
        X, y = table.iloc[:, features], table.iloc[:, position]
    if task is None and y.nunique() > 2:
        if y.dtype == "category":
            task = "multiclass"
        elif y.dtype.kind in "iuf":
            task = "regression"
    return harness.Dataset(X, y, task, notes, splits=splits, name=source.name)


def _target(named: str | None, names: list[str], unwanted: set[str], notes: list[str]) -> str:
    if not named:
        last = [name for name in names if name not in unwanted][-1]
        notes.append(f"OpenML names no target, so the last column, {last}, was taken; --target chooses.")
        return last
    if named in names:
        return named
    # OpenML puts commas between several targets, but one name may hold a comma too.
    several = [part.strip() for part in named.split(",")]
    if not set(several) <= set(names):
        raise harness.UsageError(f"OpenML names the target {named!r}, but the data has no such column.")
    notes.append(f"OpenML names the targets {', '.join(several)}. The first was taken; --target and --drop choose.")
    return several[0]


def _sparse_data(source: Any) -> tuple[Any, dict[int, list[str]], list[str]]:
    """The client's `get_data` fails on sparse files under pandas 3, and loses empty rows at their end.

    Nominal values are their codes. Also returns what those stand for, by column, and the columns' names.
    """
    import arff
    import numpy as np
    import scipy.sparse

    values = []
    columns = []
    ends = [0]
    with Path(source.data_file).open(encoding="utf-8") as file:
        content = arff.load(file, encode_nominal=True, return_type=arff.LOD_GEN)
        for row in content["data"]:
            columns += row.keys()
            values += row.values()
            ends.append(len(values))
    attributes = content["attributes"]
    matrix = scipy.sparse.csr_array((np.array(values, float), columns, ends), (len(ends) - 1, len(attributes)))
    levels = {at: kind for at, (_, kind) in enumerate(attributes) if isinstance(kind, list)}
    return matrix.tocsc(), levels, [name for name, _ in attributes]


def dataset(id: Any = None) -> harness.Dataset:
    with _fetching("dataset", id) as openml:
        source = openml.datasets.get_dataset(id, download_data=True)
        return _as_dataset(source, source.default_target_attribute)


def task(id: Any = None) -> harness.Dataset:
    with _fetching("task", id) as openml:
        source = openml.tasks.get_task(id, download_splits=True, download_data=True)
        if not isinstance(source, openml.OpenMLClassificationTask | openml.OpenMLRegressionTask):
            raise harness.UsageError(f"It is a task of {source.task_type}, not of classification or regression.")
        repeats, folds, _ = source.get_split_dimensions()
        splits = [
            [source.get_train_test_split_indices(fold, repeat) for fold in range(folds)] for repeat in range(repeats)
        ]
        kind = "regression" if isinstance(source, openml.OpenMLRegressionTask) else "multiclass"
        return _as_dataset(source.get_dataset(download_data=True), source.target_name, kind, splits)


def suite(id: Any = None) -> list[str]:
    with _fetching("suite", id) as openml:
        if not (receipt := _receipt("suite", id)).exists():  # the client does not keep a suite's list
            tasks = json.dumps(openml.study.get_suite(id).tasks)
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.write_text(tasks, "utf-8")
        return [f"openml-task:{number}" for number in json.loads(receipt.read_text("utf-8"))]


@harness.hookimpl
def harness_datasets() -> list[harness.DatasetSpec]:
    return [
        harness.DatasetSpec("openml", dataset, "A dataset from OpenML by its number, as in openml:1590"),
        harness.DatasetSpec("openml-task", task, "An OpenML task, with its own splits, as in openml-task:7592"),
        harness.DatasetSpec("openml-suite", suite, "Every task of an OpenML suite, as in openml-suite:457"),
    ]
