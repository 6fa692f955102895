"""The `synthstat` command. It talks to people and computes nothing."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import synthstat as ss
from synthstat.core.errors import PlanError
from synthstat.core.notes import Note, as_lines


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Notes are printed in full by each command, and errors as one message."""
        try:
            with warnings.catch_warnings(action="ignore", category=ss.SynthstatWarning):
                return super().invoke(ctx)
        except ss.SynthstatError as error:
            raise click.ClickException(str(error)) from None
        except MemoryError:
            raise click.ClickException("Out of memory. Try a smaller -k or -m.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(ss.__version__, prog_name="synthstat")
def main() -> None:
    """Turn a confidential table into a synthetic one."""


def _listed(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    return [item.strip() for value in values for item in value.split(",")] or None


def _reading_options(command: Callable[..., None]) -> Callable[..., None]:
    several: dict[str, Any] = {"multiple": True, "callback": _listed}
    options = [
        click.argument("file", type=click.Path(path_type=Path)),
        click.option("--missing", metavar="CODES", help="Codes for a gap, as in N,-8.", **several),
        click.option("--categorical", metavar="COLUMNS", help="Treat as categories.", **several),
        click.option(
            "--identifiers",
            metavar="COLUMNS",
            help="Give fresh values to these, instead of to those guessed; '' for none.",
            **several,
        ),
        click.option(
            "--method",
            metavar="[COLUMN=]NAME",
            multiple=True,
            help="cart (the default), parametric, ctree, rf, keep, ... Can be repeated.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _settings(method: tuple[str, ...], identifiers: list[str] | None) -> dict[str, Any]:
    named = dict(choice.rsplit("=", 1) for choice in method if "=" in choice)
    default, *others = [choice for choice in method if "=" not in choice] or ["cart"]
    if others:
        raise PlanError("Give --method once for all columns, and otherwise as COLUMN=NAME.")
    fresh = None if identifiers is None else [name for name in identifiers if name]
    return {"method": {**named, ...: default}, "identifiers": fresh}


@main.command()
@_reading_options
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="CSV or Parquet."
)
@click.option("--seed", type=int, help="Makes the output repeatable.")
@click.option("-m", default=1, help="Number of sets, written to OUTPUT_1, OUTPUT_2, ...")
@click.option("-k", type=int, help="Rows in each set; by default as in FILE.")
@click.option(
    "--backend", type=click.Choice(["native", "r"]), default="native", help="r is synthpop."
)
def synthesize(
    file: Path,
    missing: list[str] | None,
    categorical: list[str] | None,
    identifiers: list[str] | None,
    method: tuple[str, ...],
    output: Path,
    **options: Any,
) -> None:
    """Write a synthetic version of FILE (CSV, Parquet, .rds or .rda)."""
    from synthstat.io import destinations, read_with_notes

    data, notes = read_with_notes(file, missing, categorical)
    destinations(output, options["m"])
    with _progress_bar() as progress:
        settings = _settings(method, identifiers)
        synthesis = ss.synthesize(data, **settings, **options, progress=progress)
    written = ", ".join(map(str, ss.write(synthesis, output)))
    _print_notes([*notes, *synthesis.notes])
    click.echo(f"Wrote {synthesis.k:,} rows to {written} (seed {synthesis.seed}).")


@main.command()
@_reading_options
def describe(
    file: Path,
    missing: list[str] | None,
    categorical: list[str] | None,
    identifiers: list[str] | None,
    method: tuple[str, ...],
) -> None:
    """Show how each column of FILE would be treated. No values are shown."""
    from synthstat.io import read_with_notes
    from synthstat.plan.codebook import codebook

    data, notes = read_with_notes(file, missing, categorical)
    prepared = ss.Synthesizer(**_settings(method, identifiers))._prepare(data)
    click.echo(f"{file}: {len(data):,} rows, {data.shape[1]} columns\n")
    click.echo(codebook(data, prepared).reset_index().to_string(index=False) + "\n")
    _print_notes([*notes, *prepared.notes], err=False)


@main.command()
def demo() -> None:
    """Synthesise an example survey, and compare the result with it."""
    import pandas as pd

    data = ss.datasets.election()
    click.echo(
        f"The example is {len(data)} answers to the American National Election Studies, 1996."
    )
    with _progress_bar() as progress:
        synthetic = ss.synthesize(data, seed=1, progress=progress)[0]
    shown = synthetic[["age", "education", "income", "party", "vote"]].head()
    click.echo(f"\nThe first synthetic rows:\n{shown.to_string(index=False)}")
    shares = {
        label: frame["vote"].eq("Dole").groupby(frame["party"], observed=False).mean()
        for label, frame in (("original", data), ("synthetic", synthetic))
    }
    table = pd.DataFrame(shares).rename_axis(None).to_string(float_format="{:.0%}".format)
    click.echo(f"\nThe vote for Dole, by party:\n{table}")
    click.echo("\nNow try your own file: synthstat synthesize survey.csv -o synthetic.csv")


@main.command()
def doctor() -> None:
    """Check R, rpy2 and synthpop, which only the R backend needs. Exits with 1 if it cannot run."""
    from synthstat.rbackend.doctor import examine

    findings = examine()
    click.echo(f"{'synthstat':<10} {ss.__version__}; the native backend needs nothing more")
    for part, state, fix in findings:
        click.echo(f"{part:<10} {state}" + (f"\n{'':<10} {fix}" if fix else ""))
    is_ready = not any(finding.fix for finding in findings)
    click.echo(f"The R backend is {'ready' if is_ready else 'not ready'}.")
    raise SystemExit(not is_ready)


def _print_notes(notes: Iterable[Note], err: bool = True) -> None:
    for line in as_lines(notes):
        click.echo(f"Note: {line}", err=err)


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Shown only on a terminal."""
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    shape = "{desc} {bar} {n_fmt}/{total_fmt} [{elapsed}]"
    with tqdm(disable=None, leave=False, total=1, bar_format=shape) as bar, logging_redirect_tqdm():

        def show(stage: str, done: int, total: int) -> None:
            bar.n, bar.total = done, total
            bar.set_description_str({"fit": "Fitting models", "draw": "Drawing sets"}[stage])

        yield show
