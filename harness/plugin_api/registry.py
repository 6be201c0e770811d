"""Finding plugins, and looking up what they register."""

import dataclasses
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from harness.core.errors import UsageError, describe, unknown

from . import hooks, import_paths
from .plugin_files import PluginFile
from .specs import Comparison, DatasetSpec, EstimatorSpec, MetricSpec, Study, Suite


@dataclass(frozen=True)
class Plugin:
    name: str
    module: str
    file: PluginFile | None = None
    problem: str | None = None  # It says why the plugin did not load.


@dataclass
class RegistryTable[Value: (EstimatorSpec, DatasetSpec, MetricSpec, Suite, Study, Comparison)]:
    """The registered values of one kind."""

    kind: str
    value_type: type[Value]
    values: dict[str, Value] = field(default_factory=dict)
    origins: dict[str, Plugin | None] = field(default_factory=dict)  # A value handed to `harness.run` has None.

    def __getitem__(self, name: str) -> Value:
        if name not in self.values:
            raise unknown(self.kind, name, self.values)
        return self.values[name]

    @property
    def plural(self) -> str:
        return "studies" if self.kind == "study" else f"{self.kind}s"

    def forget(self, name: str) -> None:
        self.values.pop(name, None)
        self.origins.pop(name, None)

    def check(self, values: Sequence[Any]) -> None:
        seen = {name: f"plugin {origin.name}" if origin else "this call" for name, origin in self.origins.items()}
        for value in values:
            if not isinstance(value, self.value_type):
                raise UsageError(f"Expected a list of harness.{self.value_type.__name__}, but found {value!r}.")
            if not isinstance(value.name, str) or not value.name.strip() or "[" in value.name:
                raise UsageError(f"{value.name!r} can't name a {self.kind}: a name is text without '['.")
            if value.name in seen:
                raise UsageError(
                    f"The {self.kind} {value.name!r} is already registered by {seen[value.name]}. Rename one."
                )
            seen[value.name] = "the same plugin"

    def add(self, values: Sequence[Value], origin: Plugin | None) -> None:
        self.check(values)
        for value in values:
            self.values[value.name] = value
            self.origins[value.name] = origin


class Registry:
    """Loads the installed plugins, and then the given files.

    An installed plugin that fails is only noted. A file was asked for, so its failure is a UsageError.
    """

    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        self.estimators = RegistryTable("estimator", EstimatorSpec)
        self.datasets = RegistryTable("dataset", DatasetSpec)
        self.metrics = RegistryTable("metric", MetricSpec)
        self.suites = RegistryTable("suite", Suite)
        self.studies = RegistryTable("study", Study)
        self.comparisons = RegistryTable("comparison", Comparison)
        self.plugins: list[Plugin] = []
        # The built-in plugins come first, so that a clash of names disables the other plugin.
        for point in sorted(entry_points(group=hooks.PROJECT), key=lambda point: not _is_built_in(point.module)):
            self._load(Plugin(point.name, point.module), point.load)
        working = [plugin for plugin in self.plugins if not plugin.problem]
        installed = {getattr(sys.modules.get(plugin.module), "__file__", None) for plugin in working}
        for file in dict.fromkeys(PluginFile.read(path) for path in files):
            if str(file.path) not in installed:
                self._load(Plugin(file.path.name, file.module_name, file), file.load)

    @property
    def problems(self) -> list[str]:
        return [plugin.problem for plugin in self.plugins if plugin.problem]

    def lineage(self, name: str) -> list[EstimatorSpec]:
        """Returns an estimator, followed by its base, the base's base, and so on."""
        specs = [self._declared(name)]
        while base := specs[-1].base:
            if any(spec.name == base for spec in specs):
                raise UsageError(f"The estimator {base!r} is its own base.")
            if ":" not in base and base not in self.estimators.values:
                raise unknown(f"base of {specs[-1].name}:", base, self.estimators.values)
            specs.append(self._declared(base))
        return specs

    def plugins_behind(self, name: str) -> list[Plugin | None]:
        """Returns the plugins of an estimator and its bases. None stands for a value handed to `harness.run`."""
        return [self.estimators.origins[ancestor.name] for ancestor in self.lineage(name)]

    def modules_behind(self, name: str) -> list[str]:
        return [plugin.module for plugin in self.plugins_behind(name) if plugin and plugin.module]

    def estimator(self, name: str) -> EstimatorSpec:
        """Returns an estimator's spec, with everything that it inherits filled in."""
        *variants, spec = self.lineage(name)
        for variant in reversed(variants):
            overrides = {key: value for key, value in vars(variant).items() if value is not None}
            overrides["description"] = variant.description or spec.description
            overrides["params"] = {**spec.params, **variant.params}
            spec = dataclasses.replace(spec, **overrides)
        if not (spec.classifier or spec.regressor):
            raise UsageError(f"The estimator {name!r} needs a classifier, a regressor or a base.")
        return spec

    def _declared(self, name: str) -> EstimatorSpec:
        if ":" in name and name not in self.estimators.values:
            self.estimators.add([import_paths.spec_of(name)], Plugin(name, module=""))
        return self.estimators[name]

    def _load(self, plugin: Plugin, import_plugin: Callable[[], ModuleType]) -> None:
        try:
            registrations = self._call_hooks(import_plugin())
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, UsageError) else describe(error)
            problem = f"Plugin {plugin.name} did not load. {cause}{_line_note(error, plugin)}"
            if plugin.file:
                raise UsageError(problem) from error
            plugin = dataclasses.replace(plugin, problem=problem)
        else:
            for table, values in registrations:
                table.add(values, plugin)
        self.plugins.append(plugin)

    def _call_hooks(self, module: ModuleType) -> list[tuple[RegistryTable[Any], list[Any]]]:
        tables: list[RegistryTable[Any]] = [
            self.estimators,
            self.datasets,
            self.metrics,
            self.suites,
            self.studies,
            self.comparisons,
        ]
        by_hook = {f"harness_{table.plural}": table for table in tables}
        manager = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks)
        manager.register(module)
        implemented = [caller.name for caller in manager.get_hookcallers(module) or []]
        for name in implemented:
            if name not in by_hook:
                raise unknown("hook", name, by_hook)
        if unmarked := [name for name in by_hook if name not in implemented and name in vars(module)]:
            raise UsageError(f"Its {unmarked[0]} is not marked: put @harness.hookimpl on the line before it.")
        if not implemented:
            raise UsageError("It has no hook: mark a function such as harness_estimators with @harness.hookimpl.")
        registrations = []
        for name in implemented:
            results = getattr(manager.hook, name)()  # pluggy leaves out a result of None.
            returned = results[0] if results else []
            values = list(returned) if isinstance(returned, Iterable) else [returned]
            by_hook[name].check(values)
            registrations.append((by_hook[name], values))
        return registrations


def _is_built_in(module: str) -> bool:
    return module.startswith("harness_plugins.")


def _line_note(error: BaseException, plugin: Plugin) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if plugin.file and frame.filename == str(plugin.file.path)]
    return f" (line {lines[-1]})" if lines else ""
