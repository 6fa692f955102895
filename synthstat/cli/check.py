"""`synthstat check`."""

from pathlib import Path
from typing import Any

import click

import synthstat as ss
from synthstat.cli.console import print_notes
from synthstat.cli.reading import reading_options


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@reading_options
def check(file: Path, reading: dict[str, Any]) -> None:
    """Look for missing codes, personal columns, groups and relations in FILE."""
    from synthstat.io import read_with_notes

    data, notes = read_with_notes(file, **reading)
    print_notes(notes)
    click.echo(ss.check(data))
