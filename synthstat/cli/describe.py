"""`synthstat describe`."""

from pathlib import Path
from typing import Any

import click

import synthstat as ss
from synthstat.cli.console import print_notes
from synthstat.cli.planning import planning_options
from synthstat.cli.reading import reading_options
from synthstat.core.notes import as_lines


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@reading_options
@planning_options
def describe(file: Path, reading: dict[str, Any], planning: dict[str, Any]) -> None:
    """Show how FILE is read and each column would be treated. No values are shown."""
    from synthstat.io.how_read import how_read
    from synthstat.plan.codebook import codebook

    synthesizer = ss.Synthesizer(**planning)
    data, notes = synthesizer.read(file, **reading)
    prepared = synthesizer.prepare(data)
    click.echo(f"{file}: {len(data):,} rows, {data.shape[1]} columns\n")
    click.echo(codebook(data, prepared.plan).reset_index().to_string(index=False) + "\n")
    if lines := as_lines(how_read(file, data)):
        click.echo("\n- ".join(["How it was read:", *lines]) + "\n")
    print_notes([*notes, *prepared.notes], err=False)
