"""How kernels are compiled and cached.

Kernels run without the GIL and without Numba's runtime, so they allocate nothing: the caller hands them every
buffer. That also removes reference counting, whose atomic updates would make threads fight over cache lines.
"""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba import typeof, types
from numba.core.caching import CompileResultCacheImpl, FunctionCache, InTreeCacheLocator
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

type Array = NDArray[Any]
type Record = Any  # This is one element of a structured array. Numba reads its fields as attributes.

# Indexing with an unsigned number spares Numba's test for a negative index.
U = np.uint64
# In Numba, `int` leaves a number unsigned, and unsigned plus signed is a float. This cast avoids that.
signed = cast(Callable[[Any], int], np.int64)

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


KERNELS_FOLDER = Path(__file__).parents[1]


def digest_of_sources(*folders: Path) -> str:
    """Hash every Python file in and below the folders."""
    paths = (path for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


# The digest is part of each cache file's name, so an edit to any kernel recompiles them all.
_DIGEST = digest_of_sources(KERNELS_FOLDER)


class _ReadOnlyLocator(InTreeCacheLocator):
    """Where no folder is writable, Numba would refuse to import. This reads what an installer may have compiled."""

    def ensure_cache_path(self) -> None:
        pass


class _DigestNamedFiles(CompileResultCacheImpl):
    _locator_classes = (*CompileResultCacheImpl._locator_classes, _ReadOnlyLocator)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.{_DIGEST}"


class _PackageCache(FunctionCache):
    """Numba's own cache watches one file, and would miss an edit to a function that a kernel calls."""

    _impl_class = _DigestNamedFiles

    def _guard_against_spurious_io_errors(self) -> contextlib.suppress:
        """A cache that can't be read or written costs only the time to compile."""
        return contextlib.suppress(OSError)


class _Dispatcher(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Numba would compile a function again for each constant that it is called with.
        return super().get_call_template(tuple(types.unliteral(arg) for arg in args), kws)


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    return cast(Function, _Dispatcher(function, targetoptions=_OPTIONS | options))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    dispatcher: Any = _compile(function, no_cpython_wrapper=False)
    dispatcher._cache = _PackageCache(function)
    return cast(Function, dispatcher)


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only other compiled code calls."""
    return _compile(function)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a `routine` that LLVM must inline, such as the body of a hot loop."""
    return _compile(function, forceinline=True)


def viewing[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that returns a view. Numba itself inlines it, since returning needs its runtime."""
    return _compile(function, inline="always")


def reordered[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an `inlined` function whose sums may be reordered and fused with products, so that they vectorise."""
    return _compile(function, forceinline=True, fastmath={"reassoc", "contract"})


def address_of(function: Any, *arguments: Any) -> int:
    """Return the address of a kernel's machine code, for `intrinsics.call_at`.

    Later calls must pass arguments of the same types.
    """
    if not function.overloads:
        function.compile(tuple(typeof(argument) for argument in arguments))
    [compiled] = function.overloads.values()
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
