"""Compile kernels free of the GIL, unless they are precompiled or cached, and say so."""

import logging
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.types import unliteral

from synthstat.kernels import precompiled
from synthstat.kernels.arrays import annotated_types

Function = TypeVar("Function", bound=Callable[..., Any])

_announcements: dict[object, str] = {}  # what to say when a kernel has to be compiled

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
        self.name, self._function = function.__name__, function
        # numba's cache checks only a kernel's own file, not the files of the kernels it calls.
        function.__qualname__ += "_" + precompiled.source_digest()
        self._jit = partial(
            numba.njit,
            function,
            nogil=True,
            error_model="numpy",
            _nrt=allocates,
            no_cfunc_wrapper=True,
        )
        self._entry = self._jit()
        self._inner = self._jit(no_cpython_wrapper=True, forceinline=is_inlined)
        self._numba_type_ = numba.typeof(self._inner)
        # Otherwise a kernel is compiled again for each constant that another one passes to it.
        template = self._inner.get_call_template
        self._inner.get_call_template = lambda args, named: template(
            tuple(map(unliteral, args)), named
        )
        try:
            self._entry.enable_caching()
            _announcements[self._entry] = "Later runs will skip this."
        except RuntimeError:
            _announcements[self._entry] = "Set NUMBA_CACHE_DIR to a writable folder to keep them."
        cached = self._entry._cache.load_overload
        self._entry._cache.load_overload = lambda types, context: (
            precompiled.load(self.name, types, context) or cached(types, context)
        )

    def __call__(self, *arguments: object) -> Any:
        return self._entry(*arguments)

    @property
    def types(self) -> tuple[Any, ...]:
        return annotated_types(self._function)

    def precompile(self, into: Path) -> None:
        uncached = self._jit()
        uncached.compile(self.types)
        precompiled.save(self.name, uncached.overloads[self.types], into)


@cache
def _announce(message: str) -> None:
    logging.getLogger("synthstat").warning(message)


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: event.Event) -> None:
        """Other programs' functions come here too, and need not have a module."""
        if advice := _announcements.get(started.data["dispatcher"]):
            _announce(f"synthstat is compiling its kernels. {advice}")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
