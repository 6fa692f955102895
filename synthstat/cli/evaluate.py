"""`synthstat evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import synthstat as ss
from synthstat.cli.console import SEVERAL, THRESHOLD_MISSED, print_notes
from synthstat.cli.reading import reading_options

if TYPE_CHECKING:
    from synthstat.io import Contents

_FILE = click.Path(path_type=Path)


def _numbers_by_name(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> object:
    try:
        pairs = (value.rsplit("=", 1) for value in given)
        return {name: [float(n) for n in numbers.split(",")] for name, numbers in pairs} or None
    except ValueError:
        raise click.BadParameter("Give it as NAME=NUMBER.") from None


_NUMBERS: dict[str, Any] = {"multiple": True, "callback": _numbers_by_name}


@click.command()
@click.argument("original", type=_FILE)
@click.argument("synthetic", type=_FILE, nargs=-1, required=True)
@click.option("-o", "--output", required=True, type=_FILE, help="The HTML; JSON goes beside it.")
@click.option("--keys", metavar="COLUMNS", help="What an intruder may know.", **SEVERAL)
@click.option("--targets", metavar="COLUMNS", help="What they should not learn.", **SEVERAL)
@click.option("--holdout", type=_FILE, help="Real people whom the synthesis never saw.")
@click.option("--model", metavar="FORMULA", multiple=True, help="To fit to both. Repeatable.")
@click.option("--by", metavar="COLUMNS", help="Subgroups to score; A:B crosses two.", **SEVERAL)
@click.option("--require", metavar="CONDITION", multiple=True, help="A rule to audit. Repeatable.")
@click.option("--weights", metavar="COLUMN", help="The column of survey weights.")
@click.option("--groups", metavar="COLUMNS", help="Keys of households; '' for none.", **SEVERAL)
@click.option("--time", metavar="COLUMN", help="It orders the rows of each unit.")
@click.option("--kept", metavar="COLUMNS", help="Those that were not synthesised.", **SEVERAL)
@click.option("--cont-na", metavar="COLUMN=CODES", help="Numbers that mean missing.", **_NUMBERS)
@click.option("--measures", metavar="NAMES", help="Run only these sections.", **SEVERAL)
@click.option("--threshold", metavar="FIGURE=LIMIT", help="Exit with 3 if missed.", **_NUMBERS)
@click.option("--min-count", default=10, show_default=True, help="Hide what fewer people have.")
@click.option("--title", default="Synthetic data report")
@reading_options
def evaluate(
    original: Path,
    synthetic: tuple[Path, ...],
    output: Path,
    holdout: Path | None,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Write a report on the utility and risk of SYNTHETIC, from any tool.

    Files named like x_1.csv and x_2.csv are sets of one synthesis. Others are rival candidates.
    """
    from synthstat.io import read_together
    from synthstat.reporting import destinations

    data, others, notes = read_together(original, *synthetic, *filter(None, [holdout]), **reading)
    files = destinations(dict.fromkeys([output, output.with_suffix(".json")]))
    print_notes(notes)
    real = others.pop().frames[0] if holdout else None
    candidates = _candidates(dict(zip(synthetic, others, strict=True)), options.pop("kept"))
    report = ss.report(data, candidates, holdout=real, **_keywords(**options))
    report.name_files({original.name: original}, {file.name: file for file in synthetic})
    report.save(*files)
    click.echo(f"{report}\n\nWrote {' and '.join(map(str, files))}. Keep them confidential.")
    raise SystemExit(0 if report.thresholds_met else THRESHOLD_MISSED)


def _candidates(files: dict[Path, "Contents"], kept: list[str] | None) -> dict[str, Any]:
    from synthstat.io.sidecar.reader import family_of
    from synthstat.io.sidecar.writer import SUFFIX
    from synthstat.synthesis.files import restored

    families: dict[str, list[Path]] = {}
    for path, contents in files.items():
        is_whole = path.suffix == SUFFIX or (contents.facts and "files" not in contents.facts)
        families.setdefault(str(path if is_whole else family_of(path)), []).append(path)
    candidates = {}
    for family, paths in families.items():
        first, *others = (files[path] for path in paths)
        frames = [frame for path in paths for frame in files[path].frames]
        made = restored(replace(first, frames=frames))
        if not isinstance(made, ss.Synthesis) or any(o.facts != first.facts for o in others):
            made = ss.Synthesis.from_frames(frames)
        if kept:
            made = replace(made, kept=ss.Synthesis.from_frames(made[0], kept=kept).kept)
        candidates[family if len(paths) > 1 else str(paths[0])] = made
    return candidates


def _keywords(
    model: tuple[str, ...],
    by: list[str] | None,
    groups: list[str] | None,
    require: tuple[str, ...],
    threshold: dict[str, list[float]] | None,
    **options: Any,
) -> dict[str, Any]:
    return {
        **options,
        "models": model or None,
        "by": by and [names.split(":") for names in by],
        "groups": groups and [name for name in groups if name],
        "rules": list(map(ss.rules.Require, require)),
        "thresholds": {name: limits[0] for name, limits in (threshold or {}).items()},
    }
