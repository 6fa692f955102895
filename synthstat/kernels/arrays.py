"""The types of the arrays that Python hands to kernels, which are compiled for just those."""

from typing import Any, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

import numba
import numpy as np

Scalar = TypeVar("Scalar", bound=np.generic)

Vector: TypeAlias = np.ndarray[tuple[int], np.dtype[Scalar]]
Matrix: TypeAlias = np.ndarray[tuple[int, int], np.dtype[Scalar]]
Cube: TypeAlias = np.ndarray[tuple[int, int, int], np.dtype[Scalar]]


def annotated_types(function: Any) -> tuple[Any, ...]:
    """numba's types for the arguments of a function, or for the fields of a named tuple."""
    hints = get_type_hints(function)
    return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


def _numba_type(hint: Any) -> Any:
    if get_origin(hint) is np.ndarray:
        shape, dtype = get_args(hint)
        return numba.types.Array(numba.from_dtype(get_args(dtype)[0]), len(get_args(shape)), "C")
    if issubclass(hint, tuple):
        return numba.types.BaseTuple.from_types(annotated_types(hint), hint)
    return numba.typeof(hint())
