"""`new-plugin`: a package to start from."""

import importlib.util
import keyword
import re
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from string import Template

from harness.core.errors import UsageError
from harness.core.writing import as_utf8, write_whole
from harness.plugin_api.registry import Registry

_FILES = {
    "pyproject.toml": "pyproject.txt",
    "README.md": "readme.txt",
    "${module}/__init__.py": "plugin.txt",
    "tests/test_${module}.py": "test.txt",
}


def write_package(folder: Path, registry: Registry) -> str:
    """The folder's name is the package's and the estimator's. Returns what to do next."""
    name = folder.name
    module = name.lower().replace("-", "_")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name) or keyword.iskeyword(module):
        raise UsageError(f"{name!r} can't name a package. Use letters, digits and hyphens, as in my-booster.")
    if folder.exists() and (not folder.is_dir() or any(not path.is_dir() for path in folder.rglob("*"))):
        raise UsageError(f"{folder} exists already. Choose another name.")
    module_spec = importlib.util.find_spec(module)
    is_installed = module_spec is not None and module_spec.origin is not None
    if name in registry.estimators.values or module == "tests" or is_installed:
        raise UsageError(f"An estimator or an installed module is named {name} already. Choose another name.")
    fields = {"name": name, "module": module}
    with ExitStack() as undo:  # Half a package would stand in the way of the next try.
        for target, source in _FILES.items():
            path = folder / Template(target).substitute(fields)
            text = files(__name__).joinpath("templates", source).read_text("utf-8")
            write_whole(path, as_utf8(Template(text).substitute(fields)))
            undo.callback(path.unlink)
        undo.pop_all()
    return f"Wrote a variant into {folder / module / '__init__.py'}. {folder / 'README.md'} says how to run it."
