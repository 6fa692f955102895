"""How the kernels are compiled: cached on disk, free of the GIL, and announced the first time.

Only other kernels may call one whose name starts with an underscore. It has no entry for Python,
which would take as long to compile as the kernel itself.
"""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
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
    return _compiled(function, allocates=False)


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return _compiled(function, allocates=True)


def _compiled(function: Function, allocates: bool) -> Function:
    function.__qualname__ += "_" + _source_digest(Path(function.__code__.co_filename).parent)
    compiled = numba.njit(
        function,
        nogil=True,
        error_model="numpy",
        _nrt=allocates,
        no_cfunc_wrapper=True,
        no_cpython_wrapper=function.__name__.startswith("_"),
    )
    # Otherwise a kernel is compiled again for each constant that another one passes to it.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, named: template(tuple(map(unliteral, args)), named)
    try:
        compiled.enable_caching()
        _cached.append(compiled)
    except RuntimeError:
        _announce("No folder for compiled code is writable; set NUMBA_CACHE_DIR to keep it.")
    return cast(Function, compiled)


@cache
def _source_digest(folder: Path) -> str:
    """numba checks only a kernel's own file for changes, not the files of the kernels it calls."""
    source = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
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
