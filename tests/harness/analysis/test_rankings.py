import numpy as np
import pytest

import harness

pytestmark = pytest.mark.in_process

FOLDS = np.array([0, 0.01, -0.01, 0.02, -0.02])
WOBBLE = np.array([1, -1, 1, -1, 0]) / 1000


def losses(level, wobble=0):
    return list(level + FOLDS + wobble * WOBBLE)


def test_ranks_and_win_rates_by_hand(stored):
    overall = stored(
        {
            "one": {"a": losses(0.1), "b": losses(0.2), "c": losses(0.3)},
            "two": {"a": losses(0.2), "b": losses(0.2), "c": losses(0.3)},
        }
    ).overall
    assert overall[["estimator", "mean_rank", "win_rate"]].to_numpy().tolist() == [
        ["a", 1.25, 0.875],
        ["b", 1.75, 0.625],
        ["c", 3, 0],
    ]
    assert overall["elo"].is_monotonic_decreasing
    assert overall["elo"].mean() == pytest.approx(1000)


@pytest.mark.parametrize("status", ["failed", "timeout", "out_of_memory"])
def test_one_failure_puts_the_most_accurate_last_on_that_dataset(stored, status):
    table = {"sharp": [status, *losses(0.1)[1:]], "steady": losses(0.2), "baseline": losses(0.6)}
    outcome = stored({"one": table, "two": table})
    overall = outcome.overall.set_index("estimator")
    assert overall["mean_rank"].to_dict() == {"steady": 1, "baseline": 2, "sharp": 3}
    assert overall.loc["sharp", "win_rate"] == pytest.approx(0.8)
    assert list(outcome.summary["estimator"][:3]) == ["steady", "baseline", "sharp"]


def test_a_skip_neither_costs_nor_flatters(stored):
    """`picky` is skipped where `weak` is strong, so it is judged on the other datasets alone."""
    usual = {"strong": losses(0.1), "picky": losses(0.2), "weak": losses(0.3)}
    odd = {"strong": losses(0.2), "picky": ["skipped"] * 5, "weak": losses(0.1)}
    outcome = stored({"one": usual, "two": usual, "three": odd})
    overall = outcome.overall.set_index("estimator")
    assert overall.loc["picky", ["datasets", "win_rate"]].tolist() == [2, 0.5]
    assert np.isnan(overall.loc["picky", "mean_rank"])
    assert overall.loc[["strong", "weak"], "mean_rank"].tolist() == pytest.approx([4 / 3, 5 / 3])
    assert overall.loc["strong", "elo"] > overall.loc["picky", "elo"] > overall.loc["weak", "elo"]


def verdict(stored, capsys, table, **costs):
    def fields(_, name, fold):
        return {cost: values[name] * (1 + fold / 100) for cost, values in costs.items()}

    stored(table, fields=fields)
    outcome = harness.report("out")
    return outcome, capsys.readouterr().out.partition("(matched mode")[2]


@pytest.mark.parametrize("datasets", [1, 3])
def test_the_verdict_prefers_the_fastest_that_is_shown_to_lose_little(stored, capsys, datasets):
    table = {
        "top": losses(0.2),
        "close": losses(0.2005, 0.1),
        "quick": losses(0.201, 0.1),
        "erratic": losses(0.202, 20),
        "crude": losses(0.4, 1),
    }
    outcome, said = verdict(
        stored,
        capsys,
        {f"data{number}": table for number in range(datasets)},
        fit_seconds={"top": 8, "close": 4, "quick": 2, "erratic": 1, "crude": 0.1},
    )
    assert set(outcome.summary.query("recommended")["estimator"]) == {"quick"}
    page = (outcome.folder / "report.html").read_text("utf-8")
    expected = ["top is the most accurate", "Use quick.", "margin of 1%", "top takes 4.0× the time", "To fit quick"]
    assert [words for words in expected if words not in said or words not in page] == []


@pytest.mark.parametrize(("other", "seconds"), [(losses(0.204, 20), 1), (losses(0.21), 1), (losses(0.2001), 7.5)])
def test_the_verdict_keeps_the_best_unless_another_is_both_close_and_faster(stored, capsys, other, seconds):
    table = {"top": losses(0.2), "other": other}
    _, said = verdict(stored, capsys, {"data": table}, fit_seconds={"top": 8, "other": seconds})
    assert "Use top. No faster estimator is shown to lose less than 1% against it." in said


def test_the_verdict_names_those_that_were_skipped_or_did_not_fit_properly(stored, capsys):
    def fields(_, name, fold):
        if name == "picky":
            return {"message": "it takes no weights."}
        return {"warnings": ["stopped at its first round"] if fold < 2 else []}

    stored({"data": {"picky": ["skipped"] * 5, "hasty": losses(0.2)}}, fields=fields)
    harness.report("out")
    said = capsys.readouterr().out.partition("(matched mode")[2]
    assert "Skipped picky: it takes no weights." in said
    assert "In 2 of 5 fits, hasty stopped at its first round." in said


def test_the_verdict_says_when_nothing_beats_the_baseline(stored, capsys):
    _, said = verdict(stored, capsys, {"noise": {"model": losses(0.69, 9), "baseline": losses(0.691)}})
    assert "no estimator is shown to beat the baseline" in said
    assert "Use model." in said


def test_the_baseline_is_not_called_unbeaten_if_a_runner_up_beats_it(stored, capsys):
    _, said = verdict(
        stored, capsys, {"data": {"erratic": losses(0.5, 200), "steady": losses(0.6), "baseline": losses(0.69)}}
    )
    assert "steady and baseline can't be told apart" in said
    assert "beat the baseline" not in said


def test_a_tie_is_named(stored, capsys):
    _, said = verdict(stored, capsys, {"data": {"a": losses(0.2), "b": losses(0.2)}}, fit_seconds={"a": 2, "b": 1})
    assert "a, level with b, is the most accurate" in said
    assert "Use b." in said


def test_a_gross_difference_shows_on_two_folds(run):
    outcome = run(data="dense[rows=3000]", estimators=["lightgbm[n_estimators=20]", "baseline"], folds=2)
    assert outcome.comparisons["significant"].all()


def test_on_a_given_test_set_the_seed_variance_is_measured(run):
    random = np.random.default_rng(0)
    X = random.normal(size=(12_000, 6))
    data = harness.Dataset(X, X[:, 0] + X[:, 1] + random.normal(size=12_000), splits=[[np.arange(1000, 12_000)]])
    copies = "lightgbm[n_estimators=8,learning_rate=0.3,colsample=0.6,random_state=[1,2,3,4]]"
    outcome = run(data=data, estimators=[copies, "baseline"], mode="matched", folds=1)
    reseeded = [len(trial.reseeded) for trial in outcome.trials.values()]
    assert reseeded == [2, 2, 2, 2, 1]
    [results] = outcome.by_dataset
    assert [results.differ(0, other) for other in range(1, 5)] == [False, False, False, True]


def test_no_verdict_is_made_up_when_everything_failed(stored, capsys):
    outcome, said = verdict(stored, capsys, {name: {"a": ["failed"] * 2, "b": ["timeout"] * 2} for name in "xy"})
    assert "no verdict" in said
    assert "most accurate" not in said
    assert not outcome.ok


def test_many_copies_are_rarely_told_apart_anywhere(stored):
    """Ten estimators make 45 pairs on each dataset, of which some would differ by chance without the adjustment."""
    random = np.random.default_rng(0)
    table = {
        f"data{number}": {f"copy{n}": list(random.normal(0.3, 0.01, 5)) for n in range(10)} for number in range(60)
    }
    comparisons = stored(table).comparisons
    assert len(comparisons) == 60 * 45
    assert comparisons.groupby("dataset")["significant"].any().mean() <= 0.05
