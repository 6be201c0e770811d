import errno
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import reference_impls
from reference_impls import (
    AdaBoostRegressor,
    BaggingRegressor,
    C45Classifier,
    CARTRegressor,
    CatBoostClassifier,
    GBDTRegressor,
    LightGBMClassifier,
    RandomForestClassifier,
    XGBoostClassifier,
)

FORMAT_1 = Path(__file__).parents[2] / "format_1.model"


def table():
    row = np.arange(300)
    return pd.DataFrame(
        {
            "city": np.array(["Köln", "Wien", None, "Kyiv", "Oslo"])[row % 5],
            "band": pd.cut(row % 7, 3),
            "mixed": pd.Series([1, "1", 2.5] * 100, dtype=object),
            "x": np.where(row % 11 == 0, np.nan, row % 13),
        }
    ), (row % 5 + row % 7 // 3 + row % 3 + (row % 13 > 6)) % 3


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (XGBoostClassifier(max_depth=np.int64(3)), np.array(["low", "mid", "high"])),
        (LightGBMClassifier(random_state=np.random.RandomState(0)), np.array([True, False, True])),
        (CatBoostClassifier(n_estimators=20, max_ctr_complexity=3), np.array([5, 6, 7])),
        (GBDTRegressor(loss="huber"), np.array([0.5, 7, -2])),
        (RandomForestClassifier(n_estimators=5, class_weight={5: 2}, oob_score=True), np.array([5, 6, 7])),
        (BaggingRegressor(estimator=CARTRegressor(max_depth=3)), np.array([0.5, 7, -2])),
        (AdaBoostRegressor(), np.array([0.5, 7, -2])),
        (C45Classifier(), np.array(["low", "mid", "high"])),
    ],
)
def test_a_loaded_model_is_the_saved_one(model, labels, tmp_path):
    X, y = table()
    model.fit(X, labels[y]).save(tmp_path / "model")
    loaded = reference_impls.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert (loaded.tree_as_text(-1), set(vars(loaded))) == (model.tree_as_text(-1), set(vars(model)))
    if not isinstance(model, LightGBMClassifier):  # a generator's state is not kept
        assert repr(loaded) == repr(model).replace("np.int64(3)", "3")


@pytest.mark.parametrize("name", ["format_1.model", "format_1_with_lookups.model"])
def test_format_1_opens_whole(name):
    X, y = table()
    model = reference_impls.load(FORMAT_1.with_name(name))
    assert (model.n_estimators_, list(model.feature_names_in_)) == (3, list(X))
    # The file holds the loss on these rows, from when it was fitted.
    assert -np.log(model.predict_proba(X)[np.arange(300), y]).mean() == pytest.approx(model.validation_losses_[-1])


@pytest.mark.parametrize("name", ["forest", "multiway"])
def test_format_1_of_deep_trees_opens_whole(name):
    X, y = table()
    best = 287 / 300  # the other rows have a twin of another class
    assert reference_impls.load(FORMAT_1.with_name(f"format_1_{name}.model")).score(X, y) == best


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def point_outside(arrays, field):
    arrays["nodes"][field][arrays["nodes"]["left"] > 0] = 10**6


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda arrays: point_outside(arrays, "left"), "damaged"),
        (lambda arrays: point_outside(arrays, "feature"), "damaged"),
        (lambda arrays: point_outside(arrays, "left_set"), "damaged"),
        (lambda arrays: point_outside(arrays, "set_size"), "damaged"),
        (lambda arrays: point_outside(arrays, "branches"), "damaged"),
        (lambda arrays: arrays.update(values=arrays["values"][:5]), "damaged"),
        (lambda arrays: arrays.pop("roots"), "damaged"),
        (lambda arrays: arrays.update(roots=np.array([Trap()])), "damaged"),
        (lambda arrays: arrays.update(header=json.dumps({"format_version": 3})), "newer release"),
    ],
)
def test_a_spoiled_file_is_refused(spoil, message, workdir):
    with np.load(FORMAT_1) as archive:
        arrays = dict(archive)
    spoil(arrays)
    np.savez("spoiled.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        reference_impls.load("spoiled.npz")
    assert not Path("sprung").exists()


def test_another_kind_of_file_is_refused(write):
    with pytest.raises(ValueError, match="not a saved model"):
        reference_impls.load(write("notes.txt", "hello"))


def test_a_flipped_bit_is_refused_or_changes_nothing(tmp_path):
    X = np.arange(8.0)[:, np.newaxis]
    path = tmp_path / "model"
    model = AdaBoostRegressor(n_estimators=2, n_jobs=1).fit(X, X[:, 0])
    model.save(path)
    content = path.read_bytes()
    refusals = []
    directory = content.index(b"PK\x01\x02")
    for place in [*range(0, len(content), 97), *range(directory, directory + 46), *range(-150, 0, 2)]:
        damaged = bytearray(content)
        damaged[place] ^= 1
        path.write_bytes(damaged)
        try:
            loaded = reference_impls.load(path)
        except ValueError as error:
            refusals.append(str(error))
        else:
            assert set(vars(loaded)) == set(vars(model))
            np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert len(refusals) > 100
    assert all("is damaged" in message for message in refusals)


def test_a_save_that_fails_leaves_the_earlier_file_and_nothing_else(tmp_path, monkeypatch):
    def fill_the_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model"
    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", fill_the_disk)
    with pytest.raises(OSError, match=r"No space left.*model'"):
        CARTRegressor().fit([[0], [1]], [0, 1]).save(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "earlier")


def test_saving_again_keeps_a_link_and_the_files_permissions(tmp_path):
    path = tmp_path / "model"
    link = tmp_path / "latest"
    path.touch(0o600)
    link.symlink_to(path)
    CARTRegressor().fit([[0], [1]], [0, 1]).save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, reference_impls.load(path).get_depth()) == (True, 0o600, 1)


def test_format_2_opens_whole():
    """It was fitted on these rows, with labels of NumPy's text type."""
    X = pd.DataFrame({2023: np.arange(40.0), 2024: np.arange(40.0) % 2})
    model = reference_impls.load(FORMAT_1.with_name("format_2.model"))
    assert list(model.predict(X)) == ["low"] * 20 + ["high"] * 20
    assert model.classes_.dtype == "<U4"
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[[2024, 2023]])
