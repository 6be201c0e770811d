import numpy as np
import pandas as pd
import pytest

import harness
from harness.tools.studies import report
from harness.tools.studies.conclusions import Conclusion, Conclusions

pytestmark = pytest.mark.in_process

STUDIES = """
    import harness

    def depth(lab, **expected):
        trials = lab.run("titanic", ["sklearn-cart[max_depth=2]", "baseline"], folds=3, in_process=True)
        ratio = trials.score_ratio("sklearn-cart[max_depth=2]", "baseline")
        yield harness.Finding("=loss <b>", "cart", ratio, **expected)

    def broken(lab):
        yield from depth(lab, at_most=1)
        lab.run("titanic", ["sklearn-cart[criterion=none]"], folds=1, in_process=True)

    @harness.hookimpl
    def harness_studies():
        return [
            harness.Study("true", "A tree helps.", lambda lab: depth(lab, at_most=1)),
            harness.Study("false", "A tree hurts.", lambda lab: depth(lab, at_least=1)),
            harness.Study("close", "A tree saves 29% of the loss.", lambda lab: depth(lab, at_most=0.71)),
            harness.Study("broken", "It can't be told.", broken),
        ]
"""


def test_the_verdict_follows_the_interval_and_only_a_broken_study_is_a_failure(write, workdir):
    conclusions = harness.study(
        "true", "false", "close", "broken", plugins=write("p.py", STUDIES), out="out", quiet=True
    )
    claims = pd.read_csv("out/claims.csv")
    assert list(claims) == ["study", "claim", "measured", "verdict"]
    assert list(claims["verdict"]) == ["holds", "does not hold", "inconclusive", "inconclusive"]
    assert [bool(conclusion.problem) for conclusion in conclusions.each] == [False, False, False, True]
    assert not conclusions.ok

    scores = pd.read_csv("out/true/1/summary.csv")["score"]
    assert conclusions.findings["value"][0] == pytest.approx(scores[0] / scores[1])
    assert claims["measured"][0].startswith(f"'=loss <b>, expected at most 1: cart {scores[0] / scores[1]:.4g} (")
    page = (workdir / "out/report.html").read_text("utf-8").partition("<script>")[0]
    assert ("=loss &lt;b&gt;" in page, 'href="./true/1/report.html"' in page, page.count('class="chart"')) == (
        True,
        True,
        4,
    )


def test_a_built_in_study_runs_from_the_command_line(command):
    done = command("study", "target-statistics", "--out", "out")
    assert done.returncode == 0
    assert pd.read_csv("out/findings.csv")["verdict"][0] == "holds"


def test_a_runs_folder_is_not_overwritten(run):
    run()
    with pytest.raises(harness.UsageError, match="holds another report"):
        harness.study("goss", out="out")


def test_the_halves_are_repeated_as_asked_on_a_given_test_set(run):
    frame = pd.DataFrame({"x": np.arange(60) % 7, "y": np.arange(60) % 2})
    results = run(data=frame[:40], test=frame[40:], target="y", folds=None, repeats=3, bias_variance=True).results
    assert results[["n_train", "n_test"]].to_numpy().tolist() == [[20, 20]] * 6


def test_the_decomposition_finds_the_variance_that_theory_gives(run):
    """Least squares on n rows of d features has a variance of about σ² (d + 1) / (n − d − 2), and no bias."""
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 60))
    data = harness.Dataset(X, 3 * X[:, 0] + random.normal(size=1000))
    outcome = run(
        data=data, estimators=["sklearn.linear_model:LinearRegression", "baseline"], folds=None, bias_variance=True
    )
    linear, constant = outcome.bias_variance.to_dict("records")
    assert linear["variance_low"] < 61 / 338 < linear["variance_high"] < 0.25
    noise = (data.y - 3 * X[:, 0])[outcome.predictions("baseline")["row"]]
    assert linear["bias"] == pytest.approx(np.mean(noise**2), abs=0.1)
    assert constant["variance"] < 0.1 < 8 < constant["bias"]
    squared = (outcome.results["rmse"] ** 2).groupby(outcome.results["estimator"]).mean()
    assert linear["bias"] + linear["variance"] == pytest.approx(squared[linear["estimator"]])
    assert "Bias and variance" in (outcome.folder / "report.html").read_text("utf-8")


def test_the_report_says_when_other_programs_disturbed_a_studys_times(stored, workdir):
    run = stored({"data": {"cart": [0.3, 0.2]}}, folder="studies/speed/1", fields=lambda *_: {"contended": True})
    conclusion = Conclusion(harness.Study("speed", "It is fast.", lambda _: []), findings=[], runs=[run])
    report.write(Conclusions(run.folder.parents[1], [conclusion]))
    assert "Other programs took CPU time from 2 trials" in (workdir / "studies/report.html").read_text("utf-8")
