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
    """From left to right. Not recursive, since the parser calls it before it checks the depth."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Call):
            waiting += reversed(node.arguments)
