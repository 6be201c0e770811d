"""What users stored with a release opens whole, and predicts as it did then."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import harness
import reference_impls

RELEASE = Path(__file__).with_name("d081a22")
with np.load(RELEASE / "models/predictions.npz") as archive:
    PREDICTIONS = dict(archive)


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_model_predicts_as_it_did(name):
    model, rows = (
        reference_impls.load(RELEASE / f"models/{name}.model"),
        pd.read_parquet(RELEASE / "models/rows.parquet"),
    )
    if name == "embedding":
        predicted = model.transform(rows).toarray()
    else:
        predicted = getattr(model, "predict_proba", model.predict)(rows)
    np.testing.assert_allclose(predicted, PREDICTIONS[name], rtol=1e-13)


def test_a_model_keeps_the_defaults_that_it_was_fitted_with():
    model = reference_impls.load(RELEASE / "models/xgboost_three_classes.model")
    assert (model.softmax_hessian, model.max_cat_to_onehot) == ("doubled", 4)


def test_a_run_folder_opens_whole(workdir):
    stored = RELEASE / "run"
    shutil.copytree(stored, "old", ignore=shutil.ignore_patterns("*.csv"))
    outcome = harness.report("old", quiet=True)

    trials = [json.loads(line) for line in (stored / "trials.jsonl").read_text("utf-8").splitlines()]
    assert [trial.model_dump(exclude_unset=True) for trial in outcome.trials.values()] == trials
    assert outcome.plan.model_dump(exclude_unset=True) == json.loads((stored / "run.json").read_text("utf-8"))
    then = pd.read_csv(stored / "results.csv")
    pd.testing.assert_frame_equal(pd.read_csv("old/results.csv")[then.columns], then)

    fold = outcome.predictions("ref-xgboost[n_estimators=5]", then["dataset"][0]).query("fold == 0")
    assert log_loss(fold["truth"], fold.iloc[:, -2:]) == pytest.approx(then["log_loss"][0])
