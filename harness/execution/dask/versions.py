"""Whether a worker has the very code that the plan was made with."""

import importlib.metadata
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from harness.planning.configured_estimator import ConfiguredEstimator
from harness.planning.fingerprints.fingerprinter import digest_of_module
from harness.planning.plan import Plan
from harness.planning.protocol_digest import harness_digest
from harness.plugin_api.plugin_files import PluginFile, reach_neighbours
from harness.storage.machine import SHARED_LIBRARIES

_TRANSPORT_LIBRARIES = ("cloudpickle", "dask", "distributed")
# It is taken on import, since a worker keeps running the code that it has, whatever is installed later.
_HARNESS_DIGEST = harness_digest()


@dataclass(frozen=True)
class RequiredCode:
    versions: Mapping[str, str]
    modules: Mapping[str, str]  # These modules are not sent, so their digests must match.
    plugin_files: Sequence[PluginFile]

    @classmethod
    def of(cls, plan: Plan) -> Self:
        fingerprints = [plan.metrics_fingerprint]
        for trial in plan.trials:
            if trial.index == 0 and isinstance(trial.configured, ConfiguredEstimator):  # Later splits repeat these.
                fingerprints.append(trial.configured.fingerprint)
        names = {"Python", "harness", *SHARED_LIBRARIES, *_TRANSPORT_LIBRARIES}
        modules: dict[str, str] = {}
        for fingerprint in fingerprints:
            names.update(fingerprint.libraries)
            modules |= fingerprint.modules
        return cls({name: _version(name) for name in sorted(names)}, modules, plan.plugin_files)

    def differences(self) -> list[str]:
        """Returns the ways in which this process's code differs."""
        differences = []
        for name, wanted in self.versions.items():
            installed = _version(name)
            if installed != wanted:
                differences.append(f"{name} is {installed}, not {wanted}")
        for file in self.plugin_files:
            reach_neighbours(file.path)
        for module, digest in self.modules.items():
            if digest_of_module(module) != digest:
                differences.append(f"the module {module} is missing or differs")
        return differences


def _version(name: str) -> str:
    if name == "Python":
        return "{}.{}".format(*sys.version_info)
    if name == "harness":
        return f"build {_HARNESS_DIGEST[:8]}"
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return "missing"
