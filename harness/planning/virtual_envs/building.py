"""Building virtual environments with uv, and keeping them in the user's cache."""

import contextlib
import fcntl
import importlib.metadata
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import uv

from harness.core.digests import digest_of

from .requirements import EnvironmentSpec

_NOT_SOURCE = {"__pycache__", "build", "dist", "results"}


class BuildError(Exception):
    """An environment can't be built, or can't run trials. The message is the reason."""


class CachedEnvironment:
    """For a given interpreter, it holds only the packages which that one lacks."""

    def __init__(self, spec: EnvironmentSpec, on_install: Callable[[], None]) -> None:
        self._spec = spec
        self._on_install = on_install
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.folder = cache / "gbdt-harness/environments" / digest_of(spec, sys.prefix)
        self._venv = self.folder / "venv"
        self.python = self._venv / "bin/python"
        self.config_file = self._venv / "pyvenv.cfg"  # Each build writes it anew.
        self._stamp_file = self.folder / "stamp"  # It exists only while the environment is whole.

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Two runs may ask for the same environment at once."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def update(self) -> None:
        """Builds it if it is missing or unfinished, or if a checkout or the harness's own packages have changed."""
        stamp = digest_of(_installed_here(), [_state_of(path) for path in self._spec.paths])
        if self.python.exists() and self._stamp_file.exists() and self._stamp_file.read_text() == stamp:
            return
        self._on_install()
        self._stamp_file.unlink(missing_ok=True)
        python = self._spec.interpreter or self._spec.python or sys.executable
        self._uv("venv", "--clear", "--no-project", "--python", python, self._venv)
        # uv reuses its build of a folder after an edit to the source, unless the command itself names the folder.
        self._install((), rebuilt=[path for path in self._spec.paths if path.is_dir()])
        self._stamp_file.write_text(stamp)

    def add(self, packages: Sequence[str]) -> None:
        """An interruption may leave a package importable but half installed, so the next run then builds anew."""
        self._on_install()
        stamp = self._stamp_file.read_text() if self._stamp_file.exists() else None
        self._stamp_file.unlink(missing_ok=True)
        self._install(packages, rebuilt=[])
        if stamp is not None:
            self._stamp_file.write_text(stamp)

    def site_packages(self) -> Path:
        return next(self._venv.glob("lib/python*/site-packages"))

    def _install(self, packages: Sequence[str], rebuilt: Sequence[Path]) -> None:
        paths = [f"-r {path.as_uri()}" if path.suffix == ".txt" else path.as_uri() for path in self._spec.paths]
        if not (lines := [*self._spec.requirements, *paths, *packages]):
            return
        wanted = self.folder / "requirements.in"
        pinned = self.folder / "requirements.txt"
        wanted.write_text("\n".join(lines), "utf-8")
        # uv keeps the versions that its output file has, where it can. So only what the user asked for differs.
        pinned.write_text("\n".join(_installed_here()), "utf-8")
        self._uv(
            "pip", "compile", "--python", self.python, "--emit-index-url", "--emit-find-links", wanted, "-o", pinned
        )
        self._uv("pip", "install", "--python", self.python, "--requirements", pinned, *rebuilt)

    def _uv(self, *arguments: str | Path) -> None:
        command = [uv.find_uv_bin(), "--quiet", "--color=never", *arguments]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise BuildError(f"uv says: {done.stderr.strip()}")


def _installed_here() -> list[str]:
    return sorted({f"{package.name}=={package.version}" for package in importlib.metadata.distributions()})


def _state_of(path: Path) -> list[tuple[str, int, int]]:
    """The size and time of each file that a build may read."""
    files = {*_files_under(path), *_files_of_repository(path)} if path.is_dir() else {path}
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files) if file.is_file()]


def _files_under(checkout: Path) -> Iterator[Path]:
    for parent, folders, files in checkout.walk():
        folders[:] = [name for name in folders if _may_hold_source(parent / name)]
        yield from (parent / name for name in files)


def _may_hold_source(folder: Path) -> bool:
    if (folder / "__init__.py").exists():  # A subpackage may well be called `dist` or `results`.
        return True
    is_output = folder.name in _NOT_SOURCE or folder.suffix == ".egg-info"
    return not (is_output or folder.name.startswith(".") or (folder / "pyvenv.cfg").exists())


def _files_of_repository(checkout: Path) -> list[Path]:
    """A library's C++ often lies beside the folder of its Python package."""
    if not any((folder / ".git").exists() for folder in checkout.parents):
        return []
    listed = subprocess.run(["git", "ls-files", "-z", ":/"], cwd=checkout, capture_output=True).stdout
    return [checkout / os.fsdecode(name) for name in listed.split(b"\0") if name]
