"""Check a table before synthesis, for the traps that a model would pass over in silence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthstat.checking.dependencies import Coded, find_nesting, find_skips
from synthstat.checking.finding import Finding, in_rows
from synthstat.checking.formulas import find_ages, find_orders, find_products
from synthstat.core.data.codecs import Codec, Numbers, codec_for
from synthstat.core.data.grouping import first_rows, group_numbers, guess_grouping
from synthstat.core.data.missing_codes import likely_codes
from synthstat.core.data.table import as_frame
from synthstat.core.expressions.spelling import spelt_test
from synthstat.core.relations.amounts import Amount, Equation, amounts_of
from synthstat.core.relations.sums import find_sums
from synthstat.core.result import Result
from synthstat.core.types import Array, Name
from synthstat.io.metadata import declared_missing
from synthstat.personal import headings
from synthstat.personal.recognition import Values
from synthstat.personal.repeats import units_in
from synthstat.personal.stand_ins import STAND_INS
from synthstat.rules import Require, Rule

_CODED = (
    "code|cat|sex|gender|race|ethnicity|religion|marital|status|relation|relate|tenure|nationality"
)
_NOTICEABLE = 0.01  # as a share of the rows
_NEARLY_ALL = 0.02  # the share of exceptions up to which a formula is certain


@dataclass(frozen=True, repr=False)
class Check(Result):
    """What `check` found. `to_frame()` has a row for each finding, and shows no record."""

    findings: tuple[Finding, ...]
    rows: int

    @property
    def rules(self) -> list[Rule]:
        """These are the rules that would keep the relations found. Pass them to `synthesize`."""
        return [finding.rule for finding in self.findings if finding.rule]

    @property
    def cont_na(self) -> dict[Name, list[object]]:
        """These are the likely missing codes by column. Pass them to `synthesize`."""
        codes: dict[Name, list[object]] = {}
        for finding in (one for one in self.findings if one.kind == "missing code"):
            codes.setdefault(finding.column, []).extend(finding.values)
        return codes

    def to_frame(self) -> pd.DataFrame:
        names = ["column", "kind", "evidence", "action", "is_certain"]
        return pd.DataFrame(
            [[getattr(one, n) for n in names] for one in self.findings], None, names
        )

    def headline(self) -> str:
        return f"{len(self.findings)} finding(s) in {self.rows:,} rows"

    def __repr__(self) -> str:
        lines = [self.headline()]
        for one in self.findings:
            name, kind = "" if one.column is None else f"{one.column}: ", one.kind
            lines.append(f"- {name}{kind if one.is_certain else f'likely {kind}'}. {one.evidence}")
            lines.append(f"    {one.action}")
        return "\n".join(lines)


def check(data: pd.DataFrame) -> Check:
    """Look for missing codes, personal columns, groups, duplicates, and relations between columns.

    Each finding has its evidence in counts, and the option or rule that acts on it.
    """
    data = as_frame(data)
    codecs = {name: codec_for(column) for name, column in data.items()}
    columns = [Values(name, codec) for name, codec in codecs.items()]
    personal, (groups, time) = (
        {column: column.finding() for column in columns},
        guess_grouping(data),
    )
    found, units = (
        list[Finding](),
        group_numbers(data, groups[:1]) if groups else units_in(personal),
    )
    if groups:
        count = group_numbers(data, groups[:1]).max() + 1
        evidence = f"Its {len(data):,} rows fall into {count:,} groups."
        found.append(
            Finding(groups[0], "groups", evidence, f"groups={[*groups]!r}", True, None, groups)
        )
    if time is not None:
        evidence = "No unit has one of its values twice."
        found.append(Finding(time, "time", evidence, f"time={time!r}", True, None, (time,)))
    if not groups and units is not None and units.max() < (1 - _NOTICEABLE) * len(data):
        evidence = f"The {len(data):,} rows seem to be of only {units.max() + 1:,} units."
        found.append(Finding(None, "duplicates", evidence, "drop them, or set `groups`", False))
    for column, kind in personal.items():
        if kind and column.name not in (*groups, time):
            evidence = (
                f"It has {column.is_own.sum():,} distinct values of the kind {kind.kind.value!r}."
            )
            action = "made up in part" if kind.kind in STAND_INS else "replaced"
            found.append(
                Finding(column.name, "personal", evidence, f"{action} unasked", kind.is_plain)
            )
    codecs = {
        c.name: codecs[c.name] for c, kind in personal.items() if not kind and c.name not in groups
    }
    codes = declared_missing(data)
    for name in (name for name in codecs if name not in codes):
        for finding in _on_values(name, codecs[name], units):
            found.append(finding)
            codes[name] = (*codes.get(name, ()), *finding.values)
    coded = [Coded(name, codec) for name, codec in codecs.items()]
    found += [*_on_amounts(codecs, codes), *find_skips(coded, codes)]
    if units is not None:  # whatever is one unit's own would seem to fix all else of theirs
        coded = [Coded(name, codec, first_rows(units)) for name, codec in codecs.items()]
    found += find_nesting(coded)
    return Check(tuple(found), len(data))


def _on_values(name: Name, codec: Codec, units: Array | None) -> Iterator[Finding]:
    for code in likely_codes(codec, units):
        evidence = f"{code.rows:,} rows have {code.value}, apart from the rest of the scale."
        action = f"cont_na={{{name!r}: [{code.value!r}]}}"
        yield Finding(name, "missing code", evidence, action, code.is_evident, None, (code.value,))
    is_named = headings.is_named_like_class(name) or headings.mentions(name, _CODED)
    if isinstance(codec, Numbers) and is_named and not headings.is_named_like_amount(name):
        distinct = len(np.unique(codec.cells.values[~codec.cells.missing]))
        if codec.step >= 1 and 2 < distinct <= len(codec.cells) / 5:
            evidence = f"It is named like a classification, and has {distinct:,} whole values."
            action = f"read it with categorical=[{name!r}]"
            yield Finding(name, "codes as numbers", evidence, action, False)


def _on_amounts(
    codecs: Mapping[Name, Codec], codes: Mapping[Name, Sequence[object]]
) -> Iterator[Finding]:
    amounts, together = amounts_of(codecs, codes), list[set[Amount]]()
    others = (find_sums(amounts), find_products(amounts), find_ages(amounts))
    for equation in (equation for found in others for equation in found):
        if (members := {equation.result, *equation.inputs}) not in together:
            together.append(members)
            yield _formula(equation)
    for low, high, exceptions, rows in find_orders(amounts):
        if not any({low, high} <= members for members in together):
            unless = [spelt_test(one.name, one.codes) for one in (low, high) if one.codes]
            rule = Require(" or ".join([f"{low.text} <= {high.text}", *unless]))
            evidence = f"It is not below {low.name!r} {in_rows(exceptions, rows)}."
            yield Finding(high.name, "order", evidence, repr(rule), not exceptions, rule)


def _formula(equation: Equation) -> Finding:
    """A rule would take a missing code for a number, so an equation with such codes gets none."""
    result, exceptions = equation.result, equation.exceptions
    evidence = f"It equals {equation.formula} {in_rows(exceptions, equation.rows)}."
    if result.codes or (any(one.codes for one in equation.inputs) and not equation.reads_gaps):
        return Finding(result.name, "formula", evidence, "make its missing codes gaps", False)
    rule = Require(f"{result.text} == {equation.formula}")
    is_certain = exceptions <= _NEARLY_ALL * equation.rows
    return Finding(result.name, "formula", evidence, repr(rule), is_certain, rule)
