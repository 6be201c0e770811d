"""Getting an environment ready to run one estimator's trials."""

import contextlib
import importlib.metadata
import importlib.util
import json
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cloudpickle

from harness.core.digests import digest_of
from harness.core.failures import Failure
from harness.core.spec_strings import ParsedSpec
from harness.planning.fingerprints.fingerprinter import CodeFingerprint, Fingerprinter
from harness.plugin_api.registry import Registry
from harness.workers.launching import Interpreter

from . import requirements
from .building import BuildError, CachedEnvironment
from .probe import EnvironmentInfo, EnvironmentQuery

_OLDEST_PYTHON = (3, 14)
_WORKER_PACKAGES = (
    "cloudpickle",
    "numpy",
    "nvidia-ml-py",
    "pandas",
    "pluggy",
    "psutil",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "threadpoolctl",
)
# The measuring code and the adapters are always this installation's, whatever the environment has.
_PROTOCOL_PACKAGES = ("harness", "harness_plugins")
_FIND_MODULES = """
import importlib.util, json, sys
print(json.dumps([sys.version_info[:2], [name for name in sys.argv[1:] if importlib.util.find_spec(name)]]))
"""


@dataclass(frozen=True)
class ReadyEnvironment:
    interpreter: Interpreter
    info: EnvironmentInfo


class Environments:
    """Prepares each estimator's environment once."""

    def __init__(self, registry: Registry, on_install: Callable[[str], None]) -> None:
        """`on_install` gets the value of `env=`."""
        self._registry = registry
        self._on_install = on_install
        self._announced: set[str] = set()
        self._updated: set[Path] = set()
        self._prepared: dict[tuple[str, str], ReadyEnvironment | Failure] = {}

    def ready_for(self, request: ParsedSpec) -> ReadyEnvironment | Failure:
        key = (request.name, repr(request.env))
        if key not in self._prepared:
            try:
                self._prepared[key] = self._prepare(request)
            except (BuildError, OSError) as error:
                reason = " ".join(str(error).split())
                self._prepared[key] = Failure("failed", f"Its environment is not usable: {reason[:500]}", str(error))
        return self._prepared[key]

    def _prepare(self, request: ParsedSpec) -> ReadyEnvironment:
        estimator = self._registry.estimator(request.name)
        callables = (estimator.classifier, estimator.regressor, estimator.inspect, estimator.preload)
        plugin_modules = self._registry.modules_behind(request.name)
        spec = requirements.parse(request.env)
        environment = CachedEnvironment(spec, lambda: self._announce(str(request.env)))
        interpreter, version = self._build(environment, spec, Fingerprinter().of(callables, plugin_modules))
        if version != sys.version_info[:2] and _has_bytecode((callables, estimator.params)):
            raise BuildError(
                "it has another version of Python, to which a lambda or a function of a script can't be sent. "
                "Define the estimator at the top level of a plugin file"
            )
        native_names = estimator.vocabulary.native_names if estimator.vocabulary else None
        files = [plugin.file for plugin in self._registry.plugins if plugin.file]
        query = EnvironmentQuery(files, plugin_modules, cloudpickle.dumps((callables, native_names)))
        info = _ask(interpreter, query)
        # Another run may build the environment again, with other code than these trials' keys stand for.
        return ReadyEnvironment(
            interpreter, replace(info, fingerprint=info.fingerprint.watching(environment.config_file))
        )

    def _build(
        self, environment: CachedEnvironment, spec: requirements.EnvironmentSpec, fingerprint: CodeFingerprint
    ) -> tuple[Interpreter, tuple[int, int]]:
        """Returns an interpreter that has all that a worker and the estimator need, and its version."""
        with environment.locked():
            # A build may write into its checkout. A second one would then clear what an earlier estimator needs.
            if environment.folder not in self._updated:
                environment.update()
                self._updated.add(environment.folder)
            installed_plugins = [plugin.module for plugin in self._registry.plugins if not plugin.file]
            last_paths = [_folder_of_links(environment.folder, [*fingerprint.modules, *installed_plugins])]
            if spec.interpreter:
                last_paths.append(environment.site_packages())
            first_path = _folder_of_links(environment.folder, _PROTOCOL_PACKAGES)
            interpreter = Interpreter(spec.interpreter or environment.python, first_path, tuple(last_paths))
            version, missing = _version_and_missing_packages(interpreter, {*_WORKER_PACKAGES, *fingerprint.libraries})
            if version < _OLDEST_PYTHON:
                raise BuildError(
                    "it has Python {}.{}, and trials need {}.{} or newer".format(*version, *_OLDEST_PYTHON)
                )
            if missing:
                environment.add(missing)
        return interpreter, version

    def _announce(self, name: str) -> None:
        if name not in self._announced:
            self._announced.add(name)
            self._on_install(name)


def _folder_of_links(parent: Path, modules: Iterable[str]) -> Path:
    """A folder from which just these modules' packages can be imported, though they lie among many others."""
    targets = set()
    for package in {module.partition(".")[0] for module in modules}:
        spec = importlib.util.find_spec(package)
        if spec and spec.submodule_search_locations:
            targets.add((package, Path(next(iter(spec.submodule_search_locations))).absolute()))
        elif spec and spec.origin:
            targets.add((Path(spec.origin).name, Path(spec.origin).absolute()))
    folder = parent / f"links-{digest_of(sorted(targets))}"
    folder.mkdir(exist_ok=True)
    for name, target in targets:
        with contextlib.suppress(FileExistsError):
            (folder / name).symlink_to(target)
    return folder


def _version_and_missing_packages(
    interpreter: Interpreter, packages: Collection[str]
) -> tuple[tuple[int, int], list[str]]:
    """Returns the interpreter's version of Python, and the packages that it lacks.

    A package counts as there if its modules are, since `xgboost-cpu` may stand in for `xgboost`.
    """
    providers = importlib.metadata.packages_distributions()
    modules = [module for module, names in providers.items() if module.isidentifier() and set(names) & set(packages)]
    (major, minor), importable = json.loads(_run(interpreter, _FIND_MODULES, *modules).splitlines()[-1])
    present = {name for module in importable for name in providers[module]}
    return (major, minor), sorted(set(packages) - present)


def _has_bytecode(value: object) -> bool:
    """cloudpickle sends whatever can't be imported by name as bytecode, which each version of Python changes."""
    return b"CodeType" in cloudpickle.dumps(value)


def _ask(interpreter: Interpreter, query: EnvironmentQuery) -> EnvironmentInfo:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(pickle.dumps(query))
        _run(interpreter, f"from {EnvironmentInfo.__module__} import main; main()", file.name)
        info: EnvironmentInfo = pickle.loads(Path(file.name).read_bytes())
    return info


def _run(interpreter: Interpreter, program: str, *arguments: str) -> str:
    done = subprocess.run(
        [*interpreter.command(program), *arguments],
        env=interpreter.variables(threads=1),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise BuildError(f"{last_line}\n\n{done.stderr}" if last_line else f"Python exited with {done.returncode}")
    return done.stdout
