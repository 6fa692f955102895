"""`synthstat synthesize`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import synthstat as ss
from synthstat.cli.console import Command, print_notes, progress_bar, with_options
from synthstat.cli.planning import planning_options
from synthstat.cli.reading import reading_options
from synthstat.core.errors import FileError, PlanError, listing
from synthstat.core.notes import Note, warnings_into

if TYPE_CHECKING:
    from synthstat.backends.destination import Written


def drawing_options(command: Command) -> Command:
    options = [
        click.option(
            "-o",
            "--output",
            required=True,
            type=click.Path(path_type=Path),
            help="Its extension chooses the format.",
        ),
        click.option("--seed", type=int, help="Makes the output repeatable."),
        click.option("-m", default=1, help="Number of sets, written to OUTPUT_1, OUTPUT_2, ..."),
        click.option("-k", type=int, help="Rows in each set; by default as in the original."),
        click.option(
            "--escape-formulas/--no-escape-formulas",
            default=True,
            help="Keep a spreadsheet from running text as a formula.",
        ),
        click.option(
            "--overwrite", is_flag=True, help="Also replace files that are no earlier release."
        ),
        click.option(
            "--stream",
            is_flag=True,
            help="Draw in chunks straight to Parquet or CSV, for a large -k.",
        ),
    ]
    return with_options(command, options)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@reading_options
@planning_options
@drawing_options
@click.option(
    "--backend", type=click.Choice(["native", "r"]), default="native", help="r is synthpop."
)
@click.option(
    "--cluster",
    metavar="ADDRESS",
    help="A Dask scheduler, such as tls://host:8786. The confidential data travel there.",
)
def synthesize(
    file: Path,
    reading: dict[str, Any],
    planning: dict[str, Any],
    output: Path,
    stream: bool,
    **options: Any,
) -> None:
    """Write a synthetic version of FILE, or of a folder of Parquet partitions."""
    planning |= {name: options.pop(name) for name in ("backend", "cluster")}
    _refuse_hopeless(file)
    with progress_bar() as progress:
        synthesizer = ss.Synthesizer(**planning, progress=progress)
        written = _make(synthesizer, file, reading, output, stream or file.is_dir(), **options)
    print_notes(written.notes)
    click.echo(replace(written, notes=()))
    if not file.is_dir():
        from synthstat.io.sidecar.writer import sidecar_of

        click.echo(f"Release {sidecar_of(output)} too: it says how the data were made.")


def _refuse_hopeless(file: Path) -> None:
    """A small Parquet file may hold a table that would exhaust memory while being read."""
    from synthstat.core.memory import require_room_to_fit
    from synthstat.io.partitions import stored_shape

    if file.suffix.lower() == ".parquet" and file.is_file():
        with suppress(FileError):  # reading it will give the better message
            require_room_to_fit(*stored_shape(file))


def _make(
    synthesizer: "ss.Synthesizer",
    file: Path,
    reading: dict[str, Any],
    output: Path,
    stream: bool,
    *,
    seed: int | None,
    m: int,
    k: int | None,
    **writing: Any,
) -> "Written":
    """The output is checked before the fitting, which takes time and may spend a budget."""
    from synthstat.io.partitions import new_folders

    data, notes = file, list[Note]()
    if not file.is_dir():
        data, notes = synthesizer.read(file, **reading)
        check_output(output, m, stream, writing)
    elif given := [f"--{name.replace('_', '-')}" for name in reading]:
        raise PlanError(f"Partitions are read as they are stored. Leave out {listing(given)}.")
    else:
        new_folders(output, m, file.resolve())
    synthesizer.fit(synthesizer.prepare(data, k=k, m=m, stream=stream), seed=seed)
    written = draw_to(synthesizer, output, stream, None, m, k, writing)
    return replace(written, notes=(*notes, *written.notes))


def check_output(output: Path, m: int, stream: bool, writing: dict[str, Any]) -> None:
    from synthstat.io.writing import WriteOptions, chunked_destinations, destinations

    (chunked_destinations if stream else destinations)(output, m, WriteOptions(**writing))


def draw_to(
    synthesizer: "ss.Synthesizer",
    output: Path,
    stream: bool,
    seed: int | None,
    m: int,
    k: int | None,
    writing: dict[str, Any],
) -> "Written":
    from synthstat.backends.destination import Written

    if stream:
        return synthesizer.write(output, k, m=m, seed=seed, **writing)
    synthesis, notes = synthesizer.sample(k, m=m, seed=seed), list[Note]()
    with warnings_into(notes):
        paths = ss.write(synthesis, output, **writing)
    assert synthesis.seed is not None
    return Written(tuple(paths), synthesis.k, synthesis.seed, (*notes, *synthesis.notes))
