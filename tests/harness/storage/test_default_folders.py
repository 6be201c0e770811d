from pathlib import Path

import pytest

from harness.storage import default_folders
from harness.storage.written_files import WrittenFiles

pytestmark = pytest.mark.in_process

FIRST = Path("results/data")
SCORES = [0.3, 0.4]


def test_another_question_gets_its_own_folder_and_the_trials_that_it_shares(run):
    call = {"data": "iris", "out": None, "in_process": True, "folds": 1}
    first = run(**call)
    page = (first.folder / "report.html").read_bytes()
    second = run(**call, repeats=2)
    assert (first.folder.name, second.folder.name) == ("iris", "iris-2")
    assert (first.folder / "report.html").read_bytes() == page
    assert list(second.results["invocation"] == first.results["invocation"][0]) == [True, False]
    assert len(second.predictions("baseline")) == 60


@pytest.mark.parametrize(
    ("estimators", "settings", "dataset", "expected"),
    [
        ("ab", {}, {}, "data"),
        ("abc", {}, {}, "data"),
        ("ab", {"timeout_seconds": 5}, {}, "data"),
        ("a", {}, {}, "data-2"),
        ("ab", {"mode": "defaults"}, {}, "data-2"),
        ("ab", {"threads": 2}, {}, "data-2"),
        ("ab", {}, {"metric": "roc_auc"}, "data-2"),
        ("ab", {}, {"content_hash": "other"}, "data-2"),
        ("ab", {}, {"splits_hash": "other"}, "data-2"),
    ],
)
def test_a_report_gives_way_only_to_one_that_covers_it(stored, estimators, settings, dataset, expected):
    stored({"data": dict.fromkeys("ab", SCORES)}, str(FIRST))
    plan = stored({"data": dict.fromkeys(estimators, SCORES)}).plan
    origin = plan.origins[0].model_copy(update={"settings": plan.origins[0].settings.model_copy(update=settings)})
    plan = plan.model_copy(update={"origins": [origin], "datasets": [plan.datasets[0].model_copy(update=dataset)]})
    assert default_folders.for_run(FIRST, plan).name == expected


def test_a_command_finds_its_folder_again_behind_others(stored, write):
    write("results/data/report.html", "mine")
    stored({"data": {"a": SCORES}}, "results/data-2")
    plan = stored({"data": {"a": SCORES, "b": SCORES}}, "results/data-4").plan
    assert default_folders.for_run(FIRST, plan).name == "data-4"


def test_other_studies_get_their_own_folder(workdir):
    WrittenFiles(Path("studies")).write("claims.csv", "study,claim,measured,verdict\ngoss,,,holds\n")
    assert default_folders.for_studies(Path("studies"), ["bundling", "goss"]).name == "studies"
    assert default_folders.for_studies(Path("studies"), ["bundling"]).name == "studies-2"
