"""Finding a module's source file, and the modules that it imports, without importing anything."""

import ast
import functools
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path


def source_of(module: str) -> Path | None:
    if file := getattr(sys.modules.get(module), "__file__", None):
        return Path(file) if Path(file).is_file() else None
    package, *submodules = module.split(".")
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:
        return None
    if spec is None:
        return None
    if not submodules:
        return Path(spec.origin) if spec.has_location and spec.origin else None
    for folder in spec.submodule_search_locations or []:
        stem = Path(folder, *submodules)
        for candidate in (stem / "__init__.py", stem.with_suffix(".py")):
            if candidate.is_file():
                return candidate
    return None


@functools.lru_cache(maxsize=1024)
def imported_by(module: str, path: Path, text: bytes) -> tuple[str, ...]:
    """Returns every module that this one may import, inside functions too. Some names may not be modules."""
    if path.suffix != ".py":
        return ()
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    try:
        tree = ast.parse(text)
    except SyntaxError:  # The trials that import the module will report this.
        return ()
    return tuple(_imports(tree, package))


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = package.rsplit(".", node.level - 1)[0] if node.level else ""
            source = ".".join(filter(None, [base, node.module]))
            yield source
            yield from (f"{source}.{alias.name}" for alias in node.names)
