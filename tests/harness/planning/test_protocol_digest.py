"""Which of the harness's own files a saved trial depends on. The edits are made to a copy of the package."""

import shutil

import pytest

from harness.planning import protocol_digest

pytestmark = pytest.mark.in_process

MEASURING = ["workers/**/*.py", "execution/*.py", "data/encoding.py", "data/splits.py", "scoring.py"]
PRESENTING = ["reports/**/*.py", "analysis/**/*.py"]


@pytest.fixture
def package(workdir, monkeypatch):
    copy = shutil.copytree(protocol_digest.PACKAGE, workdir / "copy", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(protocol_digest, "PACKAGE", copy)
    return copy


def files_of(package, patterns):
    for pattern in patterns:
        files = sorted(package.glob(pattern))
        assert files, f"{pattern} has moved"
        yield from files


def edit(file):
    file.write_text(file.read_text("utf-8") + "# edited\n", "utf-8")


def test_an_edit_to_any_file_that_measures_changes_the_digest(package):
    digest = protocol_digest.protocol_digest()
    for file in files_of(package, MEASURING):
        edit(file)
        edited_digest = protocol_digest.protocol_digest()
        assert edited_digest != digest, file
        digest = edited_digest


def test_the_trials_keys_follow_the_measuring_code_and_not_the_reports(package, run):
    def keys():
        return {trial.key for trial in run(data="iris", folds=1).plan.trials}

    original = keys()
    for file in files_of(package, PRESENTING):
        edit(file)
    assert keys() == original
    edit(package / "workers/measuring/time_and_memory.py")
    assert keys().isdisjoint(original)
