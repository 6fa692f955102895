"""How the kernels are compiled: cached on disk, free of the GIL, and announced the first time."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.types import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])

_cached: list[object] = []  # the kernels that are kept on disk once they are compiled

# A kernel is compiled anew for each width of integer that it is given.
as_index = cast("Callable[[Any], int]", np.int64)


def inner_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and so can skip counting array references."""
    return cast(Function, _Kernel(function, allocates=False))


def inlined_kernel(function: Function) -> Function:
    """Compile an inner kernel whose work is too brief to be worth passing it many arrays."""
    return cast(Function, _Kernel(function, allocates=False, is_inlined=True))


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return cast(Function, _Kernel(function, allocates=True))


class _Kernel:
    """Other kernels call a version without an entry for Python, which is slow to compile."""

    def __init__(
        self, function: Callable[..., Any], allocates: bool, is_inlined: bool = False
    ) -> None:
        function.__qualname__ += "_" + _source_digest()
        compile_ = partial(
            numba.njit,
            function,
            nogil=True,
            error_model="numpy",
            _nrt=allocates,
            no_cfunc_wrapper=True,
        )
        self._entry = compile_()
        self._inner = compile_(no_cpython_wrapper=True, forceinline=is_inlined)
        self._numba_type_ = numba.typeof(self._inner)
        # Otherwise a kernel is compiled again for each constant that another one passes to it.
        template = self._inner.get_call_template
        self._inner.get_call_template = lambda args, named: template(
            tuple(map(unliteral, args)), named
        )
        try:
            self._entry.enable_caching()
            _cached.append(self._entry)
        except RuntimeError:
            _announce("No folder for compiled code is writable; set NUMBA_CACHE_DIR to keep it.")

    def __call__(self, *arguments: object) -> Any:
        return self._entry(*arguments)


@cache
def _source_digest() -> str:
    """numba checks only a kernel's own file for changes, not the files of the kernels it calls."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(source).hexdigest()[:8]


@cache
def _announce(message: str) -> None:
    logging.getLogger("synthstat").warning(message)


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: event.Event) -> None:
        """Other programs' functions come here too, and need not have a module."""
        if started.data["dispatcher"] in _cached:
            _announce("synthstat is compiling its kernels. Later runs will skip this.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
