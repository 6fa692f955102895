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
    from synthstat.backends.private.reading import read_for
    from synthstat.io import read_with_notes
    from synthstat.io.how_read import how_read
    from synthstat.plan.codebook import codebook

    data, notes = read_with_notes(file, **reading)
    synthesizer = ss.Synthesizer(**planning)
    seen = read_for(synthesizer, file, reading)[0] if synthesizer._private else data
    prepared = synthesizer._prepare(seen)
    click.echo(f"{file}: {len(data):,} rows, {data.shape[1]} columns\n")
    click.echo(codebook(data, prepared).reset_index().to_string(index=False) + "\n")
    if lines := as_lines(how_read(file, data)):
        click.echo("\n- ".join(["How it was read:", *lines]) + "\n")
    print_notes([*notes, *prepared.notes], err=False)
