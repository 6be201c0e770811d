"""`env=`, with real environments that uv builds."""

import os
import sys
import zipfile
from pathlib import Path

import pytest

import harness
from harness.core import spec_strings
from harness.planning.fingerprints.fingerprinter import CodeFingerprint
from harness.planning.virtual_envs import preparing
from harness.planning.virtual_envs.building import CachedEnvironment
from harness.planning.virtual_envs.probe import EnvironmentInfo
from harness.planning.virtual_envs.requirements import EnvironmentSpec, parse
from harness.plugin_api.registry import Registry
from harness.run_options import read_suite_file

PLUGIN = """
    import harness, numpy as np

    class Guess:
        def __init__(self, **settings):
            pass

        def fit(self, X, y):
            import guessing
            self.share = guessing.SHARE

        def predict_proba(self, X):
            return np.tile([1 - self.share, self.share], (len(X), 1))

    def native_names():
        import guessing
        return {name: name for name in guessing.SETTINGS}

    @harness.hookimpl
    def harness_estimators():
        vocabulary = harness.Vocabulary({}, native_names=native_names)
        return [harness.EstimatorSpec("guess", Guess, vocabulary=vocabulary, unavailable="it is not installed")]
"""
BACKEND = """
    import pathlib, shutil

    def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
        name = "guessing-1-py3-none-any.whl"
        shutil.copy(pathlib.Path(__file__).with_name(name), wheel_directory)
        return name
"""


@pytest.fixture(autouse=True)
def cache(workdir, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(workdir / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")


def wheel(version, source, folder="."):
    """The library `guessing`. It borrows the tests' own packages, so that nothing need be downloaded."""
    about = f"guessing-{version}.dist-info"
    files = {
        "guessing.py": source,
        "borrowed.pth": next(path for path in sys.path if path.endswith("site-packages")),
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: guessing\nVersion: {version}\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{name},,\n" for name in files)
    path = Path(folder, f"guessing-{version}-py3-none-any.whl")
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return str(path.absolute())


def test_two_versions_meet_in_one_run_and_a_failed_build_costs_only_itself(run, write, capsys, monkeypatch):
    old = wheel(1, "SHARE = 0.9; SETTINGS = ['mood']")
    new = wheel(2, "SHARE = 0.4; SETTINGS = ['mood']")
    call = {"estimators": f"guess[mood=1,env={[old, new, 'no-such-library==1']}]", "folds": 3, "mode": "defaults"}
    outcome = run(**call, plugins=write("guess_plugin.py", PLUGIN), quiet=False)

    assert list(outcome.results["status"]) == ["ok", "ok", "failed"] * 3
    assert "uv says" in outcome.results["message"][2]
    assert "no-such-library" in outcome.results["message"][2]
    first, second, _ = outcome.plan.estimators
    assert second.paired_with == first.name
    printed = capsys.readouterr().out
    assert f"{second.name} (guessing 2) is more accurate than {first.name} (guessing 1)" in printed
    assert "guessing 2" in Path("out/report.html").read_text("utf-8")

    monkeypatch.setattr(CachedEnvironment, "_uv", lambda *_: pytest.fail("Opening a run must install nothing."))
    harness.report("out", quiet=True)
    changes = harness.compare("out", only="accuracy", quiet=True)
    assert changes.table[["what", "is_worse"]].values.tolist() == [["failures", True], ["log_loss", False]]
    assert "guessing: 1 → 2" in changes.versions


def test_a_checkout_is_built_again_only_after_an_edit(write):
    write("checkout/backend.py", BACKEND)
    write("checkout/pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]')
    builds = []
    environment = CachedEnvironment(parse("./checkout"), on_install=lambda: builds.append(1))
    for source in ("SHARE = 0.1", "SHARE = 0.25"):
        wheel(1, source, "checkout")
        environment.update()
        environment.update()
        assert (environment.site_packages() / "guessing.py").read_text() == source
    assert len(builds) == 2


def test_a_given_interpreter_scores_as_the_harness_own_and_resumes(run):
    estimators = ["baseline", f"baseline[env={sys.prefix!r}]"]
    first = run(estimators=estimators, folds=1, threads=1).results
    assert first["log_loss"][0] == first["log_loss"][1]
    assert list(run(estimators=estimators, folds=1, threads=1).results["invocation"]) == list(first["invocation"])


@pytest.mark.parametrize("path", ["../nowhere", "nowhere.txt"])
def test_a_path_that_does_not_exist_fails_that_estimator(run, path):
    assert f"{path} does not exist" in run(estimators=f"baseline[env='{path}']").results["message"][0]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("xgboost >= 3, < 3.3", EnvironmentSpec(requirements=("xgboost >= 3, < 3.3",))),
        ("python==3.14 catboost numpy<3", EnvironmentSpec(python="3.14", requirements=("catboost", "numpy<3"))),
        (("a @ git+https://example.org/a", "b"), EnvironmentSpec(requirements=("a @ git+https://example.org/a", "b"))),
        (sys.prefix, EnvironmentSpec(interpreter=Path(sys.prefix, "bin/python"))),
    ],
)
def test_what_env_may_be(value, expected):
    assert parse(value) == expected


def test_a_suite_files_paths_count_from_its_folder(write, workdir):
    file = write("my suites/s.toml", """estimators = ["xgboost[env=['./old numpy<3', 'xgboost<3'],max_depth=[1,2]]"]""")
    old, pinned = read_suite_file(file).estimators
    assert str(workdir / "my suites/old") in old
    assert pinned == "xgboost[env='xgboost<3',max_depth=[1,2]]"


@pytest.mark.parametrize("call", [{"in_process": True}, {"estimators": "baseline[env=3]"}], ids=str)
def test_mistakes_are_refused(run, call):
    with pytest.raises(harness.UsageError, match="env"):
        run(**{"estimators": "baseline[env='numpy']"} | call)


def test_the_built_in_estimators_can_be_sent_to_another_python():
    registry = Registry()
    for spec in registry.estimators.values.values():
        assert not preparing._has_bytecode((spec.classifier, spec.regressor, spec.inspect, spec.preload)), spec.name
        assert not preparing._has_bytecode(spec.vocabulary and spec.vocabulary.native_names), spec.name
    assert not preparing._has_bytecode(list(registry.metrics.values.values()))
    assert preparing._has_bytecode(lambda: None)


@pytest.fixture
def builds(monkeypatch):
    """Stands in for uv, and lists the environments that it was told to make."""
    made = []

    def uv(environment, *arguments):
        if arguments[0] == "venv":
            made.append(environment.folder)
            environment.python.parent.mkdir(parents=True, exist_ok=True)
            environment.python.touch()
            environment.config_file.write_text("")
            os.utime(environment.config_file, (len(made), len(made)))

    monkeypatch.setattr(CachedEnvironment, "_uv", uv)
    return made


def update(environment):
    with environment.locked():
        environment.update()


def test_an_edit_to_a_subpackage_counts_whatever_its_name(builds, write, workdir):
    write("checkout/library/dist/__init__.py", "")
    environment = CachedEnvironment(parse("./checkout"), lambda: None)
    update(environment)
    write("checkout/dist/output.whl", "")
    update(environment)
    assert len(builds) == 1
    write("checkout/library/dist/__init__.py", "A = 1")
    update(environment)
    assert len(builds) == 2


def test_an_interrupted_installation_is_not_taken_for_a_whole_one(builds, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    environment = CachedEnvironment(parse("guessing"), lambda: None)
    update(environment)
    environment.add(["first"])
    update(environment)
    assert len(builds) == 1
    with monkeypatch.context() as patch:
        patch.setattr(environment, "_install", interrupt)
        with pytest.raises(KeyboardInterrupt):
            environment.add(["second"])
    update(environment)
    assert len(builds) == 2


def test_a_run_builds_an_environment_once_and_notices_if_another_run_builds_it_again(builds, write, monkeypatch):
    info = EnvironmentInfo("3.14", CodeFingerprint("", "", {}, {}, {}), "", None)
    monkeypatch.setattr(preparing, "_version_and_missing_packages", lambda *_: (sys.version_info[:2], []))
    monkeypatch.setattr(preparing, "_ask", lambda *_: info)
    [first], [second] = (spec_strings.parse(f"{name}[env='./checkout']") for name in ("baseline", "sklearn-cart"))
    registry = Registry()
    this_run = preparing.Environments(registry, lambda _: None)
    write("checkout/version.py", "")
    fingerprint = this_run.ready_for(first).info.fingerprint
    write("checkout/version.py", "WRITTEN_BY_THE_BUILD = 1")
    this_run.ready_for(second)
    assert (len(builds), fingerprint.edited_file()) == (1, None)
    preparing.Environments(registry, lambda _: None).ready_for(first)
    assert fingerprint.edited_file().name == "pyvenv.cfg"
