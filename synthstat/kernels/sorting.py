"""A sort for the kernels. NumPy's allocates, and takes seconds to compile."""

from synthstat.core.types import Array
from synthstat.kernels.compiler import inlined_kernel


@inlined_kernel
def argsort(values: Array, order: Array) -> None:
    """Fill `order` by Shell's sort, which is quick on the short lists that dominate."""
    for i in range(len(order)):
        order[i] = i
    gap = len(order)
    while gap > 1:
        gap = gap // 3 + 1
        for i in range(gap, len(order)):
            moved, place = order[i], i
            while place >= gap and values[order[place - gap]] > values[moved]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = moved
