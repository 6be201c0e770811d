import importlib.metadata
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from harness_plugins.estimators import catboost as catboost_plugin

ROOT = Path(__file__).parent.parent


def test_the_wheel_runs_from_a_folder_with_its_own_plugins_package(write, workdir):
    source, site = workdir / "source", workdir / "site"
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "results")
    shutil.copytree(ROOT, source, ignore=left_out)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, source], check=True)
    shutil.rmtree(source)
    packages = {path.name for path in site.iterdir() if not path.name.endswith(".dist-info")}
    assert packages == {"bin", "harness", "harness_plugins", "reference_impls"}
    assert (site / "reference_impls/kernels/boosted/growth.py").exists()

    write("plugins/__init__.py", "raise SystemExit('not ours')")
    program = (
        "import harness; print(harness.__file__, harness.run(data='titanic', estimators='baseline', quiet=True).ok)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": str(site)}, text=True
    )
    assert printed.split() == [str(site / "harness/__init__.py"), "True"]


def test_the_pinned_python_is_the_newest_that_gets_catboost():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    pinned = (ROOT / ".python-version").read_text("utf-8").strip()
    major, minor = map(int, pinned.split("."))
    assert project["requires-python"] == f">={pinned}"
    assert (major, minor) == catboost_plugin.NEWEST_PYTHON
    [catboost] = [Requirement(line) for line in project["dependencies"] if line.startswith("catboost")]
    assert [catboost.marker.evaluate({"python_version": f"{major}.{own}"}) for own in (minor, minor + 1)] == [
        True,
        False,
    ]


def test_each_lower_bound_is_the_release_that_is_tested():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    for requirement in map(Requirement, [*project["dependencies"], *extras["cluster"], *extras["cuda"]]):
        [bound] = requirement.specifier
        tested = Version(importlib.metadata.version(requirement.name))
        assert Version(bound.version).release[:2] == tested.release[:2], requirement


def test_it_runs_where_neither_the_installation_nor_the_home_is_writable(workdir):
    """Permissions don't bind root, so a file stands in the place of each folder that Numba would make."""
    site, home = workdir / "site", workdir / "home"
    shutil.copytree(ROOT / "reference_impls", site / "reference_impls", ignore=shutil.ignore_patterns("__pycache__"))
    for path in [home, *(package.with_name("__pycache__") for package in site.rglob("__init__.py"))]:
        path.touch()
    program = """
import numpy as np, harness, reference_impls, reference_impls.backends.cuda.recipes
gradients = np.zeros((1, 1, 2), np.float32)
reference_impls.kernels.boosted.gradients.squared_error(np.ones(1), np.full(1, 3.0), gradients.ravel())
print(reference_impls.__file__, gradients[0, 0, 0], harness.run(data="titanic", estimators="baseline", quiet=True).ok)
"""
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": str(site)}
    printed = subprocess.check_output([sys.executable, "-c", program], env=variables, text=True)
    assert printed.split() == [str(site / "reference_impls/__init__.py"), "2.0", "True"]
