"""Whether a worker has the very code that the plan was made with."""

import importlib.metadata
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from harness.planning.configured_estimator import ConfiguredEstimator
from harness.planning.fingerprints import digest_of_module
from harness.planning.plan import Plan
from harness.planning.protocol_digest import harness_digest
from harness.plugin_api.plugin_files import PluginFile, reach_neighbours
from harness.storage.machine import SHARED_LIBRARIES

_CARRIERS = ("cloudpickle", "dask", "distributed")
# Taken on import, since a worker keeps running the code that it has, whatever is installed later.
_HARNESS = harness_digest()


@dataclass(frozen=True)
class Needs:
    versions: Mapping[str, str]
    modules: Mapping[str, str]  # source that does not travel, with its digest
    plugin_files: Sequence[PluginFile]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        codes = {id(own): own.code for trial in plan.trials if isinstance(own := trial.contender, ConfiguredEstimator)}
        every = [plan.scorers, *codes.values()]
        names = {"Python", "harness", *SHARED_LIBRARIES, *_CARRIERS, *(name for one in every for name in one.libraries)}
        modules = {name: digest for one in every for name, digest in one.modules.items()}
        return cls({name: _version(name) for name in sorted(names)}, modules, plan.plugin_files)

    def unmet(self) -> list[str]:
        """In this process."""
        return list(self._differences())

    def _differences(self) -> Iterator[str]:
        for name, wanted in self.versions.items():
            if (found := _version(name)) != wanted:
                yield f"{name} is {found}, not {wanted}"
        for file in self.plugin_files:
            reach_neighbours(file.path)
        for module, digest in self.modules.items():
            if digest_of_module(module) != digest:
                yield f"the module {module} is missing or differs"


def _version(name: str) -> str:
    if name == "Python":
        return "{}.{}".format(*sys.version_info)
    if name == "harness":
        return f"build {_HARNESS[:8]}"
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return "missing"
