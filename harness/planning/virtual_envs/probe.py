"""What planning must know about an estimator in another environment. This module runs in that environment."""

import importlib.metadata
import pickle
import platform
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.core.digests import digest_of
from harness.planning.fingerprints.fingerprinter import CodeFingerprint, Fingerprinter
from harness.plugin_api.plugin_files import PluginFile, load_all


@dataclass(frozen=True)
class EnvironmentQuery:
    plugin_files: Sequence[PluginFile]
    plugin_modules: Sequence[str]
    pickled: bytes  # It holds the estimator's callables and `native_names`, which need the plugin files loaded.


@dataclass(frozen=True)
class EnvironmentInfo:
    python: str
    fingerprint: CodeFingerprint
    packages: str  # It is a digest of everything that is installed.
    native_names: Mapping[str, str] | None


def main() -> None:
    """The reply replaces the query in its file, since libraries may print to standard output."""
    file = Path(sys.argv[1])
    query: EnvironmentQuery = pickle.loads(file.read_bytes())
    load_all(query.plugin_files)
    native_names: Callable[[], Mapping[str, str]] | None
    callables, native_names = pickle.loads(query.pickled)
    info = EnvironmentInfo(
        python=platform.python_version(),
        fingerprint=Fingerprinter().of(callables, query.plugin_modules),
        packages=digest_of(sorted(map(_identity, importlib.metadata.distributions()))),
        native_names=dict(native_names()) if native_names else None,
    )
    file.write_bytes(pickle.dumps(info))


def _identity(package: importlib.metadata.Distribution) -> str:
    """Two builds of a checkout have the same version, so such a package is known by its files' hashes."""
    if package.origin is None:
        return f"{package.name} {package.version}"
    files = [file for file in package.files or () if file.hash and not file.parent.name.endswith(".dist-info")]
    return digest_of(package.name, sorted((str(file), file.hash and file.hash.value) for file in files))
