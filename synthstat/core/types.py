"""Short names for the types that recur."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Name: TypeAlias = Hashable
Names: TypeAlias = tuple[Name, ...]
Progress: TypeAlias = Callable[[str, int, int], object]
Rng: TypeAlias = np.random.Generator

Item = TypeVar("Item")


class ByColumn(Mapping[Name, Item]):
    """A mapping that cannot be changed, and that can be pickled."""

    def __init__(self, items: Mapping[Name, Item] | None = None) -> None:
        self._items = dict(items or {})

    def __getitem__(self, name: Name) -> Item:
        return self._items[name]

    def __iter__(self) -> Iterator[Name]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)
