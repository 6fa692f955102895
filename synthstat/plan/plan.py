"""The plan itself. It is frozen and holds no records."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from synthstat.core.data.codecs import Kind
from synthstat.core.result import Result
from synthstat.core.types import FrozenMap, Name, Names
from synthstat.methods.base import MethodBase
from synthstat.methods.traits import Role
from synthstat.plan.weights import Weights
from synthstat.privacy.guarantee import Privacy
from synthstat.rules import Fixed, Rule


@dataclass(frozen=True)
class Step:
    """One method making one column, or a block of them."""

    columns: Names
    method: MethodBase
    predictors: Names = ()
    stratified: bool = False


@dataclass(frozen=True, repr=False)
class Plan(Result):
    """What is done to each column, and in which order. `to_frame()` has a row for each."""

    steps: tuple[Step, ...]
    kinds: Mapping[Name, Kind]  # in the order of the table
    proper: bool
    cont_na: Mapping[Name, tuple[object, ...]]
    semicont: Mapping[Name, tuple[object, ...]]
    smoothing: Mapping[Name, str]
    rules: tuple[Rule, ...]
    strata: Names
    minstratumsize: int
    weights: Weights | None = None
    privacy: Privacy | None = None
    effective_n: int | None = None  # of the original, if the models are weighted
    groups: Names = ()
    time: Name = None
    partly_made_up: Names = ()  # postcodes and free text, of which the models see only a part
    constant_within: Mapping[Name, str] = field(default_factory=FrozenMap)

    @property
    def visit_sequence(self) -> Names:
        return tuple(name for step in self.steps for name in step.columns)

    def with_role(self, *roles: Role) -> Names:
        steps = (step for step in self.steps if step.method.role in roles)
        return tuple(name for step in steps for name in step.columns)

    @property
    def kept(self) -> Names:
        return self.with_role(Role.KEPT)

    @property
    def identifiers(self) -> Names:
        return self.with_role(Role.IDENTIFIER)

    def fixed_rules(self, name: Name) -> list[Fixed]:
        return [rule for rule in self.rules if isinstance(rule, Fixed) and rule.column == name]

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (str(self.kinds[name]), step.method.name, list(step.predictors), self._extras(name))
            for step in self.steps
            for name in step.columns
        ]
        index = pd.Index(self.visit_sequence, name="column", tupleize_cols=False)
        return pd.DataFrame(rows, index, ["type", "method", "predictors", "options"])

    def _extras(self, name: Name) -> str:
        options = {"cont_na": self.cont_na, "semicont": self.semicont, "smoothing": self.smoothing}
        extras = [
            f"{option} {values[name]}" for option, values in options.items() if name in values
        ]
        ruled = sum(name in rule.columns_in(tuple(self.kinds)) for rule in self.rules)
        if name in self.strata:
            extras.append("stratum")
        if name in self.groups:
            extras.append("key of groups")
        elif name == self.time:
            extras.append("time")
        elif name in self.constant_within:
            extras.append(f"one value for each {self.constant_within[name]}")
        if ruled:
            extras.append(f"in {ruled} rule(s)")
        if self.weights and name == self.weights.column:
            extras.append(f"weight, strategy {self.weights.strategy!r}")
        return "; ".join(extras)

    def headline(self) -> str:
        return f"Plan for {'proper' if self.proper else 'simple'} synthesis, in order of visit"
