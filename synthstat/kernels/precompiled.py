"""Store and load the machine code that is compiled when the package is built.

numba's own cache cannot be shipped: it holds for one model of processor, and must be writable.
"""

import hashlib
import pickle
import sysconfig
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import codegen, serialize
from numba.core.compiler import CompileResult

_KERNELS = Path(__file__).parent
# Nearly all x86 processors since 2013 have these, so that one wheel serves a room of computers.
_COMMON_FEATURES = {"+avx2", "+bmi", "+bmi2", "+lzcnt", "+popcnt"}


@cache
def folder() -> Path:
    """Its name changes with all that the code depends on, so that no unfit code is ever run."""
    versions = sysconfig.get_config_var("EXT_SUFFIX"), numba.__version__, llvmlite.__version__
    return _KERNELS / "machine_code" / _digest(source_digest(), *versions, processor_features())


@cache
def source_digest() -> str:
    return _digest(*(path.read_bytes() for path in sorted(_KERNELS.rglob("*.py"))))


def processor_features() -> str:
    return ",".join(sorted(_COMMON_FEATURES & set(codegen.get_host_cpu_features().split(","))))


def save(name: str, compiled: CompileResult, into: Path) -> None:
    path = into / _file_name(name, compiled.signature.args)
    path.write_bytes(serialize.dumps(compiled._reduce()))


def load(name: str, types: tuple[Any, ...], context: Any) -> CompileResult | None:
    path = folder() / _file_name(name, types)
    if not path.exists():
        return None
    context.refresh()
    return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))


def _file_name(name: str, types: tuple[Any, ...]) -> str:
    return f"{name}-{_digest(*map(str, types))}.bin"


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
