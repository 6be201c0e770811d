"""`harness.report` and `harness.compare`, which work from saved runs alone."""

from collections.abc import Sequence
from pathlib import Path

from harness.analysis import merging
from harness.analysis.comparing.changes import Changes
from harness.analysis.comparing.tolerances import Tolerances
from harness.analysis.results import Results
from harness.core.errors import UsageError
from harness.data.options import listed
from harness.reports.descriptions import headline
from harness.reports.outline import outline
from harness.reports.render import csv_files, exports, html
from harness.reports.render.styles import styles_in
from harness.reports.terminal import summary
from harness.reports.terminal.changes import Format, print_changes
from harness.reports.terminal.screen import Screen
from harness.storage.written_files import WrittenFiles


def report(
    *runs: str | Path, out: str | Path | None = None, export: str | Sequence[str] = (), quiet: bool = False
) -> Results:
    """Rebuild a run's CSV files and report from its stored trials. Several runs are first merged, into `out`."""
    folder_by_real_path = {Path(run).resolve(): Path(run) for run in runs}  # A run that is named twice counts once.
    folders = list(folder_by_real_path.values())
    formats = exports.checked(listed(export))
    if not folders or (out and len(folders) == 1):
        raise UsageError("Name one run to rebuild in its own folder, or several to merge into --out.")
    folder = folders[0]
    if len(folders) > 1:
        folder = merging.merge([Results.read(run) for run in folders], Path(out) if out else None)
    results = publish(folder, formats)
    screen = Screen(quiet)
    summary.conclude(screen, results)
    if formats:
        screen.say(f"Exports: {folder / exports.FOLDER}")
    return results


def compare(
    old: str | Path,
    new: str | Path | None = None,
    *,
    only: str | Sequence[str] = (),
    tolerance: str | float | None = None,
    format: Format = "text",
    quiet: bool = False,
) -> Changes:
    """The significant changes from one run to another. Its `ok` is false if any is for the worse.

    Without `new`, they are the changes from each estimator's first environment to its others, within one run.
    """
    tolerances = Tolerances.parse(listed(only), tolerance)
    before = Results.read(old)
    changes = Changes(before, before if new is None else Results.read(new), tolerances)
    print_changes(Screen(quiet), changes, format)
    return changes


def publish(folder: Path, formats: Sequence[str] = ()) -> Results:
    """Writes a run's CSV files, its report and its exports, from what its folder holds."""
    results = Results.read(folder)
    files = WrittenFiles(folder)
    csv_files.write(files, results)
    contents = outline(results)
    html.write(files, contents, headline(results), styles_in(results.plan))
    exports.write(files, results, contents, formats)
    return results
