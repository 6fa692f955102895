"""`synthstat init` and `synthstat run`."""

from pathlib import Path
from typing import Any

import click

from synthstat.cli.console import THRESHOLD_MISSED, print_notes, progress_bar
from synthstat.cli.reading import reading_options


@click.command()
@click.argument("data", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output", default="recipe.toml", show_default=True, type=click.Path(path_type=Path)
)
@reading_options
def init(data: Path, output: Path, reading: dict[str, Any]) -> None:
    """Check DATA, and write a commented recipe to start from."""
    from synthstat.recipe.starter import write_starter

    print_notes(write_starter(data, reading, output))
    click.echo(
        f"Wrote {output}. Look over its keys, targets and rules, then: synthstat run {output}"
    )


@click.command()
@click.argument("recipe", type=click.Path(path_type=Path))
def run(recipe: Path) -> None:
    """Synthesise, protect and report as RECIPE says. Exits with 3 if a threshold is missed."""
    from synthstat.recipe.parsing import load
    from synthstat.recipe.running import carry_out

    with progress_bar() as progress:
        outcome = carry_out(load(recipe), progress)
    print_notes(outcome.notes)
    for table, report in outcome.reports.items():
        click.echo(f"{table and f'{table}: '}{report}\n")
    is_met = all(report.thresholds_met for report in outcome.reports.values())
    what = "Synthetic data" if is_met else "Nothing is released. Withheld"
    click.echo(f"{what}: {', '.join(map(str, outcome.synthetic_files))} (seed {outcome.seed})")
    click.echo(f"Confidential report: {', '.join(map(str, outcome.report_files))}")
    raise SystemExit(0 if is_met else THRESHOLD_MISSED)
