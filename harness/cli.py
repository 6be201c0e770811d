"""The command line. It parses and prints; `api` decides."""

import gc
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from harness.core.errors import OpenQuestions, UsageError
from harness.core.tasks import TaskName
from harness.plugin_api.specs import Device, Mode

app = typer.Typer(
    help="Benchmark tree ensembles: official libraries, in-house implementations and your own, under one protocol.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _option(metavar: str | None, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, show_default=False)


Plugins = Annotated[list[Path] | None, _option("FILE.py", "Load a plugin file. Repeatable.", "--plugin")]
Fresh = Annotated[bool, _option(None, "Run every trial again, saved or not.", "--fresh")]
Threads = Annotated[int | None, _option("N", "For every estimator. Default: the idle physical cores.")]


@app.command()
def run(
    suite: Annotated[
        str | None, typer.Argument(help="A suite's name, or a TOML file. Without it and without -d: quick.")
    ] = None,
    data: Annotated[
        list[str] | None,
        _option("NAME|PATH", "A file of yours, or a dataset such as openml:1590. Repeatable.", "-d", "--data"),
    ] = None,
    estimators: Annotated[
        list[str] | None,
        _option("SPEC", "Such as 'xgboost[max_depth=[4,8]]' or sklearn.svm:SVC. Repeatable.", "-e", "--estimator"),
    ] = None,
    target: Annotated[str | None, _option("COL", "The column to predict: its name, its number, or `last`.")] = None,
    task: Annotated[TaskName | None, _option(None, "Default: inferred from the target.")] = None,
    positive: Annotated[str | None, _option("LABEL", "The positive class. Default: the last of two.")] = None,
    categorical: Annotated[
        list[str] | None, _option("COL", "Treat a column as categories; `all` for every one of whole numbers.")
    ] = None,
    drop: Annotated[list[str] | None, _option("COL", "Leave a column out; or several, as a,b.")] = None,
    keep: Annotated[list[str] | None, _option("COL", "Keep a column that looks like an identifier or a leak.")] = None,
    weight: Annotated[str | None, _option("COL", "Weigh the rows, in fitting and in scoring.")] = None,
    group: Annotated[str | None, _option("COL", "Keep the rows of a group on one side of each split.")] = None,
    time: Annotated[
        str | None, _option("COL", "Train on the past and test on the future; `row` for the file's order.")
    ] = None,
    shuffle: Annotated[
        bool, _option(None, "Use random folds, although the file suggests groups or a series.", "--shuffle")
    ] = False,
    test: Annotated[Path | None, _option("FILE", "Test on this file, not on folds.")] = None,
    max_rows: Annotated[int | None, _option("N", "Use a sample of this many rows.")] = None,
    missing: Annotated[list[str] | None, _option("TEXT", "One more way that the file says missing.")] = None,
    decimal: Annotated[str | None, _option("point|comma", "How to read numbers such as 1.234 or 1,234.")] = None,
    dates: Annotated[
        str | None, _option("ORDER", "day-first, month-first or year-first: how to read 01/02/24.")
    ] = None,
    header: Annotated[int | None, _option("N", "The header's line; 0 for none. Default: found.")] = None,
    separator: Annotated[str | None, _option("CHAR", "Such as ';' or tab. Default: found.")] = None,
    encoding: Annotated[str | None, _option("NAME", "Such as cp1252 or gb18030. Default: found.")] = None,
    sheet: Annotated[str | None, _option("NAME", "Of a workbook. Default: the largest.")] = None,
    metric: Annotated[str | None, _option("NAME", "Ranks and tunes. Default: log_loss or rmse.")] = None,
    mode: Annotated[Mode | None, _option(None, "Default: the suite's, or converged with -d.")] = None,
    budget: Annotated[
        str | None,
        _option("N|TIME", "For each search of the tuned mode: candidates, or a time such as 60s. Default: 30."),
    ] = None,
    sweep: Annotated[
        list[str] | None, _option("AXIS[=N,N]", "Also run at other sizes: rows, features or threads. Repeatable.")
    ] = None,
    folds: Annotated[int | None, _option("N", "1 is one 80/20 split. Default: 5, or 3 on large data.")] = None,
    repeats: Annotated[int | None, _option("N", "Repeat the folds with new shuffles. Default: 1.")] = None,
    seed: Annotated[int | None, _option("N", "For the splits and the estimators. Default: 0.")] = None,
    threads: Threads = None,
    device: Annotated[
        Device | None, _option(None, "With cuda, estimators without a GPU mode are skipped. Default: cpu.")
    ] = None,
    timeout: Annotated[float | None, _option("SECONDS", "For each trial. Default: 3600.")] = None,
    memory_limit: Annotated[
        str | None, _option("SIZE", "For each trial, such as 2G. Default: 80% of free memory.")
    ] = None,
    plugins: Plugins = None,
    out: Annotated[
        Path | None, _option("DIR", "Default: results/<suite or data>, numbered if another question is there.")
    ] = None,
    fresh: Fresh = False,
    bias_variance: Annotated[
        bool, _option(None, "Fit on halves of the training rows, and divide the error in two.", "--bias-variance")
    ] = False,
    scheduler: Annotated[
        str | None, _option("ADDRESS", "Run the trials on a Dask cluster; `local` starts one on this machine.")
    ] = None,
    in_process: Annotated[
        bool, _option(None, "Run the trials in this process, for a debugger.", "--in-process")
    ] = False,
) -> None:
    """Run a benchmark. Running it again does only the trials that are missing or failed."""
    arguments = {name: value for name, value in locals().items() if value is not None and value is not False}
    from . import api

    raise typer.Exit(0 if api.run(**arguments).ok else 1)


@app.command("list")
def list_(
    kind: Annotated[
        Literal["estimators", "datasets", "metrics", "suites", "studies", "plugins"] | None,
        typer.Argument(help="Default: all of them."),
    ] = None,
    plugins: Plugins = None,
) -> None:
    """List what is registered."""
    from harness.plugin_api.registry import Registry
    from harness.reports.terminal.listing import print_listing

    print_listing(Registry(plugins or []), kind)


@app.command()
def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders that `run` wrote.")],
    out: Annotated[
        Path | None, _option("DIR", "For merged runs. Default: beside the first, named after them all.")
    ] = None,
    export: Annotated[
        list[str] | None, _option("FORMAT", "Also write csv, markdown, latex, svg, predictions or all. Repeatable.")
    ] = None,
) -> None:
    """Rebuild a run's report from its saved trials, or merge several runs into one report."""
    from . import api

    raise typer.Exit(0 if api.report(*runs, out=out, export=export or ()).ok else 1)


@app.command()
def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The folder of the run to compare with.")],
    new: Annotated[
        Path | None,
        typer.Argument(
            metavar="[NEW]", help="That of a run on the same data and splits. Default: the environments within OLD."
        ),
    ] = None,
    only: Annotated[
        list[str] | None, _option("accuracy|time|memory", "Judge only this, and new failures. Repeatable.")
    ] = None,
    tolerance: Annotated[
        str | None,
        _option("10%", "The change in time or memory that passes; with --only accuracy, in the loss. Default: 10%."),
    ] = None,
    form: Annotated[Literal["text", "markdown", "json"], _option(None, "Default: text.", "--format")] = "text",
) -> None:
    """List what changed between two runs in accuracy, time and memory. Exits with 1 on a regression."""
    from . import api

    raise typer.Exit(0 if api.compare(old, new, only=only or (), tolerance=tolerance, format=form).ok else 1)


@app.command()
def verify(plugins: Plugins = None) -> None:
    """Check that the in-house models give the official libraries' predictions."""
    from harness.plugin_api.registry import Registry
    from harness.reports.terminal.screen import Screen
    from harness.tools import verify
    from harness.tools.printing import comparisons

    registry = Registry(plugins or [])
    screen = Screen()
    screen.warn(registry.problems)
    comparisons.print_introduction(screen)
    results = verify.verify(registry)
    comparisons.print_results(screen, results)
    raise typer.Exit(1 if any(result.status == "mismatch" for result in results) else 0)


@app.command()
def study(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: every study.")] = None,
    plugins: Plugins = None,
    threads: Threads = None,
    out: Annotated[Path | None, _option("DIR", "Default: results/studies.")] = None,
    fresh: Fresh = False,
) -> None:
    """Test claims about tree ensembles by experiment. `list studies` names them."""
    from . import api

    conclusions = api.study(*names or [], out=out, plugins=plugins or [], threads=threads, fresh=fresh)
    raise typer.Exit(0 if conclusions.ok else 1)


@app.command()
def check(
    estimators: Annotated[list[str], typer.Argument(metavar="ESTIMATOR...", help="Names, or SPECs.")],
    plugins: Plugins = None,
) -> None:
    """Check that an estimator keeps the protocol, and does what it declares."""
    from . import api

    raise typer.Exit(0 if api.check(*estimators, plugins=plugins or []).ok else 1)


@app.command("new-plugin")
def new_plugin(
    folder: Annotated[Path, typer.Argument(metavar="NAME", help="Of the folder, the package and the estimator.")],
) -> None:
    """Write an installable plugin, with a working variant and a test."""
    from harness.plugin_api.registry import Registry
    from harness.tools import scaffold

    print(scaffold.write_package(folder, Registry()))


def main() -> None:
    gc.set_threshold(50_000)  # A large report makes millions of objects, and collecting took a tenth of its time.
    try:
        app()
    except UsageError as error:
        from harness.reports.formatting import printable

        lines = str(error).split("\n") if isinstance(error, OpenQuestions) else [str(error)]
        print("Error:", "\n".join(map(printable, lines)), file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # Python's last collection would walk all that was imported, for a third of a second.
