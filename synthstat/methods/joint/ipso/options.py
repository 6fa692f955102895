"""The options of IPSO, and their checks."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral

from synthstat.core.errors import (
    PlanError,
    as_names,
    as_values,
    listing,
    require_between,
    require_columns,
    require_whole,
)
from synthstat.core.types import Name, Names
from synthstat.methods.base import JointMethod
from synthstat.methods.joint.numeric_block import needs_all_numbers
from synthstat.methods.predictors import Predictors
from synthstat.methods.traits import Traits

_VARIANTS = ("A", "B", "C")
MOST_SIMILAR = 0.9999


@dataclass(frozen=True)
class Options(JointMethod):
    """`IPSO` describes them."""

    y: Sequence[Name] = ()
    x: Sequence[Name] = ()
    _: KW_ONLY
    variant: str = "C"
    similarity: float | Mapping[Name, float] | None = None
    comp_corr: float | Mapping[Name, float] | None = None
    romm: float | None = None
    clusters: Name | int = None
    bounds: Mapping[Name, Sequence[object]] = field(default_factory=dict)
    as_float: bool = False

    def __post_init__(self) -> None:
        for option in ("y", "x"):
            given = getattr(self, option)
            object.__setattr__(self, option, () if given is None else as_names(given, option))
        if both := [name for name in self.y if name in (*self.x, *self._cluster_column)]:
            raise PlanError(
                f"IPSO has {listing(both)} in `y` and in `x` or `clusters`. Choose one."
            )
        if self.variant not in _VARIANTS:
            raise PlanError(f"`variant` must be one of {listing(_VARIANTS)}, not {self.variant!r}.")
        if len(self._hybrids) > 1 or (self._hybrids and self.variant != "C"):
            raise PlanError("Give one of `similarity`, `comp_corr` and `romm`, with variant 'C'.")
        if self.romm is not None:
            require_between(self.romm, "romm", 1e-6, 1e6)
        for option in {"similarity", "comp_corr"} & set(self._hybrids):
            given = getattr(self, option)
            for value in given.values() if isinstance(given, Mapping) else [given]:
                require_between(value, option, 0, MOST_SIMILAR)
        if self._cluster_size is not None:
            require_whole(self.clusters, "clusters", least=3)
        if not isinstance(self.bounds, Mapping) or any(
            len(as_values(ends)) != 2 for ends in self.bounds.values()
        ):
            raise PlanError('`bounds` gives columns two ends each, as in {"income": (0, None)}.')

    @property
    def _hybrids(self) -> list[str]:
        return [o for o in ("similarity", "comp_corr", "romm") if getattr(self, o) is not None]

    @property
    def _cluster_size(self) -> int | None:
        return int(self.clusters) if isinstance(self.clusters, Integral) else None

    @property
    def _cluster_column(self) -> Names:
        return () if self.clusters is None or self._cluster_size is not None else (self.clusters,)

    @property
    def _follows_rows(self) -> bool:
        """Whether each synthetic row is made from one real row."""
        return bool(self._hybrids) or self._cluster_size is not None

    def inputs(self, columns: Names) -> Names:
        inputs = tuple(dict.fromkeys([*self.x, *self._cluster_column]))
        require_columns(inputs, columns, "`IPSO`")
        return inputs

    @property
    def traits(self) -> Traits:
        is_exact = self.variant != "A"
        return Traits(
            predictors="inputs",
            uses_blas=True,
            invents_values=True,
            takes_weights=True,
            takes_categories=False,
            needs_all_rows="is exact over a whole table",
            reveals="keeps exact sums, from which they can compute it" if is_exact else None,
        )

    def objection(self, block: Predictors) -> str | None:
        for option in ("similarity", "comp_corr", "bounds"):
            given = getattr(self, option)
            if isinstance(given, Mapping) and (strays := set(given) - set(block.names)):
                raise PlanError(f"`{option}` names {listing(strays)}, which IPSO's `y` lacks.")
        return needs_all_numbers(block)
