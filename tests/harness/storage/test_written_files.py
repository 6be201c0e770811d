import errno
import os
from pathlib import Path

import pytest

import harness
from harness.plugin_api.registry import Registry
from harness.storage.written_files import CHECKSUMS, WrittenFiles
from harness.tools import scaffold


def test_a_report_neither_deletes_nor_replaces_a_users_file(stored, write):
    theirs = [write(f"out/{name}", "mine") for name in ("exports/leaderboard.csv", "predictions/mine.csv")]
    stored({"data": {"x": [0.3, 0.4]}})
    theirs.append(write("out/overall.csv", "mine"))
    with pytest.raises(harness.UsageError, match=r"leaderboard\.csv is not the harness's"):
        harness.report("out", export="csv", quiet=True)
    assert [path.read_text() for path in theirs] == ["mine"] * 3


def test_only_a_file_that_is_as_it_was_written_is_replaced_or_removed(workdir):
    for name in ("same", "edited", "cut"):
        WrittenFiles(workdir).write(name, "first")
    Path("edited").write_text("first, with a remark")
    Path("cut").write_text("fir")
    files = WrittenFiles(workdir)
    files.write("same", "second")
    files.write("cut", "first")
    with pytest.raises(harness.UsageError, match="has changed since"):
        files.write("edited", "second")
    for name in ("same", "edited", "cut"):
        files.remove(name)
    assert sorted(path.name for path in workdir.iterdir()) == [CHECKSUMS, "edited"]


def test_the_reports_of_format_1_are_told_from_a_users_files(stored, write):
    stored({"data": {"x": [0.3, 0.4], "y": [0.5, 0.7]}})
    harness.report("out", export="csv,markdown,latex", quiet=True)
    Path("out", CHECKSUMS).unlink()
    write("out/overall.csv", "estimator,remark")
    names = [str(path.relative_to("out")) for path in Path("out").rglob("*.*")]
    foreign = set(filter(WrittenFiles(Path("out")).is_foreign, names))
    assert foreign == {"overall.csv", "run.json", "trials.jsonl"}


@pytest.fixture
def fill_disk(monkeypatch):
    replace = os.replace

    def fill(files_left):
        room = iter(range(files_left))

        def replace_if_room(draft, path):
            if next(room, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            replace(draft, path)

        monkeypatch.setattr(os, "replace", replace_if_room)

    return fill


def test_a_full_disk_leaves_the_earlier_file_and_no_draft(workdir, fill_disk):
    WrittenFiles(workdir).write("table", "first")
    fill_disk(0)
    with pytest.raises(harness.UsageError, match="No space left"):
        WrittenFiles(workdir).write("table", "second")
    assert sorted(path.name for path in workdir.iterdir()) == [CHECKSUMS, "table"]
    assert Path("table").read_text() == "first"
    assert not WrittenFiles(workdir).is_foreign("table")


def test_a_package_that_could_not_be_written_whole_can_be_written_again(workdir, fill_disk):
    fill_disk(3)
    with pytest.raises(harness.UsageError, match="No space left"):
        scaffold.write_package(Path("my-booster"), Registry())
    fill_disk(4)
    assert "Wrote" in scaffold.write_package(Path("my-booster"), Registry())
