"""A first recipe for a file. It names the columns, and holds none of their values."""

import json
import os
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from synthstat.core.data.codecs import Kind
from synthstat.core.errors import FileError
from synthstat.core.notes import Note
from synthstat.io import read_with_notes
from synthstat.io.atomic import check_writable, replace_all
from synthstat.io.formats import TEXT, ending, format_of
from synthstat.methods.defaults import DEFAULT_METHOD
from synthstat.plan.codebook import codebook
from synthstat.recipe.parsing import VERSION
from synthstat.synthesis import Synthesizer

_FEW_VALUES = 25
_LEAST_ROWS_FOR_HOLDOUT = 200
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
holdout = {holdout}  # the share of rows set aside, unseen, to measure membership risk
identifiers = {identifiers}  # these get fresh values
# seed = 12345  # makes the run repeatable; keep it as private as the data
# cont_na = {{ income = [-8] }}  # numbers that mean missing
# smoothing = "spline"  # moves numbers off the real values

[methods]  # by column; only "keep" copies one
{columns}

# [weights]
# column = "weight"
# strategy = "column"  # or "design", "sample", "population"
# calibrate = ["region"]

# [[rules]]
# fixed = "marital"
# value = "single"  # leave this out for a gap
# when = "age < 16"

# [[rules]]
# require = "start <= end"

# [[protections]]
# use = "top_code"
# columns = ["income"]
# min_count = 10

[report]
keys = []  # what an intruder may know, such as ["age", "sex", "region"]
targets = []  # what they should not learn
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
    book = codebook(data, Synthesizer().prepare(data).plan)
    modelled = book[book["method"] != "fresh"]
    few = modelled[(modelled["type"] == Kind.NUMBER) & (modelled["distinct"] <= _FEW_VALUES)]
    codes = f"categorical = {_toml(list(few.index))}"
    hint = [
        "# These numbers have few values. List those that are codes, not amounts:",
        *_commented(codes),
    ]
    source = format_of(file, to_write=False)
    text = _TEMPLATE.format(
        name=recipe.name,
        version=VERSION,
        method=DEFAULT_METHOD,
        file=_toml(_seen_from(recipe, file)),
        reading="".join(f"{key} = {_toml(value)}\n" for key, value in reading.items()),
        codes="".join(f"{line}\n" for line in hint if len(few) and "categorical" not in reading),
        holdout=0.2 if len(data) >= _LEAST_ROWS_FOR_HOLDOUT else 0,
        identifiers=_toml(list(book.index[book["method"] == "fresh"])),
        columns="\n".join(
            f'# {_toml(n)} = "{DEFAULT_METHOD}"  # {kind}' for n, kind in modelled["type"].items()
        ),
        ending=ending(file) if source.write and source is not TEXT else ".csv",
    )
    with replace_all([recipe]) as (draft,):
        draft.write_text(text, encoding="utf-8")
    return notes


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


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
