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
        # Under its own name, processes that an estimator starts can import it too. That name may be taken.
        own = importlib.machinery.PathFinder.find_spec(path.stem) if path.stem.isidentifier() else None
        holder = getattr(sys.modules[path.stem], "__file__", None) if path.stem in sys.modules else str(path)
        is_free = (
            own is not None and own.origin is not None and Path(own.origin).resolve() == path and holder == str(path)
        )
        return cls(path, source, path.stem if is_free else f"harness_file_{hashlib.sha256(source).hexdigest()[:16]}")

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
    modules = {name: getattr(module, "__dict__", {}) for name, module in list(sys.modules.items())}
    return [PluginFile(Path(own["__file__"]), own[_SOURCE], name) for name, own in modules.items() if _SOURCE in own]


def source_of_loaded(module_name: str) -> bytes | None:
    """The text that a module was made from, if it is a plugin file."""
    source: bytes | None = vars(sys.modules[module_name]).get(_SOURCE) if module_name in sys.modules else None
    return source


def reach_neighbours(path: Path) -> None:
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
