"""`synthstat fit` and `synthstat sample`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import synthstat as ss
from synthstat.cli.console import print_notes, progress_bar
from synthstat.cli.planning import planning_options
from synthstat.cli.reading import reading_options
from synthstat.cli.synthesize import check_output, draw_to, drawing_options


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@reading_options
@planning_options
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The model.")
@click.option("--seed", type=int, help="Makes the model repeatable.")
def fit(
    file: Path, reading: dict[str, Any], planning: dict[str, Any], output: Path, seed: int | None
) -> None:
    """Fit a model to FILE, and save it to draw from later."""
    from synthstat.saving import check_destination, require_savable

    with progress_bar() as progress:
        synthesizer = ss.Synthesizer(**planning, progress=progress)
        data, notes = synthesizer.read(file, **reading)
        prepared = synthesizer.prepare(data)
        require_savable(prepared.plan, prepared.backend.name)  # before a budget is spent
        check_destination(output)
        synthesizer.fit(prepared, seed=seed).save(output)
    print_notes([*notes, *prepared.notes])
    click.echo(f"Wrote {output}." + ("" if synthesizer.privacy else " Keep it confidential."))


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@drawing_options
def sample(
    model: Path, output: Path, stream: bool, seed: int | None, m: int, k: int | None, **writing: Any
) -> None:
    """Draw synthetic data from a MODEL that `fit` has saved."""
    synthesizer = ss.Synthesizer.load(model)
    check_output(output, m, stream, writing)
    written = draw_to(synthesizer, output, stream, synthesizer.choose_seed(seed), m, k, writing)
    print_notes(written.notes)
    click.echo(replace(written, notes=()))
