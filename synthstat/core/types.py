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

Key = TypeVar("Key")
Item = TypeVar("Item")


class FrozenMap(Mapping[Key, Item]):
    """A mapping that cannot be changed, and that can be pickled."""

    def __init__(self, items: Mapping[Key, Item] | None = None) -> None:
        self._items = dict(items or {})

    def __getitem__(self, key: Key) -> Item:
        return self._items[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)
