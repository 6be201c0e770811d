"""Models on disk: a NumPy archive of plain arrays with a JSON header. Loading one runs no code from it."""

import io
import json
import os
import shutil
import uuid
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ...boosting.custom_loss import Objective
from ...boosting.sampling.row_samplers import RowSampler
from ...core.inputs import Categories
from ...kernels.runtime.compiler import Array
from ...kernels.shared.fitted_nodes import FITTED_NODE
from ...kernels.shared.layout import NONE
from ...model.category_tables import CategoryTable
from ...model.trees import Ensemble

FORMAT_VERSION = 2  # Format 1 lacks "arrays", "column_names" and "class_dtype" in its header.
_Labels = list[Any] | dict[str, Any] | str
_ARRAYS = [field.name for field in fields(Ensemble) if field.name != "category_tables"]
_POINTING_FIELDS = ("feature", "left", "branches", "left_set", "set_size")
_RESULTS = (
    *("validation_losses_", "estimator_weights_", "estimator_errors_", "root_gains_", "root_gain_ratios_"),
    *("oob_score_", "oob_decision_function_", "oob_prediction_"),
    *("setup_bytes_", "training_bytes_", "exchanges_"),
)


def save(model: Any, path: Path) -> None:
    arrays = {name: getattr(model.ensemble_, name) for name in _ARRAYS}
    for index, category_table in enumerate(model.ensemble_.category_tables):
        arrays[_keys_name(category_table.features)] = category_table.keys
        arrays[f"values_{index}"] = category_table.values
    arrays |= {name: np.asarray(vars(model)[name]) for name in _RESULTS if name in vars(model)}
    header = {
        "format_version": FORMAT_VERSION,
        "arrays": list(arrays),
        "model": _described(model),
        "lookups": [
            (category_table.name, category_table.features) for category_table in model.ensemble_.category_tables
        ],
        "feature_names": getattr(model, "feature_names_in_", None),
        "column_names": getattr(model, "column_names_", None),
        "levels": {
            position: _pack(levels, f"levels_{position}", arrays)
            for position, levels in model.categories_.levels.items()
        },
    }
    if hasattr(model, "classes_"):
        header["classes"] = _pack(pd.Index(model.classes_), "classes", arrays)
        if model.classes_.dtype.kind in "UM":  # pandas has other types for text and dates.
            header["class_dtype"] = model.classes_.dtype.str
    content = io.BytesIO()
    np.savez(content, header=json.dumps(header, default=_plain), allow_pickle=False, **arrays)
    _write_atomically(path, content.getbuffer())


def _write_atomically(path: Path, content: memoryview) -> None:
    """Replace the file in one step, so that a failure leaves it as it was. A link to the file stays a link."""
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        path.write_bytes(content)
        return
    path = path.resolve()
    draft = path.with_name(f".model-{uuid.uuid4().hex}.draft")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def load(path: Path, classes: Mapping[str, Any]) -> Any:
    with path.open("rb") as file:
        try:
            archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
            # NumPy stops reading where an array's header tells it to, which may be short of the checksum.
            if (member := zipfile.ZipFile(file).testzip()) is not None:
                raise ValueError(f"{member} fails its checksum")
            header = json.loads(str(archive["header"]))
            if header["format_version"] <= FORMAT_VERSION:
                return _restore(_built(header["model"], classes), header, archive)
        except MemoryError:
            raise
        except Exception as error:  # The readers of ZIP, NumPy and Parquet files raise errors of many kinds.
            raise ValueError(f"{path} is not a saved model, or is damaged: {error}") from error
    raise ValueError(f"{path} has format {header['format_version']}, from a newer release. Upgrade to open it.")


def _restore(model: Any, header: dict[str, Any], archive: Mapping[str, Array]) -> Any:
    if lost := set(header.get("arrays", ())) - set(archive):
        raise ValueError(f"it lacks {min(lost)}")
    category_tables = [
        CategoryTable(name, tuple(features), archive[_keys_name(features)], archive[f"values_{index}"])
        for index, (name, features) in enumerate(header["lookups"])
    ]
    model.ensemble_ = Ensemble(**{name: archive[name] for name in _ARRAYS}, category_tables=tuple(category_tables))
    model.categories_ = Categories({int(key): _unpack(entry, archive) for key, entry in header["levels"].items()})
    model.n_features_in_ = len(model.ensemble_.levels)
    vars(model).update({name: archive[name][()] for name in _RESULTS if name in archive})
    if header["feature_names"] is not None:
        model.feature_names_in_ = np.array(header["feature_names"], object)
    if header.get("column_names") is not None:
        model.column_names_ = header["column_names"]
    if "classes" in header:
        model.classes_ = _unpack(header["classes"], archive).to_numpy(header.get("class_dtype"))
    _check(model.ensemble_, model.categories_)
    return model


def _described(value: Any) -> Any:
    """Describe a model's class and parameters in values that JSON can hold."""
    if isinstance(value, Objective) and value.predictions:
        raise TypeError("This model needs its objective's code to predict, which a saved file can't hold. Use pickle.")
    if isinstance(value, BaseEstimator):
        parameters = value.get_params(deep=False).items()
        return {
            "class": type(value).__name__,
            "parameters": {name: _described(parameter) for name, parameter in parameters},
        }
    if isinstance(value, dict):
        return {"items": list(value.items())}  # JSON would turn the keys into text
    is_only_for_fitting = callable(value) or isinstance(value, np.random.RandomState | Objective | RowSampler)
    return None if is_only_for_fitting else value


def _built(entry: Any, classes: Mapping[str, Any]) -> Any:
    if not isinstance(entry, dict):
        return entry
    if "items" in entry:
        return dict(entry["items"])
    return classes[entry["class"]](
        **{name: _built(parameter, classes) for name, parameter in entry["parameters"].items()}
    )


def _keys_name(features: Sequence[int]) -> str:
    """Name the keys of a category table. Tables of the same features share their keys."""
    return "_".join(map(str, ["keys", *features]))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"Can't save the label {value!r}. Give its column a pandas dtype other than object, or use pickle.")


def _pack(labels: pd.Index, name: str, arrays: dict[str, Array]) -> _Labels:
    """Store labels.

    Plain ones go into the header, and types such as dates or intervals into Parquet, which is slow to start.
    """
    if labels.dtype == object:
        return list(labels)
    if labels.dtype == "str" or (isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "biuf"):
        return {"dtype": str(labels.dtype), "labels": labels.tolist()}
    arrays[name] = np.frombuffer(labels.to_frame(index=False, name="labels").to_parquet(), np.uint8)
    return name


def _unpack(entry: _Labels, archive: Mapping[str, Array]) -> pd.Index:
    if isinstance(entry, list):
        return pd.Index(entry, dtype=object)
    if isinstance(entry, dict):
        return pd.Index(entry["labels"], dtype=entry["dtype"])
    return pd.Index(pd.read_parquet(io.BytesIO(archive[entry].tobytes()))["labels"]).rename(None)


def _check(trees: Ensemble, categories: Categories) -> None:
    """Check every index in a loaded model, since the kernels trust them all."""
    nodes = trees.nodes
    sizes = trees.sizes
    if nodes.dtype != FITTED_NODE or trees.roots[0] != 0 or sizes.min() < 1:
        raise ValueError("its trees are not laid end to end")
    is_split = nodes["left"] != NONE
    multiway = nodes["branches"][0] > 0
    splits = {name: nodes[name][is_split] for name in _POINTING_FIELDS}
    size = sizes.repeat(sizes)[is_split]
    position = (np.arange(len(nodes)) - trees.roots.repeat(sizes))[is_split]
    fan_outs = splits["branches"].astype(int) if multiway else np.full(len(size), 2)
    levels = trees.all_levels[splits["feature"]] * (not multiway)
    set_starts = splits["left_set"] + trees.set_origins.repeat(sizes)[is_split]
    set_bytes = np.where(splits["set_size"], 4 * splits["set_size"].astype(int), levels // 8 + 1)
    has_valid_children = (
        np.all((splits["feature"] >= 0) & (position < splits["left"]) & (splits["left"] + fan_outs <= size))
        and np.all((nodes["feature"] == NONE) == ~is_split)
        and np.array_equal(nodes["branches"] > 0, is_split & multiway)
        and np.all(nodes["branches"] >= 0)
        and fan_outs.sum() == len(nodes) - len(sizes)
    )
    is_set_in_range = (set_starts >= 0) & (set_bytes > 0) & (set_starts + set_bytes <= len(trees.left_sets))
    has_valid_sets = (
        np.array_equal(trees.levels, categories.counts(len(trees.levels)))
        and np.all((splits["left_set"] != NONE) == (levels > 0))
        and np.all((levels == 0) | is_set_in_range)
        and np.all(nodes["left_set"][~is_split] == NONE)
    )
    has_valid_depths = np.all((trees.depths >= 0) & (2 * trees.depths < sizes)) and np.all(
        is_split[trees.roots] | (trees.depths == 0)
    )
    has_valid_tables = all(
        len(table.values) == len(table.keys) + 1
        and trees.levels[list(table.features)].all()
        and min(table.features) >= 0
        for table in trees.category_tables
    )
    outputs = len(trees.initial_scores)
    has_valid_values = trees.values.shape[0] == len(nodes) and outputs > 0 and outputs % trees.values.shape[1] == 0
    if not (has_valid_children and has_valid_sets and has_valid_depths and has_valid_tables and has_valid_values):
        raise ValueError("a node points outside its tree")
