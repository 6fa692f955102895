"""`synthstat demo`."""

from pathlib import Path

import click

import synthstat as ss
from synthstat.cli.console import progress_bar
from synthstat.core.errors import FileError

_RECIPE = """\
# Run this with: synthstat run recipe.toml
version = 1

[input]
file = "survey.xlsx"

[synthesis]
method = "auto"
seed = 1  # for a real release, leave the seed out

[methods]

[report]
title = "Synthetic election survey"
purpose = "Practice in a workshop"
recipients = "Anyone"
keys = ["age", "education", "tv_news_days"]
targets = ["income", "vote"]
models = ["vote ~ age + log(1 + income) + tv_news_days"]

[thresholds]

[output]
synthetic = "release/synthetic.xlsx"
report = "confidential/report.html"
"""
_PATH = click.Path(path_type=Path)


@click.command()
@click.option("--folder", default="synthstat-demo", show_default=True, type=_PATH)
@click.option(
    "-o",
    "--output",
    default="demo-report.html",
    show_default=True,
    type=_PATH,
    help="For a copy of the report.",
)
def demo(folder: Path, output: Path) -> None:
    """Leave a folder to learn from: a practice file, its recipe, the release and the report."""
    from synthstat.recipe.parsing import load
    from synthstat.recipe.running import carry_out
    from synthstat.reporting import destinations

    destinations([output])
    survey, recipe = folder / "survey.xlsx", folder / "recipe.toml"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not recipe.exists():  # a learner's own changes stay
            recipe.write_text(_RECIPE, encoding="utf-8")
    except OSError as error:
        raise FileError(f"Cannot write {recipe}: {error.strerror}.") from None
    if not survey.exists():
        data = ss.datasets.election()
        data.insert(0, "respondent", [f"R{100_000 + 937 * row}" for row in range(len(data))])
        ss.write(data, survey)
    click.echo("The example is 944 answers to the American National Election Studies, 1996.")
    with progress_bar() as progress:
        outcome = carry_out(load(recipe), progress)
    outcome.reports[""].save(output)
    click.echo(
        f"\n{outcome.reports['']}\n\nThe practice file: {survey}\nIts recipe: {recipe}\n"
        f"The release: {outcome.synthetic_files[0]}\nThe report: {outcome.report_files[0]}\n\n"
        f"Change the recipe, and run it again with: synthstat run {recipe}\n"
        "Then try your own file: synthstat init survey.csv"
    )
