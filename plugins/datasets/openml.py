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

    if not isinstance(number, int) or number < 1:
        raise harness.UsageError(f"An OpenML {kind} is named by its number, as in openml:1590 or openml-task:7592.")
    if not _receipt(kind, number).exists():
        _make_cache_writable()
    receipt, config = _receipt(kind, number), openml.config
    settings = {"connection_n_retries": _ATTEMPTS, "show_progress": sys.stderr.isatty()}
    before = {name: getattr(config, name) for name in settings}
    try:
        vars(config).update(settings)
        if not receipt.exists():
            requests.head(config.server, timeout=_PATIENCE_SECONDS)  # the client itself would wait for ever
            print(f"Downloading {kind} {number} from OpenML...", file=sys.stderr, flush=True)
        with warnings.catch_warnings(action="ignore"):  # about its own future
            yield openml
    except requests.RequestException as error:
        advice = "Check the network; what was downloaded before needs none."
        raise harness.UsageError(f"Can't reach OpenML at {config.server} ({type(error).__name__}). {advice}") from error
    except openml.exceptions.PyOpenMLError as error:
        raise harness.UsageError(f"OpenML says: {error.message.splitlines()[0].removesuffix(' - None')}.") from error
    finally:
        vars(config).update(before)
    if not receipt.exists():
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def _as_dataset(source: Any, target: str | None, task: Any = None, splits: Any = None) -> harness.Dataset:
    """Without the columns that OpenML marks as identifiers or as to be ignored."""
    is_sparse = source.format.lower() == "sparse_arff" and source.parquet_file is None
    table, _, is_nominal, names = _sparse_data(source) if is_sparse else source.get_data()
    notes = [f"From OpenML; licence: {source.licence or 'not stated'}."]
    if target is None or target not in names:
        target = names[-1]
        notes.append(f"OpenML names no single target, so the last column, {target}, was taken; --target chooses.")
    position = names.index(target)
    if is_sparse:
        X, y = table[:, [at for at in range(len(names)) if at != position]], table[:, position].toarray()
    else:
        X, y = table.drop(columns=target), table[target]
    if task is None and y.dtype.kind in "iuf" and len(set(y)) > 2:
        task = "multiclass" if is_nominal[position] else "regression"
    return harness.Dataset(X, y, task, notes, splits=splits, name=source.name)


def _sparse_data(source: Any) -> tuple[Any, None, list[bool], list[str]]:
    """What `get_data` would give, but that it fails on sparse files under pandas 3. Nominal values are their codes."""
    import arff
    import numpy as np
    import scipy.sparse

    with Path(source.data_file).open(encoding="utf-8") as file:
        content = arff.load(file, encode_nominal=True, return_type=arff.COO)
    (values, rows, columns), attributes = content["data"], content["attributes"]
    matrix = scipy.sparse.csc_array((np.array(values, float), (rows, columns)), (max(rows) + 1, len(attributes)))
    unwanted = [source.row_id_attribute, *(source.ignore_attribute or [])]
    kept = [at for at, (name, _) in enumerate(attributes) if name not in unwanted]
    return (
        matrix[:, kept],
        None,
        [isinstance(attributes[at][1], list) for at in kept],
        [attributes[at][0] for at in kept],
    )


def dataset(id: Any = None) -> harness.Dataset:
    with _fetching("dataset", id) as openml:
        source = openml.datasets.get_dataset(id, download_data=True)
        return _as_dataset(source, source.default_target_attribute)


def task(id: Any = None) -> harness.Dataset:
    with _fetching("task", id) as openml:
        own = openml.tasks.get_task(id, download_splits=True, download_data=True)
        if not isinstance(own, openml.OpenMLClassificationTask | openml.OpenMLRegressionTask):
            raise harness.UsageError(f"It is a task of {own.task_type}, not of classification or regression.")
        repeats, folds, _ = own.get_split_dimensions()
        splits = [
            [own.get_train_test_split_indices(fold, repeat)[1] for fold in range(folds)] for repeat in range(repeats)
        ]
        kind = "regression" if isinstance(own, openml.OpenMLRegressionTask) else "multiclass"
        return _as_dataset(own.get_dataset(download_data=True), own.target_name, kind, splits)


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
