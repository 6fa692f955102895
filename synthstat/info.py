"""The facts of a synthesis, in the one shape that results, measures and sidecars share."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from typing import Any, Self

from synthstat.core.errors import FileError, as_names, require_whole
from synthstat.core.types import FrozenMap, Name, Names
from synthstat.core.version import __version__
from synthstat.methods.traits import Role
from synthstat.plan import Plan
from synthstat.privacy.guarantee import Privacy

# The facts that a sidecar holds, each with what rebuilds it from JSON. One more line stores one
# more. None may hold a seed or a record.
_STORED: dict[str, Callable[[Any], object]] = {
    "n": lambda n: require_whole(n, "n"),
    "proper": {True: True, False: False}.__getitem__,
    "kept": tuple,
    "cont_na": lambda codes: FrozenMap({name: tuple(found) for name, found in codes.items()}),
    "methods": FrozenMap,
    "backend": str,
    "versions": FrozenMap,
    "effective_n": lambda n: require_whole(n, "effective_n"),
    "weights": str,
    "balanced": {True: True, False: False}.__getitem__,
    "privacy": Privacy.of,
    "protected": tuple,
    "is_thinned": {True: True, False: False}.__getitem__,
    "groups": lambda names: as_names(names, "groups"),
    "time": str,
    "has_options": {True: True, False: False}.__getitem__,
    "partly_made_up": lambda names: as_names(names, "partly_made_up"),
}
_OPTIONAL_LISTS = ("protected", "groups", "partly_made_up")
_LISTS = ("kept", *_OPTIONAL_LISTS)  # of columns
_LEFT_OUT_IF_EMPTY = (*_OPTIONAL_LISTS, "privacy", "is_thinned", "time", "has_options")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SynthesisInfo:
    """What is known of how some synthetic sets were made. `Synthesis` describes each field."""

    n: int | None = None
    proper: bool = False
    kept: Names = ()
    identifiers: Names = ()
    partly_made_up: Names = ()
    cont_na: Mapping[Name, tuple[object, ...]] = field(default_factory=FrozenMap)
    methods: Mapping[Name, str] = field(default_factory=FrozenMap)
    weights: Name = None
    weight_column: Name = None
    effective_n: int | None = None
    balanced: bool = False
    privacy: Privacy | None = None
    protected: Names = ()
    is_thinned: bool = False
    groups: Names = ()  # the keys of households or units, outermost first
    time: Name = None
    has_options: bool = False  # whether more shaped the models than `methods` says
    backend: str | None = None
    versions: Mapping[str, str] = field(default_factory=FrozenMap)

    @property
    def facts(self) -> dict[str, Any]:
        """These are the fields above, as keywords for another object of this shape."""
        return {fact.name: getattr(self, fact.name) for fact in fields(SynthesisInfo)}

    def to_json(self) -> dict[str, Any]:
        """Give the facts as a sidecar stores them. Files name their columns by text."""
        stored = {name: getattr(self, name) for name in _STORED}
        stored |= {name: list(map(str, stored[name])) for name in _LISTS}
        stored["time"] = None if self.time is None else str(self.time)
        stored["privacy"] = self.privacy and asdict(self.privacy)
        return {k: v for k, v in stored.items() if v or k not in _LEFT_OUT_IF_EMPTY}

    def with_json(self, stored: Mapping[str, Any]) -> Self:
        """Take over the facts that `to_json` gave, or some of them."""
        facts: dict[str, Any] = {}
        for name, rebuild in _STORED.items():
            try:
                if stored.get(name) is not None:
                    facts[name] = rebuild(stored[name])
            except (AttributeError, KeyError, TypeError, ValueError):
                message = f"The sidecar's {name!r} is damaged. Write the sets again."
                raise FileError(message) from None
        found = replace(self, **facts)
        # The format gives these two roles by the names of their methods.
        fresh, computed = (
            tuple(name for name, method in found.methods.items() if method in special)
            for special in (("fresh", "fake"), ("reweigh",))
        )
        return replace(found, identifiers=fresh, weight_column=next(iter(computed), found.weights))

    def renamed(self, names: Mapping[Name, Name]) -> Self:
        """Follow the columns to their new names."""

        def new(name: Name) -> Name:
            return names.get(name, name)

        lists = {fact: tuple(map(new, getattr(self, fact))) for fact in (*_LISTS, "identifiers")}
        maps = {
            fact: FrozenMap({new(name): item for name, item in getattr(self, fact).items()})
            for fact in ("cont_na", "methods")
        }
        changes: dict[str, Any] = lists | maps
        changes |= {f: new(getattr(self, f)) for f in ("weights", "weight_column", "time")}
        return replace(self, **changes)


def info_of(
    plan: Plan, n: int | None, backend: str, versions: Mapping[str, str] | None = None
) -> SynthesisInfo:
    """Gather what analyses need to know of a plan, which itself is not stored with the files."""
    weights = plan.weights
    are_unequal = weights and (not weights.weighs_models or weights.calibrate)
    needed = weights.column if weights and are_unequal else None
    return SynthesisInfo(
        n=n,
        proper=plan.proper,
        kept=plan.kept,
        identifiers=plan.identifiers,
        partly_made_up=plan.partly_made_up,
        cont_na=plan.cont_na,
        methods=FrozenMap({n: step.method.name for step in plan.steps for n in step.columns}),
        weights=needed,
        weight_column=next(iter(plan.with_role(Role.WEIGHT)), needed),
        effective_n=plan.effective_n,
        balanced=any(step.method.traits.is_balanced for step in plan.steps),
        privacy=plan.privacy,
        groups=plan.groups,
        time=plan.time,
        has_options=bool(plan.strata or plan.rules or plan.smoothing) or _are_tuned(plan),
        backend=backend,
        versions=FrozenMap({"synthstat": __version__, **(versions or {})}),
    )


def _are_tuned(plan: Plan) -> bool:
    """Say whether any method has other options or predictors than it would have by its name."""
    earlier: list[Name] = []
    for step in plan.steps:
        options: tuple[Any, ...] = fields(step.method) if is_dataclass(step.method) else ()
        is_usual = step.method.traits.predictors != "earlier" or step.predictors == tuple(earlier)
        is_usual &= all(getattr(step.method, one.name) == one.default for one in options)
        if (
            not is_usual
            and step.method.role is Role.MODELLED
            and not step.method.inputs(tuple(plan.kinds))
        ):
            return True
        earlier += step.columns if step.method.traits.predicts_others else ()
    return False
