import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pydantic import ValidationError

import harness
from harness.storage import machine
from harness.storage.records import TrialRecord
from harness.storage.store import Store

pytestmark = pytest.mark.in_process
FORMAT_1 = Path(__file__).with_name("format_1")
FORMAT_2 = Path(__file__).with_name("format_2")
FORMAT_3 = Path(__file__).with_name("format_3")


def started(outcome):
    return list(outcome.results["invocation"])


def test_only_missing_and_failed_trials_run_again(run, plugin, workdir):
    file = plugin(Flaky="assert os.path.exists('mended')")
    first = run(estimators=["baseline", "Flaky"], plugins=file)
    (workdir / "mended").touch()
    second = run(estimators=["baseline", "Flaky"], plugins=file, repeats=2)
    assert (first.ok, second.ok) == (False, True)
    assert [when in started(first) for when in started(second)] == [True, False] * 2 + [False] * 4


def test_ratios_across_invocations_are_marked_until_a_fresh_run(run, plugin):
    call = {"estimators": ["Quick", "Slow"], "plugins": plugin(Quick="pass", Slow="time.sleep(0.05)")}
    run(**call | {"estimators": "Quick"})
    assert list(run(**call).summary["mixed_invocations"]) == [False, True]
    assert "†" in Path("out/report.html").read_text("utf-8").partition("<script>")[0]
    assert not run(**call, fresh=True).summary["mixed_invocations"].any()


@pytest.mark.parametrize("change", [{"seed": 1}, {"threads": 3}, {"mode": "defaults"}, {"folds": 3}], ids=str)
def test_other_settings_supersede_but_do_not_erase(run, change):
    first = run()
    assert set(started(run(**change))).isdisjoint(started(first))
    assert started(run()) == started(first)


def test_changed_data_runs_again(run):
    frame = pd.DataFrame({"x": range(0, 40, 2), "y": [0, 1] * 10})
    first = started(run(data=frame, target="y"))
    assert started(run(data=frame.copy(), target="y")) == first
    frame.loc[3, "x"] = -1
    assert started(run(data=frame, target="y")) != first


def test_an_edit_to_a_plugin_or_to_a_module_it_imports_reruns_only_its_trials(run, plugin, write):
    def both(body):
        return started(run(estimators=["baseline", "Mine"], plugins=plugin(Mine=body), folds=1, in_process=False))

    write("neighbour_of_mine.py", "A = 1")
    first, edited = both("import neighbour_of_mine"), both("import neighbour_of_mine; pass")
    write("neighbour_of_mine.py", "A = 2")
    neighbour_edited = both("import neighbour_of_mine; pass")
    assert first[0] == edited[0] == neighbour_edited[0]
    assert len({first[1], edited[1], neighbour_edited[1]}) == 3


def test_a_new_library_version_runs_again(run, plugin, write, workdir, monkeypatch):
    write("site-packages/somelib.py", "")
    write("site-packages/somelib-1.dist-info/top_level.txt", "somelib")
    monkeypatch.syspath_prepend(workdir / "site-packages")
    outcomes = []
    for version in ("1.0", "1.0", "2.0"):
        write("site-packages/somelib-1.dist-info/METADATA", f"Name: somelib\nVersion: {version}\n")
        outcomes.append(run(estimators="Mine", plugins=plugin(Mine="import somelib"), in_process=False))
    assert started(outcomes[0]) == started(outcomes[1]) != started(outcomes[2])
    assert outcomes[2].plan.estimators[0].libraries["somelib"] == "2.0"


def test_another_machine_runs_again(run, monkeypatch):
    first = started(run())
    monkeypatch.setattr(machine, "_processor", lambda: "another kind")
    assert started(run()) != first


def test_a_line_cut_short_costs_only_its_trial(run):
    first = started(run())
    store = Path("out/trials.jsonl")
    store.write_bytes(store.read_bytes()[:-40])
    second = started(run())
    assert (second[0] == first[0], second[1] == first[1]) == (True, False)
    assert started(harness.report("out", quiet=True)) == second


@pytest.mark.parametrize("name", ["results.csv", "report.html", "run.json", "trials.jsonl"])
def test_a_folder_with_someone_elses_results_is_left_alone(stored, write, name):
    theirs = write(f"out/{name}", "precious")
    with pytest.raises(harness.UsageError, match="not overwritten"):
        stored({"data": {"x": [0.3]}})
    assert {path: path.read_text() for path in theirs.parent.iterdir()} == {theirs: "precious"}


def test_two_runs_cannot_share_a_folder(run):
    plan = run().plan
    with Store(Path("out")).recording(plan), pytest.raises(harness.UsageError, match="Another run"):
        run()


def test_a_folder_of_format_1_opens_whole(workdir):
    shutil.copytree(FORMAT_1, "old")
    outcome = harness.report("old", quiet=True)
    stored = [json.loads(line) for line in (FORMAT_1 / "trials.jsonl").read_text("utf-8").splitlines()]
    assert len(stored) == 8
    assert [trial.model_dump(exclude_unset=True) for trial in outcome.trials.values()] == stored
    assert len(outcome.predictions("baseline", "iris")) == 150
    assert outcome.plan.model_dump(exclude_unset=True) == json.loads((FORMAT_1 / "run.json").read_text("utf-8"))


def test_a_folder_of_format_2_opens_whole(workdir):
    shutil.copytree(FORMAT_2, "old")
    outcome = harness.report("old", quiet=True)
    stored = [json.loads(line) for line in (FORMAT_2 / "trials.jsonl").read_text("utf-8").splitlines()]
    assert len(stored[3]["discarded"]) == 3
    assert [trial.model_dump(exclude_unset=True) for trial in outcome.trials.values()] == stored[4:]
    assert [(len(trial.reseeded), len(trial.warnings)) for trial in outcome.trials.values()] == [(1, 0), (2, 0), (1, 1)]
    assert len(outcome.predictions("baseline")) == 40
    assert outcome.plan.model_dump(exclude_unset=True) == json.loads((FORMAT_2 / "run.json").read_text("utf-8"))


def test_a_folder_of_format_3_opens_whole(workdir):
    shutil.copytree(FORMAT_3, "old")
    outcome = harness.report("old", quiet=True)
    stored = [json.loads(line) for line in (FORMAT_3 / "trials.jsonl").read_text("utf-8").splitlines()]
    assert [trial.model_dump(exclude_unset=True) for trial in outcome.trials.values()] == stored
    assert outcome.plan.model_dump(exclude_unset=True) == json.loads((FORMAT_3 / "run.json").read_text("utf-8"))
    assert ({trial.threads for trial in outcome.plan.trials}, set(outcome.results["threads"])) == ({2}, {1})
    assert "xgboost: 3.2.0 → 3.5.1" in harness.compare("old", quiet=True).versions


def test_a_trial_whose_predictions_were_deleted_runs_again(run):
    first = run()
    (first.folder / first.results["predictions"][1]).unlink()
    assert harness.report("out", quiet=True).ok
    assert [when in started(first) for when in started(run())] == [True, False]


def test_a_damaged_plan_and_damaged_predictions_are_mended_by_running_again(run):
    call = {"data": "iris", "out": None, "in_process": True}
    first = run(**call)
    (first.folder / "run.json").write_bytes(b'{"format_ver')
    predictions = first.folder / first.results["predictions"][1]
    content = bytearray(predictions.read_bytes())
    content[200] ^= 1
    predictions.write_bytes(content)
    with pytest.raises(harness.UsageError, match="repeat the command"):
        harness.report(first.folder)
    second = run(**call)
    assert second.folder == first.folder
    assert [when in started(first) for when in started(second)] == [True, False]
    assert len(second.predictions("baseline")) == 150
    assert [path.read_bytes() for path in first.folder.glob("run.json.damaged-*")] == [b'{"format_ver']


def test_an_interrupted_fresh_run_is_unfinished(run, plugin, workdir):
    file = plugin(Stops="if os.path.exists('stop') and len(X) % 2: raise KeyboardInterrupt")
    call = {"estimators": "Stops", "plugins": file, "in_process": True}
    first = run(**call)
    (workdir / "stop").touch()
    with pytest.raises(KeyboardInterrupt):
        run(**call, fresh=True)
    left = harness.Results.read("out")
    assert (left.ok, left.not_run) == (False, 1)
    assert set(started(left)).isdisjoint(started(first))


def test_a_message_that_is_not_utf_8_is_read_back(stored):
    outcome = stored({"data": {"x": ["failed"]}}, fields=lambda *_: {"message": "no caf\udce9.csv"})
    assert list(outcome.results["message"]) == ["no caf?.csv"]


def test_a_run_into_a_folder_of_format_1_leaves_one_of_the_latest(run):
    shutil.copytree(FORMAT_1, "out")
    shutil.copy(FORMAT_1.parents[2] / "released/d081a22/run/results.csv", "out")
    earlier = Store(Path("out")).read_trials()
    outcome = run(data="iris", in_process=True)
    assert (outcome.ok, outcome.plan.format_version) == (True, 3)
    assert list(pd.read_csv("out/results.csv")["invocation"]) == started(outcome)
    assert Store(Path("out")).finished([*earlier, *outcome.trials]) == earlier | outcome.trials


def test_a_newer_format_is_refused(write):
    write("new/run.json", '{"format_version": 999}')
    with pytest.raises(harness.UsageError, match="newer release"):
        harness.report("new")


def test_an_edit_in_the_middle_of_a_run_is_not_saved_as_a_result(run, plugin, write):
    write("edited_midway.py", "A = 1")
    file = plugin(Edits="import edited_midway; pathlib.Path('edited_midway.py').write_text('A = 2')")
    assert "edited during the run" in run(estimators="Edits", plugins=file, folds=1).results["message"][0]


def test_a_score_from_an_outdated_import_is_not_reused_by_a_later_process(run, write, command):
    source = """
        import harness, scorer_of_mine
        @harness.hookimpl
        def harness_metrics(): return [harness.MetricSpec("mine", lambda y, p: scorer_of_mine.SCORE)]
    """
    file = write("metric.py", source)
    for score in (1, 22):
        write("scorer_of_mine.py", f"SCORE = {score}")
        run(plugins=file)
    command("run", "-d", "titanic", "-e", "baseline", "--folds", "2", "--out", "out", "--plugin", str(file))
    assert list(pd.read_csv("out/results.csv")["mine"]) == [22, 22]


def test_a_misspelt_field_is_an_error_but_a_stored_line_may_have_fields_that_are_unknown(workdir):
    record = TrialRecord(key="a", invocation="now", status="ok")
    with pytest.raises(ValidationError, match="fit_secnods"):
        record.updated(fit_secnods=1)
    (workdir / "trials.jsonl").write_text(json.dumps(record.model_dump() | {"unknown": 1}))
    assert Store(workdir).read_trials() == {"a": record}
