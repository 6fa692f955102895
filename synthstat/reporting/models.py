"""The section that fits the same models to both files."""

import math
from itertools import chain

import numpy as np

from synthstat.core.crosstab import CrossTable
from synthstat.core.data.codecs import Kind
from synthstat.core.types import Array, Name
from synthstat.core.units import count_units
from synthstat.inference.design import Model, leverages
from synthstat.inference.formula import Formula
from synthstat.reporting.distributions import units_off_the_mode
from synthstat.reporting.findings import Findings, NotAskedError
from synthstat.reporting.request import Candidate, Json
from synthstat.utility.overlap import model_in, overlap_of

_MOST_PREDICTOR_LEVELS = 30
_MOST_CLASSES = 5
_FIRST_LOOK = 10_000
_MOST_DEFAULT_MODELS = 3
_DOMINANT = 0.5  # the share of a cell's weight at which its mean is much like one row's value
_ESTIMATES = ["original", "original_se", "synthetic"]


def models(findings: Findings) -> list[Json]:
    c, found = findings.candidate, []
    asked = _targets_on_keys(c) if c.brief.models is None else c.brief.models
    if not asked:
        raise NotAskedError("No model was named. Give `models`.")
    for formula, family in asked.items():
        with findings.attempt(formula):
            found.append(_compared(findings, formula, family or _family_of(c, formula)))
    return found


def _targets_on_keys(c: Candidate) -> dict[str, str]:
    """Without the keys whose small cells would make a fit unstable, or disclosive."""

    def is_usable(name: Name, most: int) -> bool:
        is_varied = name in c.variables and len(np.unique(c.variables[name].present(slice(1)))) > 1
        return is_varied and c.levels_in(name) <= most and "`" not in str(name)

    def is_filled(*names: Name) -> bool:
        columns = [c.variables[name].parts[0] for name in names if c.levels_in(name)]
        rows = np.flatnonzero(~np.isnan(sum(columns, np.zeros(len(c.original)))))
        cell = CrossTable([part[rows].astype(np.int64) for part in columns], len(rows)).cell
        counts = count_units(cell, c.comparison.owners(0)[rows])
        cells = math.prod(c.levels_in(name) or 1 for name in names)
        return not columns or bool((counts >= c.brief.min_count).sum() == cells)

    formulas = []
    for target in (name for name in c.brief.targets if is_usable(name, _MOST_CLASSES)):
        keys = [
            k for k in c.brief.keys if is_usable(k, _MOST_PREDICTOR_LEVELS) and is_filled(k, target)
        ]
        if keys and c.variables[target].kind is not Kind.DATE:
            formulas.append(f"{_spelt(target)} ~ {' + '.join(map(_spelt, keys))}")
    return dict.fromkeys(formulas[:_MOST_DEFAULT_MODELS], "")


def _spelt(name: Name) -> str:
    return str(name) if str(name).isidentifier() and str(name).isascii() else f"`{name}`"


def _family_of(c: Candidate, formula: str) -> str:
    responses = Formula(formula, list(c.original)).responses
    by_text = {str(name): name for name in c.variables}
    name = by_text.get(responses[0].text.strip("`"))
    if len(responses) == 2:
        return "cox"
    if not (levels := c.levels_in(name)):
        return "gaussian"
    is_ordered = c.variables[name].kind is Kind.ORDINAL
    return "binomial" if levels <= 2 else "ordinal" if is_ordered else "multinomial"


def _compared(findings: Findings, formula: str, family: str) -> Json:
    c = findings.candidate
    model = model_in(c.comparison, formula, family)
    result = findings.keep(overlap_of(model, c.comparison))
    units = c.comparison.owners(0)[model.rows[0]]
    small = _small_groups(model, units, c.brief.min_count)
    frame = result.to_frame()[[*_ESTIMATES, "std_diff", "overlap"]]
    hides = bool(small) or _rests_on_few(model, units, c.brief.min_count)
    if hides:
        # The estimate for a small group, or against it as the baseline, gives its members' values.
        frame[_ESTIMATES] = np.nan
    names = [
        "(a small group)" if any(text in name for text in small) else name for name in frame.index
    ]
    return {
        "formula": formula,
        "family": family,
        "mean_overlap": result.mean_overlap,
        "lack_of_fit_p": result.lack_of_fit_p,
        "hides_estimates": hides,
        "coefficients": [
            {"name": n, **row} for n, (_, row) in zip(names, frame.iterrows(), strict=True)
        ],
    }


def _small_groups(model: Model, units: Array, least: int) -> set[str]:
    """Give the labels of the levels, and of the terms, that few units of the original inform."""
    small, x = set[str](), model.samples[0].x
    for factor, variable in model.variables.items():
        if variable.kind.has_levels or (model.classes and factor in model.formula.responses):
            labels, codes = model.levels(factor)
            counts = count_units(codes[0], units, len(labels))
            small |= {str(label) for label, n in zip(labels, counts, strict=True) if n < least}
    columns = zip(model.labels, x.T, strict=True)
    small |= {label for label, column in columns if _varies_in_few(column, units, least)}
    return small


def _rests_on_few(model: Model, units: Array, least: int) -> bool:
    """A unit in a cell of c has leverage 1/c. Few units may also hold a group's variation."""
    x, y = model.samples[0].x, model.samples[0].y.reshape(len(model.samples[0].x), -1)
    if np.bincount(units, leverages(x)).max() > (1 + 1e-9) / least:
        return True
    if (weights := model.samples[0].weights) is not None and (
        np.bincount(units, leverages(x * np.sqrt(weights)[:, None])).max() > _DOMINANT
    ):
        return True
    indicators = (column > 0 for column in x.T if ((column == 0) | (column == 1)).all())
    factors = [f for f, variable in model.variables.items() if variable.kind.has_levels]
    codes = (model.levels(factor)[1][0] for factor in factors)
    levels = (own == code for own in codes for code in range(own.max() + 1))
    groups = (rows for flags in chain(indicators, levels) for rows in (flags, ~flags))
    return any(_varies_in_few(values, units, least, rows) for rows in groups for values in y.T)


def _varies_in_few(values: Array, units: Array, least: int, flags: Array | None = None) -> bool:
    """Whether, among the flagged rows, a few units lack the commonest value."""
    rows = np.arange(len(values)) if flags is None else np.flatnonzero(flags)
    some = rows[:: 1 + len(rows) // _FIRST_LOOK]
    some = some[np.unique(units[some], return_index=True)[1]]  # one for each unit
    if not len(rows) or units_off_the_mode(values[some], units[some]) >= least:
        return False
    return 0 < units_off_the_mode(values[rows], units[rows]) < least
