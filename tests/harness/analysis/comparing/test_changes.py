import json
import re

import numpy as np
import pytest
from markdown_it import MarkdownIt

import harness

NAMES = [f"model{number}" for number in range(6)]
LOSSES = {data: {name: [0.3, 0.32, 0.29, 0.31, 0.3] for name in NAMES} for data in ("one", "two", "three")}


@pytest.fixture
def timed(stored):
    """A run whose every time wavers by 15%, on a machine that may be slower throughout."""

    def store(folder, seed, machine=1.0, slower=(), losses=LOSSES, **more):
        random = np.random.default_rng(seed)

        def fields(_, name, __):
            seconds = machine * random.lognormal(0, 0.15) * (1.3 if name in slower else 1)
            return {"fit_seconds": seconds, "fit_cpu_seconds": seconds, "pace_seconds": machine**0.6 / 1e4, **more}

        return stored(losses, folder, fields)

    return store


def regressions(old="old", new="new"):
    table = harness.compare(old, new, quiet=True).table
    return set(table.loc[table["is_worse"].astype(bool), ["estimator", "what"]].itertuples(index=False, name=None))


def test_noise_and_a_slower_machine_are_seldom_a_regression(timed):
    for seed in range(7):
        timed(str(seed), seed, machine=1 + seed / 30)
    assert sum(bool(regressions(str(old), str(new))) for old in range(7) for new in range(old)) <= 1


@pytest.mark.parametrize("slower", [NAMES[:1], NAMES])
def test_a_30_percent_slowdown_is_found_in_one_estimator_or_in_all(timed, slower):
    timed("old", 0), timed("new", 1, slower=slower)
    found = regressions()
    assert found
    assert found <= {(name, "fit_seconds") for name in slower}


def test_worse_scores_more_memory_and_new_failures_are_regressions_and_their_reverse_is_not(timed):
    changed = {"model0": [0.35, 0.372, 0.341, 0.36, 0.349], "model1": ["failed", 0.32, 0.29, 0.31, 0.3]}
    timed("old", 0), timed("new", 0, losses=LOSSES | {"one": LOSSES["one"] | changed})
    assert regressions() == {("model0", "log_loss"), ("model1", "failures")}
    assert harness.compare("new", "old", quiet=True).ok
    timed("fat", 0, peak_memory_mib=80)
    assert regressions(new="fat") == {(name, "peak_memory_mib") for name in NAMES}


def test_a_score_that_is_gone_is_a_regression(stored):
    stored({"data": {"a": [0.3, 0.4]}}, "old"), stored({"data": {"a": [None, None]}}, "new")
    assert regressions() == {("a", "failures")}


def test_changed_versions_are_listed_and_other_processors_are_not_timed(stored, capsys):
    stored(LOSSES, "old", libraries={"numpy": "2.0"})
    stored(LOSSES, "new", lambda *_: {"fit_seconds": 9}, libraries={"numpy": "2.1"}, processor="other")
    assert harness.compare("old", "new").ok
    printed = capsys.readouterr().out
    assert "numpy: 2.0 → 2.1" in printed
    assert "could not be judged: the processor differs" in printed


@pytest.fixture
def worse_in_every_way(stored):
    """By 20% in time, by 60% in memory, and by 3% in its loss."""
    noise = [1, 1.01, 0.99, 1.02, 0.98]
    for folder, seconds, mib, factor in (("old", 1, 50, 1), ("new", 1.2, 80, 1.03)):
        losses = {"data": {"a|b": [0.3 * factor * one for one in noise]}}
        costs = [{"fit_seconds": seconds * one**seconds, "peak_memory_mib": mib} for one in noise]
        stored(losses, folder, lambda _, __, fold, costs=costs: costs[fold])


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ({}, {"log_loss", "fit_seconds", "peak_memory_mib"}),
        ({"only": "time"}, {"fit_seconds"}),
        ({"only": ["accuracy", "memory"]}, {"log_loss", "peak_memory_mib"}),
        ({"tolerance": "25%"}, {"log_loss", "peak_memory_mib"}),
        ({"tolerance": 0.7}, {"log_loss"}),
        ({"only": "accuracy", "tolerance": "2%"}, {"log_loss"}),
        ({"only": "accuracy", "tolerance": "4%"}, set()),
    ],
)
def test_only_and_tolerance(worse_in_every_way, options, found):
    assert set(harness.compare("old", "new", quiet=True, **options).table["what"]) == found


@pytest.mark.parametrize("options", [{"only": "speed"}, {"tolerance": "10"}, {"tolerance": "-5%"}, {"format": "xml"}])
def test_mistaken_options_are_refused(worse_in_every_way, options):
    with pytest.raises(harness.UsageError, match=f"--{next(iter(options))}"):
        harness.compare("old", "new", **options)


def test_json_and_markdown_hold_the_changes(worse_in_every_way, capsys):
    harness.compare("old", "new", only="memory", format="json")
    printed = json.loads(capsys.readouterr().out)
    assert (printed["ok"], printed["judged"], printed["not_judged"]) == (False, ["memory"], [])
    assert printed["changes"][0]["change"] == pytest.approx(1.6)

    harness.compare("old", "new", only="memory", format="markdown")
    page = MarkdownIt().enable("table").render(capsys.readouterr().out)
    assert "<strong>1 regression.</strong>" in page
    assert re.findall(r"<td.*>(.*)</td>", page)[:5] == ["a|b", "data", "memory", "50.0 MiB", "80.0 MiB"]


@pytest.mark.parametrize("calibration", ["pace_seconds", "core_transfer_seconds"])
@pytest.mark.parametrize(("seconds", "is_regression"), [(1.35, False), (3, True)])
def test_on_a_slower_machine_only_what_that_cannot_explain_is_a_regression(stored, calibration, seconds, is_regression):
    losses = {"data": {"a": [0.3] * 5}}
    stored(losses, "old", lambda *_: {calibration: 1e-4})
    stored(losses, "new", lambda _, __, fold: {calibration: 2e-4, "fit_seconds": seconds + fold / 100})
    changes = harness.compare("old", "new", quiet=True)
    assert changes.ok != is_regression
    assert "the machine's own speed changed" in changes.not_judged[0]


def test_splits_at_a_like_speed_show_a_small_slowdown_among_others(stored):
    losses = {"data": {"a": [0.3] * 6}}
    stored(losses, "old", lambda _, __, fold: {"pace_seconds": 2e-4, "fit_seconds": 1.4} if fold > 2 else {})
    stored(losses, "new", lambda _, __, fold: {"fit_seconds": 1.2 + fold / 1000})
    assert regressions() == {("a", "fit_seconds")}


def test_too_few_splits_are_named_as_not_judged(stored):
    stored({"data": {"a": [0.3, 0.4]}}, "old")
    stored({"data": {"a": [0.3, 0.4]}}, "new", lambda *_: {"fit_seconds": 2})
    [sentence] = harness.compare("old", "new", quiet=True).not_judged
    assert sentence.startswith("The time and memory of a on data could not be judged: it takes 3 splits")


def test_an_estimator_meets_itself_in_another_environment(stored):
    stored({"data": {"a[depth=1,env='./old']": [0.3] * 3}}, "old")
    stored({"data": {"a[depth=1]": [0.3] * 3}}, "new", lambda *_: {"fit_seconds": 2})
    assert regressions() == {("a[depth=1]", "fit_seconds")}


def test_runs_on_other_splits_are_refused(stored):
    stored(LOSSES, "old"), stored(LOSSES, "new", seed=1)
    with pytest.raises(harness.UsageError, match="same --seed"):
        harness.compare("old", "new")


@pytest.mark.alone
def test_the_command_passes_the_same_code_and_fails_a_planted_slowdown(run, plugin, command):
    for out, seconds in (("old", 0.1), ("again", 0.1), ("slow", 0.13)):
        run(estimators="Waits", plugins=plugin(Waits=f"time.sleep({seconds})"), folds=5, threads=1, out=out)
    assert harness.compare("old", "again", quiet=True).ok
    slow = command("compare", "old", "slow")
    assert slow.returncode == 1
    assert "fit time" in slow.stdout
    assert "the code of Waits" in slow.stdout
