"""What a saved trial depends on in the way of code, so that it is reused only while that code is unchanged.

Starting from a plugin's modules, imports are followed by reading the source. The user's own modules and those
of the plugin's distribution count by their text; other installed libraries count by their version.
"""

import functools
import hashlib
import importlib.metadata
import importlib.util
import pickletools
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cloudpickle
import psutil

from harness.core.digests import digest_of
from harness.plugin_api.plugin_files import source_of_loaded

from .source_files import imported_by, source_of

_CLOCK_SLACK_SECONDS = 1  # The system knows only to the second when a process began.
_MODULE_NAME = re.compile(r"\w+(\.\w+)*")


@dataclass(frozen=True)
class CodeFingerprint:
    digest: str
    source_digest: str  # It covers the source files alone.
    libraries: dict[str, str]  # It maps a distribution's name to its version.
    modified_ns: dict[Path, int | None]  # It says when each source file was written. A plugin file is sent as text.
    modules: dict[str, str]  # It has the digest of each of those files, by the name of its module.

    def edited_file(self) -> Path | None:
        """A worker may import a module late, and would then run other code than the digest stands for."""
        return next((path for path, modified in self.modified_ns.items() if _modified_ns(path) != modified), None)

    def watching(self, path: Path) -> CodeFingerprint:
        """Returns a copy whose `edited_file` looks at one more file."""
        return replace(self, modified_ns=self.modified_ns | {path: _modified_ns(path)})

    def digest_in_this_process(self) -> str:
        """A module written since this process began may differ from the copy that it has imported."""
        is_doubtful = any(map(_is_newer_than_this_process, self.modified_ns.values()))
        return digest_of(self.digest, psutil.Process().create_time()) if is_doubtful else self.digest


def digest_of_module(module: str) -> str | None:
    """Returns the digest of a module's file, or None if it is missing or was written after this process imported it."""
    path = source_of(module)
    if path is None or (module in sys.modules and _is_newer_than_this_process(_modified_ns(path))):
        return None
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _is_newer_than_this_process(modified: int | None) -> bool:
    return bool((modified or 0) / 1e9 > psutil.Process().create_time() + _CLOCK_SLACK_SECONDS)


def _modified_ns(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


class Fingerprinter:
    def __init__(self) -> None:
        self._distributions = _distributions_of_packages(tuple(_installed()))
        self._version_of = functools.cache(importlib.metadata.version)

    def of(self, value: object, plugin_modules: Iterable[str]) -> CodeFingerprint:
        """The code behind `value`, which holds callables and was registered by `plugin_modules`."""
        contents = _pickled_contents(value)
        roots = {*plugin_modules}
        plugin_distributions = {
            name for module in roots for name in self._distributions.get(module.partition(".")[0], [])
        }
        # Any name in the pickle may be that of a module which its code imports.
        pending = [*roots, *(item for item in contents if isinstance(item, str) and _MODULE_NAME.fullmatch(item))]
        seen = {"__main__"}
        text_digests = set()
        libraries: dict[str, str] = {}
        modified_ns: dict[Path, int | None] = {}
        modules: dict[str, str] = {}
        while pending:
            module = pending.pop()
            package = module.partition(".")[0]
            if module in seen or package in sys.stdlib_module_names or package == "harness":
                continue
            seen.add(module)
            path = source_of(module)
            is_installed = path is None or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
            distributions = self._distributions.get(package, [])
            if is_installed and distributions and plugin_distributions.isdisjoint(distributions):
                libraries |= {name: self._version_of(name) for name in distributions}
            elif path:
                text = source_of_loaded(module)
                if text is None:
                    modified_ns[path] = _modified_ns(path)
                    text = path.read_bytes()
                    modules[module] = hashlib.sha256(text).hexdigest()
                text_digests.add(hashlib.sha256(text).hexdigest())
                if "." in module:  # Importing a module runs its package too.
                    pending.append(module.rpartition(".")[0])
                pending += imported_by(module, path, text)
        return CodeFingerprint(
            digest_of(contents, sorted(text_digests), libraries),
            digest_of(sorted(text_digests)),
            dict(sorted(libraries.items())),
            modified_ns,
            modules,
        )


@functools.lru_cache(maxsize=1)
def _distributions_of_packages(_: object) -> Mapping[str, list[str]]:
    """It is cached by what is installed, since it takes half a second, and a study or a notebook runs many times."""
    return importlib.metadata.packages_distributions()


def _installed() -> list[Path]:
    return [path for folder in sys.path for path in sorted(Path(folder).glob("*-info"))]


def _pickled_contents(value: object) -> list[Any]:
    """Returns names for what can be imported, and the bytecode and captured values of what cannot (a notebook's)."""
    operations = pickletools.genops(cloudpickle.dumps(value))
    # Classes are pickled with a tag that is random in each process. Framing is noise too.
    class_tags = cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID
    contents: list[Any] = []
    for operation, argument, _ in operations:
        if operation.name == "FRAME" or (isinstance(argument, str) and argument in class_tags):
            continue
        if argument is None:
            contents.append(operation.name)
        elif isinstance(argument, bytes | bytearray):
            contents.append(hashlib.sha256(argument).hexdigest())
        else:
            contents.append(argument)
    return contents
