"""A first recipe for a file. It has no value of the file but codes and labels that many share."""

import os
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from synthstat.checking import Check, check
from synthstat.checking.finding import Finding
from synthstat.core.data.codecs import Kind
from synthstat.core.errors import FileError, SynthstatError
from synthstat.core.notes import Note
from synthstat.core.toml import as_toml
from synthstat.core.types import Name
from synthstat.io import read_with_notes
from synthstat.io.atomic import check_writable, replace_all
from synthstat.io.formats import TEXT, ending, format_of
from synthstat.io.labels import labels_of
from synthstat.methods.defaults import DEFAULT_METHOD
from synthstat.personal.headings import mentions
from synthstat.plan.codebook import codebook
from synthstat.recipe.parsing import VERSION
from synthstat.rules import Fixed, Require
from synthstat.synthesis import Synthesizer

_FEW_VALUES = 25
_MOST_KEYS, _MOST_TARGETS = 4, 2
_KNOWN = (  # the likeliest first
    "agep?|birth|born|dob",
    "sex|gender",
    "region|area|province|state|county|district|puma|town|city|placesize",
    "marital|married|msp",
    "edu|educ|education|race|ethnicity",
)
_SENSITIVE = (
    "income|pincp|salary|wages?|pay|paid|earnings|benefits?|debt|wealth",
    "health|diagnosis|disease|disability|hiv|depress\\w*|vote|religion|status|stage",
)
_TEMPLATE = """\
# Run this with: synthstat run {name}
# Paths count from this file's folder. Remove a # to use a line.
version = {version}

[input]
file = {file}
{reading}# missing = ["N", -9]  # codes for a gap
# types = {{ born = "date", code = "text" }}
# drop = ["address"]
{codes}
[synthesis]
method = "{method}"  # also "cart" (synthpop's default), "parametric", "copula", ...
m = 1  # the number of sets
{found}# holdout = 0.2  # the share that a second synthesis leaves out, to measure membership risk
# seed = 12345  # makes the run repeatable; keep it as private as the data

[methods]  # by column; only "keep" copies one
{columns}

# [weights]
# column = "weight"
# strategy = "column"  # or "design", "sample", "population"
# calibrate = ["region"]

{rules}# [[rules]]
# require = "start <= end"

# [[protections]]
# use = "top_code"
# columns = ["income"]
# min_count = 10

[report]
keys = {keys}  # what an intruder may know; this is a guess
targets = {targets}  # what they should not learn; this too
# purpose = "Testing code before it runs on the real data"
# recipients = "Accredited researchers"
# models = ["income ~ age + sex"]
# by = ["sex"]  # subgroups to score

[thresholds]  # your own limits; one that is missed gives the exit code 3
# k_marginal = 950
# copies = 1.0
# membership = 0.55

[output]
synthetic = "release/synthetic{ending}"
report = "confidential/report.html"
"""


def write_starter(file: Path, reading: Mapping[str, Any], recipe: Path) -> list[Note]:
    if recipe.exists():
        raise FileError(f"{recipe} exists already. Delete it, or name another with -o.")
    check_writable(recipe)
    data, notes = read_with_notes(file, **reading)
    prepared, found = Synthesizer().prepare(data), check(data)
    plan, book = prepared.plan, codebook(data, prepared.plan)
    special = {n.column for n in prepared.notes if n.kind in ("pointer", "postcode", "text")}
    special |= {*plan.identifiers, *plan.groups, plan.time}
    modelled = book[~book.index.isin(special)]
    few = modelled[(modelled["type"] == Kind.NUMBER) & (modelled["distinct"] <= _FEW_VALUES)]
    coded = [one.column for one in found.findings if one.kind == "codes as numbers"]
    hint = [
        "# These numbers may be codes, and not amounts. List those that are:",
        *_commented(f"categorical = {as_toml(list(dict.fromkeys([*coded, *few.index])))}"),
    ]
    source, (keys, targets) = format_of(file, to_write=False), _keys_and_targets(data, modelled)
    text = _TEMPLATE.format(
        name=recipe.name,
        version=VERSION,
        method=DEFAULT_METHOD,
        file=as_toml(_seen_from(recipe, file)),
        reading="".join(f"{key} = {as_toml(value)}\n" for key, value in reading.items()),
        codes=_lines(iter(hint)) if (len(few) or coded) and "categorical" not in reading else "",
        found=_lines(_options(found, list(plan.identifiers), special)),
        columns="\n".join(
            f'# {as_toml(n)} = "{DEFAULT_METHOD}"  # {kind}' for n, kind in modelled["type"].items()
        ),
        rules=_lines(_rules(data, found, special)),
        keys=as_toml(keys),
        targets=as_toml(targets),
        ending=ending(file) if source.write and source is not TEXT else ".csv",
    )
    with replace_all([recipe]) as (draft,):
        draft.write_text(text, encoding="utf-8")
    return notes


def _options(found: Check, identifiers: list[Name], special: set[Name]) -> Iterator[str]:
    codes: dict[bool, dict[Name, list[object]]] = {True: {}, False: {}}
    for one in found.findings:
        if one.kind in ("groups", "time"):
            value = list(one.values) if one.kind == "groups" else one.column
            yield f"{one.kind} = {as_toml(value)}  # {one.evidence}"
        elif one.kind == "missing code" and one.column not in special:
            codes[one.is_certain].setdefault(one.column, []).extend(one.values)
    if identifiers:
        yield f"# identifiers = {as_toml(identifiers)}  # these were found, and get fresh values"
    if codes[False]:
        yield f"# These may mean missing too: {as_toml(codes[False])}"
    example = as_toml(codes[True] or {"income": [-8]})
    yield f"{'' if codes[True] else '# '}cont_na = {example}  # numbers that mean missing"


def _rules(data: pd.DataFrame, found: Check, special: set[Name]) -> Iterator[str]:
    """The certain ones are switched on, if they go together."""
    names = tuple(data.columns)
    usable = [f for f in found.findings if f.rule and special.isdisjoint(f.rule.columns_in(names))]
    try:
        Synthesizer(rules=[f.rule for f in usable if f.rule and f.is_certain]).prepare(data)
        go_together = True
    except SynthstatError:
        go_together = False
    for finding in usable:
        yield f"# {as_toml(str(finding.column))}: {as_toml(finding.evidence)[1:-1]}"
        mark = "" if finding.is_certain and go_together else "# "
        yield from (mark + line for line in ("[[rules]]", *_rule(finding)))
        yield ""


def _rule(finding: Finding) -> Iterator[str]:
    if isinstance(rule := finding.rule, Require):
        yield f"require = {as_toml(rule.condition)}"
    elif isinstance(rule, Fixed):
        yield f"fixed = {as_toml(rule.column)}" + "  # with no `value`, it is a gap" * (
            rule.value is None
        )
        yield from [] if rule.value is None else [f"value = {as_toml(rule.value)}"]
        yield f"when = {as_toml(rule.when)}"


def _keys_and_targets(data: pd.DataFrame, book: pd.DataFrame) -> tuple[list[Name], list[Name]]:
    """Go by the names and labels of the columns, or else take the first and the last."""
    labels, names = labels_of(data), list(book.index[book["distinct"] > 1])

    def named(kinds: tuple[str, ...], among: list[Name]) -> list[Name]:
        texts: list[dict[Name, Name]] = [
            {n: n for n in among},
            {n: labels[n].label for n in among if n in labels},
        ]
        hits = ([n for some in texts for n in some if mentions(some[n], words)] for words in kinds)
        return list(dict.fromkeys(found[0] for found in hits if found))

    targets = named(_SENSITIVE, names)[:_MOST_TARGETS]
    others = [name for name in names if name not in targets]
    coarse = [name for name in others if book["distinct"][name] <= _FEW_VALUES]
    keys = named(_KNOWN, others)[:_MOST_KEYS] or coarse[:2]
    return keys, targets or [name for name in others if name not in keys][-1:]


def _lines(lines: Iterator[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _seen_from(recipe: Path, file: Path) -> str:
    return (
        file.as_posix()
        if file.is_absolute()
        else Path(os.path.relpath(file, recipe.parent)).as_posix()
    )


def _commented(line: str) -> list[str]:
    """Broken only between the items of a list, so that it can be used as it is."""
    parts = textwrap.wrap(
        line.replace(" ", "\0").replace('",\0"', '", "'),
        96,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return ["# " + part.replace("\0", " ") for part in parts]
