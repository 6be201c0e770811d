"""Conducting the built-in studies takes many minutes, so their runs are only planned here."""

import inspect
from collections import defaultdict
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import pytest

import harness
from harness.core import spec_strings
from harness.plugin_api.registry import Registry
from harness.storage.store import Store


class Planned(Exception):
    """It stops a run before the first fit, and carries the plan."""


@pytest.fixture(scope="module")
def registry():
    return Registry([])


@pytest.fixture(scope="module")
def requested_runs(registry):
    """The calls of `lab.run` that the studies make when every answer is a stand-in."""
    lab = MagicMock()
    lab.run.return_value.predictions.return_value = pd.DataFrame(
        {"row": [0], "repeat": [0], "fold": [0], "prediction": [0]}
    )
    for study in registry.studies.values.values():
        calls_before = lab.run.call_count
        assert list(study.conduct(lab)), study.name
        assert lab.run.call_count > calls_before, study.name
    return lab.run.call_args_list


def test_every_dataset_exists_and_takes_its_parameters(registry, requested_runs):
    named = {run.args[0] for run in requested_runs if isinstance(run.args[0], str)}
    assert named
    for text in named:
        [spec] = spec_strings.parse(text)
        assert set(spec.params) <= set(inspect.signature(registry.datasets[spec.name].load).parameters), text


def test_every_estimator_can_be_planned(requested_runs, monkeypatch, workdir):
    def stop(_store, plan, **_):
        raise Planned(plan)

    monkeypatch.setattr(Store, "recording", stop)
    by_mode = defaultdict(dict)
    for run in requested_runs:
        for estimator in run.args[1]:
            by_mode[run.kwargs.get("mode", "matched")][getattr(estimator, "name", estimator)] = estimator

    data = harness.Dataset(np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 2)
    for mode, estimators in by_mode.items():
        with pytest.raises(Planned) as stopped:
            harness.run(data=data, estimators=list(estimators.values()), mode=mode, folds=1, quiet=True)
        [plan] = stopped.value.args
        assert len(plan.estimators) == len(estimators)
