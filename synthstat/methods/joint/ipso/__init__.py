"""Information preserving statistical obfuscation (Burridge 2003), and its hybrids."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, ClassVar

from synthstat.core.errors import (
    PlanError,
    as_names,
    as_values,
    listing,
    require_between,
    require_columns,
    require_whole,
)
from synthstat.core.types import Name, Names, Rng
from synthstat.methods.base import BlockMethod, Predictors
from synthstat.methods.joint.numeric_block import needs_all_numbers

if TYPE_CHECKING:
    from synthstat.methods.joint.ipso.sampler import Exact

_VARIANTS = ("A", "B", "C")
MOST_SIMILAR = 0.9999


@dataclass(frozen=True)
class IPSO(BlockMethod):
    """New values of the numbers `y` that give the same regression on `x`.

    Parameters
    ----------
    y
        By default, all the numeric columns that are given this method.
    x
        Columns of any type. They are synthesised first, unless their method is "keep".
    variant
        "A" adds noise to the fitted values. "B" also keeps the coefficients exactly, and "C" the
        covariances too.
    similarity, comp_corr
        The correlation of new and real residuals: one number, or a dictionary by column.
        `similarity` applies to the columns, and `comp_corr` to their successive orthogonal parts.
    romm
        Random orthogonal matrix masking with this amount of noise.
    clusters
        A column within whose groups all is exact, or the least size of MDAV clusters.
    bounds
        By column, the least and the greatest value allowed; None leaves one end open.
    as_float
        Make integer columns floats, so that rounding does not spoil exactness.
    """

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
    _uses_algebra: ClassVar[bool] = True
    _invents_numbers: ClassVar[bool] = True
    _takes_weights: ClassVar[bool] = True
    _takes_categories: ClassVar[bool] = False
    _takes_predictors: ClassVar[bool] = True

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

    def _inputs(self, columns: Names) -> Names:
        inputs = tuple(dict.fromkeys([*self.x, *self._cluster_column]))
        require_columns(inputs, columns, "`IPSO`")
        return inputs

    def _gives_away(self) -> str | None:
        return None if self.variant == "A" else "keeps exact sums, from which they can compute it"

    def _objection(self, block: Predictors) -> str | None:
        for option in ("similarity", "comp_corr", "bounds"):
            given = getattr(self, option)
            if isinstance(given, Mapping) and (strays := set(given) - set(block.names)):
                raise PlanError(f"`{option}` names {listing(strays)}, which IPSO's `y` lacks.")
        return needs_all_numbers(block)

    def _fit(self, x: Predictors, block: Predictors, rng: Rng) -> "Exact":
        from synthstat.methods.joint.ipso.sampler import Exact  # which itself imports this file

        return Exact(self, x, block, rng)
