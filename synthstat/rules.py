"""Edit rules: what must hold in every synthetic row, and a count of violations in any table."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from synthstat.core.crosstab import CrossTable
from synthstat.core.data.grouping import group_numbers, guess_grouping, time_ranks
from synthstat.core.data.table import as_frame, as_frames, shared_codes
from synthstat.core.errors import RuleError, as_names, as_values, require_columns
from synthstat.core.expressions import Columns, Expression, equals
from synthstat.core.expressions.over_groups import InGroups, Scope
from synthstat.core.expressions.values import from_series
from synthstat.core.result import Result
from synthstat.core.types import Array, Name, Names

__all__ = ["Audit", "Combinations", "Fixed", "Pattern", "Require", "Rule", "audit"]


class Verdict(NamedTuple):
    """It flags rows. Where a rule is `unknown`, because of a gap, it is not `broken`."""

    broken: Array
    unknown: Array


class Rule(ABC):
    """This is the base of the rules below."""

    @abstractmethod
    def columns_in(self, names: Names) -> Names:
        """Say which of a table's columns it concerns."""

    @property
    def needs_groups(self) -> bool:
        """This says whether it reads the other rows of a group, as `count` and `lag` do."""
        return False


class RowRule(Rule):
    """A rule that can be judged without the original table."""

    @abstractmethod
    def judge(self, columns: Columns, size: int) -> Verdict: ...


@dataclass(frozen=True)
class Fixed(RowRule):
    """`column` is `value` in every row where the condition `when` is true. None means missing."""

    column: Name
    value: object
    when: str

    def __post_init__(self) -> None:
        if pd.api.types.is_list_like(self.value):
            raise RuleError(f"{self!r} needs one value. To allow several, use `Require` with `in`.")
        self.expression  # noqa: B018 - a bad condition should fail where it is written

    @cached_property
    def expression(self) -> Expression:
        return Expression(self.when)

    @property
    def needs_groups(self) -> bool:
        return self.expression.needs_groups

    def columns_in(self, names: Names) -> Names:
        require_columns([self.column], names, repr(self))
        return tuple(dict.fromkeys([*self.expression.columns(names), self.column]))

    def judge(self, columns: Columns, size: int) -> Verdict:
        true, false = self.expression.test(columns, size)
        return Verdict(true & ~equals(columns[self.column], self.value), ~true & ~false)


@dataclass(frozen=True)
class Require(RowRule):
    """The `condition` is false in no row.

    With groups it may use `count`, `sum`, `min`, `max`, `any`, `all`, `lag` and `first`.
    """

    condition: str

    def __post_init__(self) -> None:
        self.expression  # noqa: B018 - a bad condition should fail where it is written

    @cached_property
    def expression(self) -> Expression:
        return Expression(self.condition)

    @property
    def needs_groups(self) -> bool:
        return self.expression.needs_groups

    def columns_in(self, names: Names) -> Names:
        if (columns := self.expression.columns(names)) or self.expression.needs_groups:
            return columns
        raise RuleError(f"{self!r} names no column. Put an unusual name in `backquotes`.")

    def judge(self, columns: Columns, size: int) -> Verdict:
        true, false = self.expression.test(columns, size)
        return Verdict(false, ~true & ~false)


@dataclass(frozen=True)
class Pattern(RowRule):
    """Each value of `column`, as text, matches the whole of a regular expression (RE2 syntax)."""

    column: Name
    pattern: str

    def __post_init__(self) -> None:
        try:
            pc.match_substring_regex(pa.array([""]), self.pattern)
            self._matches([""])
        except (pa.ArrowInvalid, TypeError) as error:
            raise RuleError(f"{self!r} has a bad pattern. {error}") from None

    def _matches(self, texts: Sequence[str]) -> Array:
        found = pc.match_substring_regex(pa.array(texts, pa.string()), f"^(?:{self.pattern})$")
        return found.to_numpy(zero_copy_only=False)

    def columns_in(self, names: Names) -> Names:
        require_columns([self.column], names, repr(self))
        return (self.column,)

    def judge(self, columns: Columns, size: int) -> Verdict:
        codes, distinct = pd.factorize(from_series(columns[self.column]).to_series())
        # A whole number is spelt alike whether or not gaps have made its column float.
        texts = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in distinct]
        return Verdict(~np.append(self._matches(texts), True)[codes], codes < 0)


@dataclass(frozen=True)
class Combinations(Rule):
    """These columns take only combinations that occur in the original. A gap counts as a value."""

    columns: Sequence[Name]

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", as_names(self.columns, "columns"))
        if not self.columns:
            raise RuleError("`Combinations` needs a list of columns.")

    def columns_in(self, names: Names) -> Names:
        require_columns(self.columns, names, repr(self))
        return tuple(self.columns)

    def _judge_against(self, original: pd.DataFrame | None, frame: pd.DataFrame) -> Verdict:
        if original is None:
            raise RuleError(f"{self!r} cannot be checked without the real table. Pass `original`.")
        original = as_frame(original, "`original`")
        pairs = [
            shared_codes(original[c], frame[c]) for c in self.columns_in(tuple(original.columns))
        ]
        seen = CrossTable([real for real, _ in pairs], len(original))
        broken = seen.find([other for _, other in pairs], len(frame)) < 0
        return Verdict(broken, np.zeros_like(broken))


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """For each of the `rules`, the rows that break it and those that a gap leaves unknown."""

    rules: tuple[Rule, ...]
    violations: tuple[int, ...]
    unknown: tuple[int, ...]
    rows: int

    @property
    def passed(self) -> bool:
        return not any(self.violations)

    def to_frame(self) -> pd.DataFrame:
        counts = {"violations": self.violations, "unknown": self.unknown, "rows": self.rows}
        return pd.DataFrame(counts, pd.Index(map(repr, self.rules), name="rule"))

    def headline(self) -> str:
        broken = np.count_nonzero(self.violations)
        return f"{broken} of {len(self.rules)} rules are broken in {self.rows:,} rows"


def audit(
    frame: pd.DataFrame | Sequence[pd.DataFrame],
    rules: Rule | Iterable[Rule],
    *,
    original: pd.DataFrame | None = None,
    groups: Name | Iterable[Name] = None,
    time: Name = None,
) -> Audit:
    """Count violations in a table, or in several together. `Combinations` needs the `original`.

    A rule over groups needs `groups` and `time`, as in `synthesize`. They default to those of a
    `Synthesis`, and are otherwise guessed. Every row of a group that breaks such a rule counts.
    """
    checked = as_rules(rules)
    frames = as_frames(frame)
    counts = np.zeros((len(checked), 2), np.int64)
    if groups is None and not isinstance(frame, pd.DataFrame) and getattr(frame, "groups", None):
        groups, time = frame.groups, frame.time  # type: ignore[union-attr]
    for table in frames:
        scope = _scope(table, groups, time) if any(r.needs_groups for r in checked) else None
        for count, rule in zip(counts, checked, strict=True):
            count += np.count_nonzero(_judge(rule, table, original, scope), axis=1)
    violations, unknown = (tuple(column) for column in counts.T.tolist())
    return Audit(checked, violations, unknown, sum(map(len, frames)))


def _scope(frame: pd.DataFrame, groups: object, time: Name) -> Scope | None:
    if groups is None:
        groups, time = guess_grouping(frame, time)
    if not (keys := as_names(groups, "groups")):
        return None
    require_columns([*keys, *([] if time is None else [time])], frame.columns, "`groups` or `time`")
    units = group_numbers(frame, keys)
    together = [keys[0], time] if len(keys) > 1 and time is not None else keys[:1]
    order = None if time is None else np.argsort(time_ranks(frame[time], units), kind="stable")
    return Scope(group_numbers(frame, together), units, order)


def _judge(
    rule: Rule, frame: pd.DataFrame, original: pd.DataFrame | None, scope: Scope | None
) -> Verdict:
    columns = {name: frame[name] for name in rule.columns_in(tuple(frame.columns))}
    if isinstance(rule, Combinations):
        return rule._judge_against(original, frame)
    assert isinstance(rule, RowRule)
    return rule.judge(InGroups(columns, scope) if scope else columns, len(frame))


def as_rules(rules: object) -> tuple[Rule, ...]:
    found = () if rules is None else as_values(rules)
    for rule in found:
        if not isinstance(rule, Combinations | RowRule):
            raise RuleError(
                f'`rules` takes rules such as `rules.Require("start <= end")`, not {rule!r}.'
            )
    return found
