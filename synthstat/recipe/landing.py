"""Check where a run's files are to go, and write them all together."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from synthstat import io, reporting
from synthstat.core.errors import FileError, PlanError, listing
from synthstat.io.atomic import all_or_none, check_writable, draft_of, replace_all
from synthstat.io.formats import ending
from synthstat.io.linked import linked_destinations, named_after
from synthstat.io.sidecar.writer import sidecar_of
from synthstat.io.writing import superseded, withdraw
from synthstat.recipe.parsing import Recipe
from synthstat.reporting.public_page import MARK, public_page
from synthstat.result import LinkedSynthesis, Synthesis
from synthstat.synthesis.files import write


def report_files(recipe: Recipe, table: str) -> list[Path]:
    """Each of some linked tables has a report of its own."""
    file = named_after(recipe.report_file, table) if table else recipe.report_file
    return [file, file.with_suffix(".json")]


def check_places(recipe: Recipe, m: int) -> None:
    """Other files of this name would be released with the sets, though no report covers them."""
    named, options = recipe.synthetic_file, io.WriteOptions(**recipe.writing)
    if (withheld := _withheld_file(recipe)).resolve() == named.resolve():
        raise PlanError(f"{withheld.parent} is for data that miss a threshold. Choose another.")
    for file in (withheld, named):
        if "" in recipe.files:
            coming = io.destinations(file, m, options)
        else:
            by_table = linked_destinations(file, recipe.files, m, options)
            coming = [one for own in by_table.values() for one in own]
        check_writable(page := _page_of(file))
        if page.exists() and not _is_ours(page) and not options.overwrite:
            raise FileError(f"Cannot write {page}: another file has that name. Move it away.")
    known = {*coming, *superseded(named, coming, options.overwrite), sidecar_of(named)}
    alike = re.compile(rf"{re.escape(named.name.removesuffix(ending(named)))}(_\d+)?\..+")
    others = sorted(set(named.parent.iterdir()) - known)
    if left := [file.name for file in others if alike.fullmatch(file.name)]:
        raise FileError(f"{named.parent} holds {listing(left)} from an earlier run. Remove them.")
    reporting.destinations(file for table in recipe.files for file in report_files(recipe, table))


def land(
    recipe: Recipe, synthesis: Synthesis, reports: Mapping[str, reporting.Report]
) -> Sequence[Path]:
    """Wherever this run's data go, those of an earlier run would have lost their report."""
    places = recipe.synthetic_file, _withheld_file(recipe)
    is_met = all(report.thresholds_met for report in reports.values())
    chosen, other = places if is_met else places[::-1]
    is_linked = isinstance(synthesis, LinkedSynthesis)
    tables = (
        {n: synthesis.table(n) for n in reports}
        if isinstance(synthesis, LinkedSynthesis)
        else {"": synthesis}
    )
    with all_or_none():
        withdraw(other)
        with replace_all([], lambda: list(filter(_is_ours, [_page_of(other)])), _page_of(other)):
            pass
        files = write(synthesis, chosen, **recipe.writing)
        # The guarantee of a private method would not cover what the report found.
        found = [
            line
            for r in reports.values()
            for line in r.weaknesses[: 1 if synthesis.privacy else None]
        ]
        title, sidecar = recipe.report.get("title", "Synthetic data"), sidecar_of(chosen).name
        with replace_all([_page_of(chosen)]) as (draft,):
            page = public_page(tables, sidecar, title, list(dict.fromkeys(found)))
            draft.write_text(page, encoding="utf-8", errors="backslashreplace")
        for table, report in reports.items():
            stem = named_after(chosen, table).stem if is_linked else ""
            own = {file.name: draft_of(file) for file in files if file.name.startswith(stem)}
            report.name_files({recipe.files[table].name: recipe.files[table]}, own)
            report.save(*report_files(recipe, table))
    return files


def _withheld_file(recipe: Recipe) -> Path:
    """Give the place of data that miss a threshold, which is as confidential as the report's."""
    return recipe.report_file.parent / "withheld" / recipe.synthetic_file.name


def _page_of(file: Path) -> Path:
    return file.with_name(f"about-{file.name.removesuffix(ending(file))}.html")


def _is_ours(page: Path) -> bool:
    return page.is_file() and MARK.encode() in page.read_bytes()[:500]


@contextmanager
def folders(recipe: Recipe) -> Iterator[None]:
    """Create the folders for the output, and leave no empty one behind."""
    wanted = (recipe.synthetic_file, _withheld_file(recipe))
    new = sorted({folder for file in wanted for folder in file.parents if not folder.exists()})
    try:
        for folder in new:
            try:
                folder.mkdir(exist_ok=True)
            except OSError as error:
                raise FileError(f"Cannot create {folder}: {error.strerror}.") from None
        yield
    finally:
        for folder in [wanted[1].parent, *reversed(new)]:
            with suppress(OSError):
                folder.rmdir()
