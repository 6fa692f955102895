"""`synthstat synthesize`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import click

import synthstat as ss
from synthstat.cli.console import print_notes, progress_bar
from synthstat.cli.planning import planning_options
from synthstat.cli.reading import reading_options
from synthstat.core.errors import FileError, PlanError, listing, require_whole
from synthstat.core.notes import warnings_into

if TYPE_CHECKING:
    from synthstat.backends.sinks import Written

Options: TypeAlias = dict[str, Any]


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@reading_options
@planning_options
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path),
    help="Its extension chooses the format.",
)
@click.option("--seed", type=int, help="Makes the output repeatable.")
@click.option("-m", default=1, help="Number of sets, written to OUTPUT_1, OUTPUT_2, ...")
@click.option("-k", type=int, help="Rows in each set; by default as in FILE.")
@click.option(
    "--backend", type=click.Choice(["native", "r"]), default="native", help="r is synthpop."
)
@click.option("--escape-formulas", is_flag=True, help="Keep a spreadsheet from running text.")
@click.option(
    "--stream", is_flag=True, help="Draw in chunks straight to Parquet or CSV, for a large -k."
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
    make = _by_partition if file.is_dir() else _in_chunks if stream else _whole
    with progress_bar() as progress:
        written = make(file, reading, {**planning, "progress": progress}, output, **options)
    print_notes(written.notes)
    click.echo(replace(written, notes=()))
    if not file.is_dir():
        from synthstat.io.sidecar.writer import sidecar_of

        click.echo(f"Release {sidecar_of(output)} too: it says how the data were made.")


def _refuse_hopeless(file: Path) -> None:
    """A small Parquet file may hold a table that would exhaust memory while being read."""
    from synthstat.backends.sizes import require_room_to_fit
    from synthstat.io.partitions import stored_shape

    if file.suffix.lower() == ".parquet" and file.is_file():
        with suppress(FileError):  # reading it will give the better message
            require_room_to_fit(*stored_shape(file))


def _whole(
    file: Path, reading: Options, planning: Options, output: Path, escape_formulas: bool, **how: Any
) -> "Written":
    from synthstat.backends.private.reading import read_for
    from synthstat.backends.sinks import Written
    from synthstat.io import destinations

    data, notes = read_for(ss.Synthesizer(**planning), file, reading)
    destinations(output, how["m"])
    synthesis = ss.synthesize(data, **planning, **how)
    with warnings_into(notes):
        paths = ss.write(synthesis, output, escape_formulas=escape_formulas)
    assert synthesis.seed is not None
    return Written(tuple(paths), synthesis.k, synthesis.seed, (*notes, *synthesis.notes))


def _in_chunks(
    file: Path, reading: Options, planning: Options, output: Path, seed: int | None, **how: Any
) -> "Written":
    from synthstat.backends.private.reading import read_for
    from synthstat.io.writing import chunked_destinations

    synthesizer = ss.Synthesizer(**planning)
    data, notes = read_for(synthesizer, file, reading)
    chunked_destinations(output, require_whole(how["m"], "m"))
    written = synthesizer._fit_for_chunks(data, how["k"], seed).write(output, **how)
    return replace(written, notes=(*notes, *written.notes))


def _by_partition(
    folder: Path, reading: Options, planning: Options, output: Path, seed: int | None, **how: Any
) -> "Written":
    from synthstat.io.partitions import new_folders

    if given := [f"--{name.replace('_', '-')}" for name in reading]:
        raise PlanError(f"Partitions are read as they are stored. Leave out {listing(given)}.")
    new_folders(output, require_whole(how["m"], "m"), folder.resolve())
    return ss.Synthesizer(**planning).fit(folder, seed=seed).write(output, **how)
