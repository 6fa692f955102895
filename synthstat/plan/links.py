"""How the tables of a dictionary hang together."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from synthstat.core.errors import FileError, PlanError, as_names, as_values, listing, suggestion
from synthstat.core.types import FrozenMap, Name, Names


@dataclass(frozen=True)
class Link:
    """Each row of the table `child` belongs to one row of the table `parent`.

    Parameters
    ----------
    on
        The column of the key, or a list of them. Where the names differ, it is a dictionary from
        the child's name to the parent's.
    time
        The column that orders a parent's children, if they are visits, events or waves.
    """

    child: str
    parent: str
    _: KW_ONLY
    on: Any
    time: Name = None

    def __post_init__(self) -> None:
        if not (isinstance(self.child, str) and isinstance(self.parent, str)):
            raise PlanError('A `Link` names two tables, as in Link("people", "homes", on="hhid").')
        given = self.on
        on = dict(given) if isinstance(given, Mapping) else {n: n for n in as_names(given, "on")}
        if not as_names(list(on.values()), "on") or not isinstance(self.time, Hashable):
            raise PlanError("A `Link` needs a column in `on`, and at most one in `time`.")
        object.__setattr__(self, "on", FrozenMap(on))

    @property
    def child_key(self) -> Names:
        """These are the child's columns that name its parent."""
        return tuple(self.on)

    @property
    def parent_key(self) -> Names:
        """These are the parent's columns that they match."""
        return tuple(self.on.values())


def as_links(given: object) -> tuple[Link, ...]:
    links = () if given is None else as_values(given)
    if not all(isinstance(link, Link) for link in links):
        raise PlanError('`links` is a list such as [ss.Link("people", "homes", on="hhid")].')
    return links


def links_as_json(links: Sequence[Link]) -> list[dict[str, Any]]:
    """Give the links as a sidecar stores them. Files name their columns by text."""
    return [
        {
            "child": link.child,
            "parent": link.parent,
            "on": {str(a): str(b) for a, b in link.on.items()},
        }
        | ({} if link.time is None else {"time": str(link.time)})
        for link in links
    ]


def links_from(stored: Any) -> list[Link]:
    try:
        return [Link(e["child"], e["parent"], on=e["on"], time=e.get("time")) for e in stored]
    except (AttributeError, KeyError, TypeError, PlanError):
        raise FileError("The sidecar's 'links' is damaged. Write the sets again.") from None


def in_tree_order(tables: Sequence[str], links: Sequence[Link]) -> list[tuple[str, Link | None]]:
    """List each table with the link to its parent, parents first. Refuse any shape but a tree."""
    upward: dict[str, Link] = {}
    for link in links:
        for name in (link.child, link.parent):
            if name not in tables:
                raise PlanError(f"`links` names no table: {name!r}. {suggestion(name, tables)}")
        if link.child == link.parent:
            raise PlanError(
                f"{link.child!r} is linked to itself. Drop that link: columns that point to "
                "another member of the same group are found without one."
            )
        if (other := upward.setdefault(link.child, link)) is not link:
            raise PlanError(
                f"{link.child!r} has 2 parents, {other.parent!r} and {link.parent!r}, and only one "
                "is supported. Keep the link to the people or firms that are to be protected, and "
                f"merge the columns of the other parent into {link.child!r}."
            )
    tops = [name for name in tables if name not in upward]
    if len(tops) > 1:
        raise PlanError(
            f"{len(tops)} tables have no parent: {listing(tops)}. Link all tables under one, or "
            "synthesise them apart."
        )
    order = list(tops)
    for parent in order:
        order += [name for name, link in upward.items() if link.parent == parent]
    if circle := [name for name in tables if name not in order]:
        raise PlanError(f"The links of {listing(circle)} run in a circle. Drop one of them.")
    return [(name, upward.get(name)) for name in order]
