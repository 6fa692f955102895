"""The options that say how each column is to be made."""

import re
from functools import wraps
from typing import Any

import click

import synthstat as ss
from synthstat.cli.console import SEVERAL, Command, with_options
from synthstat.core.errors import PlanError


def planning_options(command: Command) -> Command:
    """The command gets them as `planning`, the keywords of `synthstat.Synthesizer`."""

    @wraps(command)
    def gathered(**given: Any) -> None:
        weights = _weights(*map(given.pop, ("weights", "weighting", "design", "calibrate")))
        settings = _settings(given.pop("method"), given.pop("identifiers"))
        groups, time = given.pop("groups"), given.pop("time")
        settings |= {"groups": groups and [name for name in groups if name], "time": time}
        command(planning={**settings, "weights": weights}, **given)

    options = [
        click.option(
            "--identifiers",
            metavar="COLUMNS",
            help="Give fresh values to these, instead of to those guessed; '' for none.",
            **SEVERAL,
        ),
        click.option(
            "--method",
            metavar="[COLUMN=]NAME",
            multiple=True,
            help="auto (the default), cart, parametric, rf, keep, ..., or with options, as in "
            "'ipso(y=[income], x=[age, sex])'. Can be repeated.",
        ),
        click.option(
            "--groups",
            metavar="COLUMNS",
            help="The keys of households or units, outermost first; '' for none.",
            **SEVERAL,
        ),
        click.option("--time", metavar="COLUMN", help="It orders the rows of each unit."),
        click.option("--weights", metavar="COLUMN", help="The column of survey weights."),
        click.option(
            "--weighting",
            type=click.Choice(["column", "design", "sample", "population"]),
            help="Synthesise the weights, recompute them, or fit weighted models.",
        ),
        click.option(
            "--design", metavar="COLUMNS", help="Recompute weights from these.", **SEVERAL
        ),
        click.option(
            "--calibrate",
            metavar="COLUMNS",
            help="Keep the weighted totals of each of these; A:B crosses two.",
            **SEVERAL,
        ),
    ]
    return with_options(gathered, options)


def _settings(method: tuple[str, ...], identifiers: list[str] | None) -> dict[str, Any]:
    choices = [_column_and_method(choice) for choice in method]
    named = {column: name for column, name in choices if column}
    defaults = [name for column, name in choices if not column]
    if len(defaults) > 1:
        raise PlanError("Give --method once for all columns, and otherwise as COLUMN=NAME.")
    fresh = None if identifiers is None else [name for name in identifiers if name]
    return {"method": {**named, ...: defaults[0] if defaults else None}, "identifiers": fresh}


def _column_and_method(choice: str) -> tuple[str | None, str]:
    found = re.fullmatch(r"(?:(.+?)=)??(\w+(?:\(.*\))?)", choice.strip())
    return (found[1], found[2]) if found else (None, choice)


def _weights(
    column: str | None, strategy: str | None, design: list[str] | None, calibrate: list[str] | None
) -> "ss.Weights | None":
    if column is None:
        if strategy or design or calibrate:
            raise PlanError("Name the column of survey weights with --weights.")
        return None
    margins = [margin.split(":") for margin in calibrate or ()]
    return ss.Weights(column, strategy, design=design, calibrate=margins)
