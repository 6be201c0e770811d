"""Plugins given as a file. They travel as source, so that a worker runs the very text that was planned with."""

import hashlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Self

from harness.core.errors import UsageError

_SOURCE = "__harness_source__"


@dataclass(frozen=True)
class PluginFile:
    path: Path
    source: bytes
    module_name: str

    @classmethod
    def read(cls, given: str | Path) -> Self:
        path = Path(given).resolve()
        try:
            source = path.read_bytes()
        except OSError as error:
            raise UsageError(f"Can't read the plugin file {given}: {error.strerror}.") from error
        reach_neighbours(path)
        if _is_importable_by_name(path):  # Processes that an estimator starts can then import it too.
            return cls(path, source, path.stem)
        return cls(path, source, f"harness_file_{hashlib.sha256(source).hexdigest()[:16]}")

    def load(self) -> ModuleType:
        """An edited file is run again, even within one Python session."""
        if source_of_loaded(self.module_name) == self.source:
            return sys.modules[self.module_name]
        reach_neighbours(self.path)
        module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(self.module_name, None))
        module.__dict__.update({"__file__": str(self.path), _SOURCE: self.source})
        sys.modules[self.module_name] = module
        try:
            exec(compile(self.source, self.path, "exec"), module.__dict__)
        except BaseException:
            del sys.modules[self.module_name]
            raise
        return module


def load_all(files: Iterable[PluginFile]) -> None:
    for file in files:
        file.load()


def loaded() -> list[PluginFile]:
    """Returns the plugin files that this process has loaded."""
    files = []
    for name, module in list(sys.modules.items()):
        namespace = getattr(module, "__dict__", {})
        if _SOURCE in namespace:
            files.append(PluginFile(Path(namespace["__file__"]), namespace[_SOURCE], name))
    return files


def source_of_loaded(module_name: str) -> bytes | None:
    """The text that a module was made from, if it is a plugin file."""
    source: bytes | None = vars(sys.modules[module_name]).get(_SOURCE) if module_name in sys.modules else None
    return source


def reach_neighbours(path: Path) -> None:
    """Makes the modules that lie beside a file importable."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))


def _is_importable_by_name(path: Path) -> bool:
    """Whether `import stem` gives this file. Another module may have taken that name."""
    name = path.stem
    if not name.isidentifier():
        return False
    if name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(path):
        return False
    spec = importlib.machinery.PathFinder.find_spec(name)
    return spec is not None and spec.origin is not None and Path(spec.origin).resolve() == path
