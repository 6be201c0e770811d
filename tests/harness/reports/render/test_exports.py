import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from sklearn import metrics
from sklearn.calibration import calibration_curve

import harness
from harness.analysis import diagnostics
from harness.scoring import Predictions

pytestmark = pytest.mark.in_process

HOSTILE = r"=1+1 \input{x} 5% a_b & #^~ $x$ | <b>*c*</b> `d` http://e.f"


@pytest.fixture
def exported(run):
    data = harness.DatasetSpec("../up", lambda: harness.Dataset([[0], [1]] * 10, [HOSTILE, "@b"] * 10))
    run(data=data, estimators=[harness.EstimatorSpec(HOSTILE, base="sklearn-cart"), "baseline"])
    return harness.report("out", export="all", quiet=True)


def test_every_format_holds_the_numbers_and_keeps_names_as_text(exported, workdir):
    folder = exported.folder / "exports"
    assert sorted(path.name for path in workdir.iterdir()) == ["out"]

    board = pd.read_csv(folder / "leaderboard.csv")
    np.testing.assert_allclose(
        board[["log_loss", "log_loss low", "Fit"]], exported.summary[["score", "score_low", "fit_seconds"]]
    )
    for file in exported.folder.rglob("*.csv"):
        cells = pd.read_csv(file, header=None, dtype=str).stack().dropna()
        assert (file.name, list(cells[cells.str.match("[=@]")])) == (file.name, [])
    assert set(pd.read_csv(next(folder.glob("predictions*baseline.csv")))["truth"]) == {f"'{HOSTILE}", "'@b"}

    rendered = ElementTree.fromstring(
        f"<div>{MarkdownIt('js-default').render((folder / 'leaderboard.md').read_text('utf-8'))}</div>"
    )
    assert [cell.text for cell in rendered.find("table/tbody/tr")][:2] == ["1", HOSTILE]

    latex = (folder / "leaderboard.tex").read_text("utf-8").partition("\n")[2]
    assert r"\textbackslash{}input\{x\} 5\% a\_b \& \#\textasciicircum{}\textasciitilde{} \$x\$ \textbar{}" in latex
    assert {len(re.findall(r"(?<!\\)&", line)) for line in latex.splitlines() if line.endswith(r"\\")} == {11}

    figures = {file.stem: "".join(ElementTree.parse(file).getroot().itertext()) for file in folder.glob("*.svg")}
    assert {"accuracy-against-fit-time", "roc", "calibration", "spread-over-the-splits"} <= set(figures)
    assert HOSTILE in figures["roc"]


@pytest.mark.parametrize("classes", [2, 4])
def test_the_diagnostics_are_scikit_learns(classes):
    random = np.random.default_rng(0)
    shares, weights = random.dirichlet(np.ones(classes), 2000), random.random(2000)
    truth = (shares.cumsum(axis=1) < random.random((2000, 1))).sum(axis=1)
    predictions = Predictions(np.arange(2000), truth, shares, weights)
    guess = shares.argmax(axis=1)
    matrix = diagnostics.confusion(predictions)
    np.testing.assert_allclose(matrix, metrics.confusion_matrix(truth, guess, sample_weight=weights))
    expected = metrics.precision_recall_fscore_support(truth, guess, average=None, sample_weight=weights)[:2]
    np.testing.assert_allclose(diagnostics.precision_and_recall(matrix), expected)
    scores = shares if classes > 2 else shares[:, 1]
    area = metrics.roc_auc_score(truth, scores, sample_weight=weights, multi_class="ovr", average="micro")
    assert metrics.auc(*diagnostics.roc(predictions)) == pytest.approx(area, abs=0.002)
    events, stated = (truth == guess, shares.max(axis=1)) if classes > 2 else (truth, scores)
    expected = calibration_curve(events, stated, n_bins=10, strategy="quantile")[::-1]
    np.testing.assert_allclose(diagnostics.calibration(Predictions(predictions.rows, truth, shares, None)), expected)
