"""For each key, a ladder of ever broader labels: from its exact values up to "*"."""

from collections.abc import Iterator, Mapping
from numbers import Integral, Real

import numpy as np
import pandas as pd

from synthstat.core.binning import quantile_groups
from synthstat.core.data.codecs import Kind, codec_for
from synthstat.core.errors import PlanError
from synthstat.core.types import Array, Name
from synthstat.sdc.labels import (
    Coding,
    as_text,
    by_breaks,
    by_mapping,
    even_breaks,
    exact,
    given_breaks,
    quantile_breaks,
    span_label,
)
from synthstat.sdc.numeric_column import Line

SUPPRESSED = "*"

_MOST_GROUPS = 32


class Ladder:
    """`codes[rung, row]` is a place among the `labels`, plus one; 0 is a gap. Rung 0 is exact.

    `loss[rung, row]` is the share of the column's entropy that the row's label there gives up.
    """

    def __init__(
        self, name: Name, column: pd.Series, cont_na: tuple[object, ...], steps: object
    ) -> None:
        values = exact(column)
        if steps is None:
            between = list(_default_rungs(name, column, cont_na, values))
        elif isinstance(steps, list | tuple):
            between = [_rung(name, column, cont_na, values, step) for step in steps]
        else:
            raise PlanError(f"In `hierarchies`, {name!r} needs a list of steps, finest first.")
        rungs = [values, *between, Coding(np.zeros(len(column), int), [SUPPRESSED])]
        self.top = len(rungs) - 1
        texts = [list(map(as_text, rung.labels)) for rung in rungs]
        self.labels = list(dict.fromkeys(text for part in texts for text in part))
        place = {text: i + 1 for i, text in enumerate(self.labels)}
        self.codes = np.array(
            [
                np.array([*map(place.get, part), 0])[rung.codes]
                for part, rung in zip(texts, rungs, strict=True)
            ]
        )
        alike = np.array([np.bincount(codes)[codes] for codes in self.codes])
        lost = np.log(alike / alike[0])
        self.loss = lost / (lost[-1].mean() or 1)

    def at(self, rungs: Array) -> pd.Categorical:
        """With no label that is not used, since it might name a rare value."""
        codes = self.codes[rungs, np.arange(len(rungs))] - 1
        return Coding(codes, self.labels).to_categorical().remove_unused_categories()


def _default_rungs(
    name: Name, column: pd.Series, cont_na: tuple[object, ...], values: Coding
) -> Iterator[Coding]:
    """Whatever has an order is cut into classes, which then join in pairs."""
    kind = codec_for(column).kind
    if kind is Kind.ORDINAL:
        present = np.sort(values.codes[values.codes >= 0])
        run = quantile_groups(present, _MOST_GROUPS)[np.unique(present, return_index=True)[1]]
        while run.any():
            ends = zip(run.searchsorted(run), run.searchsorted(run, "right") - 1, strict=True)
            yield values.merged([span_label(values.labels, *pair) for pair in ends])
            run = run // 2
    elif not kind.has_levels:
        line = Line(name, column, cont_na)
        cuts = quantile_breaks(line, _MOST_GROUPS)
        if len(np.unique(line.values)) <= _MOST_GROUPS:  # these cuts would join nothing
            cuts = cuts[1::2]
        while len(cuts):
            yield by_breaks(line, cuts)
            cuts = cuts[1::2]


def _rung(
    name: Name, column: pd.Series, cont_na: tuple[object, ...], values: Coding, step: object
) -> Coding:
    if isinstance(step, Mapping):
        return by_mapping(name, values, step, "hierarchies")
    if codec_for(column).kind.has_levels:
        if not isinstance(step, Integral) or int(step) < 1:
            raise PlanError(
                f"In `hierarchies`, each step for {name!r} must be a dictionary of groups, or the "
                "number of leading characters to keep."
            )
        texts, shown = map(as_text, values.labels), int(step)
        width = max((len(as_text(label)) for label in values.labels), default=0)
        # One width for all, or the stars would tell the length of the value.
        return values.merged([text[:shown].ljust(width, SUPPRESSED) for text in texts])
    line = Line(name, column, cont_na)
    if isinstance(step, Real):
        return by_breaks(line, even_breaks(line, float(step), "hierarchies"))
    return by_breaks(line, given_breaks(line, step, "hierarchies"))
