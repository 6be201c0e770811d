"""What a saved trial depends on in the way of code, so that it is reused only while that code is unchanged.

Starting from a plugin's modules, imports are followed by reading the source. The user's own modules and those
of the plugin's distribution count by their text; other installed libraries count by their version.
"""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import pickletools
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import psutil

from harness.core.digests import digest_of
from harness.plugin_api.plugin_files import source_of_loaded

_CLOCK_SLACK_SECONDS = 1  # the system knows when a process began only to the second
_MODULE_NAME = re.compile(r"\w+(\.\w+)*")


@dataclass(frozen=True)
class Code:
    digest: str
    source_digest: str  # of the source files alone
    libraries: dict[str, str]  # distribution name to version
    stamps: dict[Path, int | None]  # when each source file was last written; a plugin file travels as text instead
    modules: dict[str, str]  # the digest of each of those files, by the name of its module

    def edited_file(self) -> Path | None:
        """A worker may import a module late, and would then run other code than the digest stands for."""
        return next((path for path, stamp in self.stamps.items() if _stamp(path) != stamp), None)

    def digest_in_this_process(self) -> str:
        """A module written since this process began may differ from the copy that it has imported."""
        is_doubtful = any(map(_is_newer_than_this_process, self.stamps.values()))
        return digest_of(self.digest, psutil.Process().create_time()) if is_doubtful else self.digest


def digest_of_module(module: str) -> str | None:
    """As in `Code.modules`. None if it is missing, or was written after this process imported it."""
    path = _source_of(module)
    if path is None or (module in sys.modules and _is_newer_than_this_process(_stamp(path))):
        return None
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _is_newer_than_this_process(stamp: int | None) -> bool:
    return bool((stamp or 0) / 1e9 > psutil.Process().create_time() + _CLOCK_SLACK_SECONDS)


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


class Fingerprinter:
    def __init__(self) -> None:
        self._distributions = _distributions_of_packages(tuple(_installed()))
        self._version_of = functools.cache(importlib.metadata.version)

    def of(self, value: object, plugin_modules: Iterable[str]) -> Code:
        """The code behind `value`, which holds callables and was registered by `plugin_modules`."""
        contents = _pickled_contents(value)
        roots = {*plugin_modules}
        own = {name for module in roots for name in self._distributions.get(module.partition(".")[0], [])}
        # Any name in the pickle may be that of a module which its code imports.
        pending = [*roots, *(item for item in contents if isinstance(item, str) and _MODULE_NAME.fullmatch(item))]
        seen, texts = {"__main__"}, set()
        libraries: dict[str, str] = {}
        stamps: dict[Path, int | None] = {}
        modules: dict[str, str] = {}
        while pending:
            module = pending.pop()
            package = module.partition(".")[0]
            if module in seen or package in sys.stdlib_module_names or package == "harness":
                continue
            seen.add(module)
            path = _source_of(module)
            installed = path is None or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
            distributions = self._distributions.get(package, [])
            if installed and distributions and own.isdisjoint(distributions):
                libraries |= {name: self._version_of(name) for name in distributions}
            elif path:
                if (text := source_of_loaded(module)) is None:
                    stamps[path], text = _stamp(path), path.read_bytes()
                    modules[module] = hashlib.sha256(text).hexdigest()
                texts.add(hashlib.sha256(text).hexdigest())
                pending += [module.rpartition(".")[0] or module, *_imported_by(module, path, text)]
        return Code(
            digest_of(contents, sorted(texts), libraries),
            digest_of(sorted(texts)),
            dict(sorted(libraries.items())),
            stamps,
            modules,
        )


@functools.lru_cache(maxsize=1)
def _distributions_of_packages(_: object) -> Mapping[str, list[str]]:
    """It takes half a second, and a study or a notebook runs many times."""
    return importlib.metadata.packages_distributions()


def _installed() -> list[Path]:
    return [path for folder in sys.path for path in sorted(Path(folder).glob("*-info"))]


@functools.lru_cache(maxsize=1024)
def _imported_by(module: str, path: Path, text: bytes) -> tuple[str, ...]:
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    return tuple(_imports(text, package)) if path.suffix == ".py" else ()


def _pickled_contents(value: object) -> list[Any]:
    """Names for what can be imported, and the bytecode and captured values of what cannot (a notebook's)."""
    operations = pickletools.genops(cloudpickle.dumps(value))
    # Classes are pickled with a tag that is random in each process. Framing and memo numbers are noise too.
    tags = cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID
    return [
        hashlib.sha256(argument).hexdigest() if isinstance(argument, bytes | bytearray) else argument
        for operation, argument, _ in operations
        if operation.name != "FRAME" and not (isinstance(argument, str) and argument in tags)
        for argument in [operation.name if argument is None else argument]
    ]


def _source_of(module: str) -> Path | None:
    """A module's file, found without importing anything."""
    if file := getattr(sys.modules.get(module), "__file__", None):
        return Path(file) if Path(file).is_file() else None
    package, *inner = module.split(".")
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:
        return None
    if spec is None or not inner:
        return Path(spec.origin) if spec and spec.has_location and spec.origin else None
    places = [Path(folder, *inner) for folder in spec.submodule_search_locations or []]
    files = [file for place in places for file in (place / "__init__.py", place.with_suffix(".py"))]
    return next((file for file in files if file.is_file()), None)


def _imports(text: bytes, package: str) -> Iterator[str]:
    """Every module that a file may import, inside functions too."""
    try:
        tree = ast.parse(text)
    except SyntaxError:  # the trials that import it will report this
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = package.rsplit(".", node.level - 1)[0] if node.level else ""
            source = ".".join(filter(None, [base, node.module]))
            yield from (source, *(f"{source}.{alias.name}" for alias in node.names))
