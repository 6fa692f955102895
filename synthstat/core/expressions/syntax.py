"""The parsed form of an expression. Every spelling of an operator becomes one named call."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Literal:
    value: bool | int | float | str | None


@dataclass(frozen=True)
class Reference:
    column: str


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]


Node: TypeAlias = Literal | Reference | Call


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call):
        for argument in node.arguments:
            yield from walk(argument)
