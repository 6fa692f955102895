"""Read a recipe into checked options. Its text is only ever data, and never run."""

import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any

from synthstat import rules
from synthstat.core.errors import (
    FileError,
    PlanError,
    as_values,
    require_between,
    require_whole,
    suggestion,
)
from synthstat.io.atomic import remember_input
from synthstat.io.source import content_of
from synthstat.io.text.decoding import decoded
from synthstat.plan import Link, Weights
from synthstat.recipe.protections import Protection, options_of
from synthstat.reporting import report
from synthstat.reporting.request import require_measures
from synthstat.reporting.summary import as_thresholds
from synthstat.synthesis import synthesize
from synthstat.synthesis.files import read, write

VERSION = 1

Options = dict[str, Any]

_TABLES = ("input", "synthesis", "methods", "weights", "report", "thresholds", "output")
_LISTS = ("links", "rules", "protections")
_RULES = {
    "fixed": ("value", "when"),
    "require": (),
    "combinations": (),
    "pattern": ("column",),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The options are keywords of `read`, `synthesize`, `report` and `write`."""

    folder: Path
    files: dict[str, Path]  # by the name of a linked table, or else under ""
    drop: list[str]
    reading: Options
    holdout: float | None
    synthesis: Options
    protections: list[Protection]
    report: Options
    synthetic_file: Path
    report_file: Path
    writing: Options


def load(path: Path) -> Recipe:
    """Paths in the recipe count from its own folder."""
    given = _parsed(path)
    source = _checked(given, "input", ["file", "tables", "drop", *_keywords(read, "path")])
    # No `cluster`: someone else's recipe must not be able to send the data away.
    elsewhere = ("data", "rules", "links", "weights", "progress", "cluster")
    synthesis = _checked(given, "synthesis", ["holdout", *_keywords(synthesize, *elsewhere)])
    derived = ("original", "synthetic", "holdout", "trial", "rules", "cont_na", "thresholds")
    measures = _checked(given, "report", _keywords(report, *derived))
    output = _checked(given, "output", ["synthetic", "report", *_keywords(write, "data", "path")])
    require_measures(as_values(measures.get("measures", ())))
    holdout = synthesis.pop("holdout", None)
    require_between(0 if holdout is None else holdout, "holdout", 0, 0.9)
    if isinstance(synthesis.get("method"), dict):
        raise PlanError("[synthesis] method is one name. Give columns their own under [methods].")
    synthesis["method"] = {**given.get("methods", {}), ...: synthesis.get("method")}
    synthesis["rules"] = list(map(_rule, given.get("rules", [])))
    synthesis["weights"] = _weights(given)
    synthesis["links"] = list(map(_link, given.get("links", [])))
    if synthesis["links"] and (holdout or "protections" in given):
        raise PlanError("A recipe with [[links]] can have neither a holdout nor [[protections]].")
    recipe = Recipe(
        folder=path.parent,
        files=_inputs(path, source, bool(synthesis["links"])),
        drop=source.pop("drop", []),
        reading=source,
        holdout=holdout,
        synthesis=synthesis,
        protections=list(map(_protection, given.get("protections", []))),
        report=measures | {"thresholds": as_thresholds(given.get("thresholds"))},
        synthetic_file=_path(path, output.pop("synthetic", None), "[output] synthetic"),
        report_file=_path(path, output.pop("report", None), "[output] report"),
        writing=output,
    )
    if recipe.report_file.suffix.lower() != ".html":
        raise PlanError("[output] report must end in .html. The JSON is written beside it.")
    inputs = (("input", file) for file in recipe.files.values())
    for what, file in (("report", recipe.report_file), *inputs, ("recipe", path)):
        if file.resolve().is_relative_to(recipe.synthetic_file.resolve().parent):
            raise PlanError(
                f"The confidential {what} would be in the folder of the synthetic files. Give "
                'them a folder of their own, as in synthetic = "release/synthetic.csv".'
            )
    return recipe


def _parsed(path: Path) -> Options:
    try:
        given = tomllib.loads(decoded(path, content_of(path), remedy="Save it as UTF-8.")[0])
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(
            f"Cannot read {path} as TOML: {error}. Text needs straight quotes, and a path needs / "
            "in place of a backslash."
        ) from None
    remember_input(path)
    if require_whole(given.pop("version", VERSION), "version") > VERSION:
        raise PlanError(f"{path} needs a later synthstat: this one reads `version = {VERSION}`.")
    _require_known(given, [*_TABLES, *_LISTS], "The recipe")
    for name, section in given.items():
        is_list = isinstance(section, list) and all(isinstance(item, dict) for item in section)
        if not (is_list if name in _LISTS else isinstance(section, dict)):
            heading = f"[[{name}]]" if name in _LISTS else f"[{name}]"
            raise PlanError(
                f"In the recipe, {name!r} must be a section with the heading {heading}."
            )
    return given


def _keywords(function: Callable[..., Any], *without: str) -> list[str]:
    return [name for name in signature(function).parameters if name not in without]


def _checked(given: Options, section: str, known: Iterable[str]) -> Options:
    _require_known(given.get(section, {}), known, f"[{section}]")
    return dict(given.get(section, {}))


def _require_known(given: Mapping[str, Any], known: Iterable[str], where: str) -> None:
    known = list(known)
    for key in given:
        if key not in known:
            raise PlanError(f"{where} has no key {key!r}. {suggestion(key, known)}")


def _path(recipe: Path, given: object, key: str) -> Path:
    if not isinstance(given, str) or not given or "\0" in given:
        raise PlanError(f'The recipe needs {key} = "a file\'s name".')
    return recipe.parent / Path(given).expanduser()


def _inputs(recipe: Path, source: Options, has_links: bool) -> dict[str, Path]:
    file, tables = source.pop("file", None), source.pop("tables", None)
    if not has_links and tables is None:
        return {"": _path(recipe, file, "[input] file")}
    if not (has_links and isinstance(tables, dict) and all(tables)) or file is not None:
        raise PlanError(
            'Linked tables need [[links]], and tables = { homes = "homes.csv", ... } under [input] '
            "in the place of `file`."
        )
    return {name: _path(recipe, one, f"[input] tables.{name}") for name, one in tables.items()}


def _link(given: Options) -> Link:
    _require_known(given, _keywords(Link), "[[links]]")
    if lacking := [key for key in ("child", "parent", "on") if key not in given]:
        raise PlanError(f"Each [[links]] also needs {lacking[0]!r}.")
    return Link(**given)


def _weights(given: Options) -> Weights | None:
    options = _checked(given, "weights", _keywords(Weights))
    if options and "column" not in options:
        raise PlanError('[weights] needs column = "the column\'s name".')
    return Weights(**options) if options else None


def _rule(given: Options) -> rules.Rule:
    _require_known(
        given, [*_RULES, *(key for keys in _RULES.values() for key in keys)], "[[rules]]"
    )
    if len(kinds := [kind for kind in _RULES if kind in given]) != 1:
        raise PlanError(f"Each [[rules]] needs exactly one of the keys {', '.join(_RULES)}.")
    kind = kinds[0]
    _require_known(given, [kind, *_RULES[kind]], f"A rule with {kind!r}")
    if lacking := [key for key in _RULES[kind] if key not in given and key != "value"]:
        raise PlanError(f"A rule with {kind!r} also needs {lacking[0]!r}.")
    if kind == "combinations":
        return rules.Combinations(given[kind])
    if not all(isinstance(text, str) for key, text in given.items() if key != "value"):
        raise PlanError(f"A rule with {kind!r} takes text in quotes.")
    if kind == "fixed":
        return rules.Fixed(given[kind], given.get("value"), when=given["when"])
    return (
        rules.Require(given[kind])
        if kind == "require"
        else rules.Pattern(given["column"], given[kind])
    )


def _protection(given: Options) -> Protection:
    options = dict(given)
    name, stage = options.pop("use", None), options.pop("stage", None)
    known = options_of(name)
    _require_known(options, [*known, "use", "stage"], f"The protection {name!r}")
    if lacking := [key for key, is_needed in known.items() if is_needed and key not in options]:
        raise PlanError(f"The protection {name!r} also needs {lacking[0]!r}.")
    return Protection.of(name, stage, options)
