import re
from pathlib import Path

import pytest

import harness
from harness.analysis.merging import merge
from harness.storage.store import Store

pytestmark = pytest.mark.in_process

STEADY = [0.3, 0.31, 0.29]


def test_runs_on_one_machine_share_a_leaderboard_and_keep_their_predictions(run, plugin):
    file = plugin(A="pass", B="pass")
    first, second = (run(estimators=[name, "baseline"], plugins=file, out=f"runs/{name}") for name in "AB")
    before = (first.folder / "run.json").read_bytes()
    merged = harness.report("runs/A", "runs/B", quiet=True)
    assert str(merged.folder) == "runs/A+B"
    assert sorted(merged.summary["estimator"]) == ["A", "B", "baseline"]
    assert merged.predictions("B").equals(second.predictions("B"))
    assert merged.summary["mixed_invocations"].any()
    assert harness.report(merged.folder, quiet=True).results.equals(merged.results)
    assert (first.folder / "run.json").read_bytes() == before


def test_times_of_two_machines_are_marked_and_never_divided(stored, capsys):
    stored({"data": {"x": STEADY, "y": STEADY}}, "here", lambda _, name, __: {"fit_seconds": 10 + 10 * (name == "y")})
    stored({"data": {"x": STEADY, "z": STEADY}}, "there", machine_id="far")
    merged = harness.report("here", "there", export="csv,markdown")
    ratios = merged.summary.set_index("estimator")["fit_time_ratio"].round(9).to_dict()
    assert ratios == {"x @ here": 1, "y": 2, "x @ there": 1, "z": 1}
    page = (merged.folder / "report.html").read_text("utf-8").partition("<script>")[0]
    for shown in (
        capsys.readouterr().out,
        page,
        (merged.folder / "exports/leaderboard.md").read_text("utf-8").replace("\\", ""),
    ):
        assert "20.0 s [A]" in shown
        assert "1.00 s [B]" in shown
        assert re.findall(r"\.\d+ m?s(?! \[)\b", shown) == []
    assert "Machine" in (merged.folder / "exports/leaderboard.csv").read_text("utf-8")


def test_a_run_inside_two_merged_ones_counts_once(stored):
    for folder in "abc":
        stored({"data": {"x": STEADY}}, folder, machine_id=folder)
    first, second = (harness.report("a", other, quiet=True).folder for other in "bc")
    assert len(harness.report(first, second, quiet=True).summary) == 3


def test_other_splits_are_not_paired(stored):
    stored({"data": {"x": STEADY}}, "a"), stored({"data": {"y": STEADY}}, "b", seed=1)
    merged = harness.report("a", "b", quiet=True)
    assert list(merged.summary["dataset"]) == ["data", "data @ b"]
    assert merged.comparisons.empty


def test_merging_again_follows_a_run_that_has_become_unfinished(stored):
    runs = [stored({"data": {folder: STEADY}}, folder) for folder in "ab"]
    folder = merge(runs, None)
    with Store(Path("b")).recording(runs[1].plan, discard=runs[1].trials):
        pass
    assert merge([runs[0], harness.Results.read("b")], None) == folder
    assert harness.Results.read(folder).not_run == 3


def test_a_merge_overwrites_no_run_and_no_run_a_merge(stored, run):
    for folder in "abc":
        stored({"data": {folder: STEADY}}, folder)
    for out, message in (("a", "one of the runs"), ("c", "a run of its own")):
        with pytest.raises(harness.UsageError, match=message):
            harness.report("a", "b", out=out, quiet=True)
    with pytest.raises(harness.UsageError, match="merged runs"):
        run(out=harness.report("a", "b", quiet=True).folder)
