"""What is to become of survey weights (UNECE 2022, section 3.4.2)."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from synthstat.core.errors import PlanError, as_names, as_values, require_between, suggestion
from synthstat.core.types import FrozenMap, Name, Names

_STRATEGIES = ("column", "design", "sample", "population")


@dataclass(frozen=True)
class Weights:
    """A column of survey weights, and how a synthesis is to treat it.

    Parameters
    ----------
    strategy
        "column" synthesises the weight, last. "design" recomputes it from the `design` columns.
        "sample" and "population" fit weighted models and draw rows that all count the same: as
        many as the original has, or as many as the weights add up to. The default is "design"
        with a `design`, "sample" with the pseudo-likelihood method, and otherwise "column".
    calibrate
        Columns, or tuples of columns to be crossed, whose weighted totals are to be the
        original's. As a dictionary it gives each its known totals by level, or None.
    """

    column: Name
    strategy: str | None = None
    _: KW_ONLY
    design: Any = ()
    calibrate: Any = ()

    def __post_init__(self) -> None:
        if not isinstance(self.column, Hashable):
            raise PlanError("`weights` must be the name of a column. Add the weights to the table.")
        if self.strategy not in (None, *_STRATEGIES):
            cause = f"There is no strategy {self.strategy!r} for weights."
            raise PlanError(f"{cause} {suggestion(self.strategy, _STRATEGIES)}")
        object.__setattr__(
            self, "design", as_names(() if self.design is None else self.design, "design")
        )
        object.__setattr__(
            self, "calibrate", _as_margins(() if self.calibrate is None else self.calibrate)
        )
        if self.strategy and (self.strategy == "design") != bool(self.design):
            raise PlanError('The strategy "design" and the option `design` go together. Give both.')
        if self.column in self.other_columns:
            raise PlanError(f"{self.column!r} cannot be its own `design` or `calibrate` column.")

    @property
    def other_columns(self) -> Names:
        """These are the columns that `design` and `calibrate` name."""
        return (*self.design, *(name for margin in self.calibrate for name in margin))

    @property
    def weighs_models(self) -> bool:
        """This says whether the strategy fits weighted models."""
        return self.strategy in ("sample", "population")


def _as_margins(given: Any) -> FrozenMap[Names, Mapping[Names, float] | None]:
    pairs: Iterable[tuple[Any, Any]] = (
        given.items() if isinstance(given, Mapping) else ((item, None) for item in as_values(given))
    )
    return FrozenMap({as_names(key, "calibrate"): _as_totals(key, item) for key, item in pairs})


def _as_totals(margin: object, totals: Any) -> FrozenMap[Names, float] | None:
    if totals is None:
        return None
    if not hasattr(totals, "items") or not len(totals):
        raise PlanError(f"`calibrate` must give {margin!r} its totals by level, or None.")
    found = {as_values(level): total for level, total in totals.items()}
    for level, total in found.items():
        require_between(total, f"calibrate[{margin!r}]", 0, 1e18)
        if len(level) != len(as_values(margin)):
            raise PlanError(f"The totals for {margin!r} need one level for each of its columns.")
    return FrozenMap(found)
