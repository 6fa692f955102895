"""A report on utility and risk for a disclosure review board."""

import copy
import json
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any, Self

import pandas as pd

from synthstat.core.data.table import as_frame
from synthstat.core.errors import (
    FileError,
    PlanError,
    SynthstatWarning,
    as_names,
    as_values,
    require_whole,
)
from synthstat.core.types import Name
from synthstat.evaluation.comparison import Codes
from synthstat.evaluation.release import Synthetic
from synthstat.io.atomic import check_writable, replace_all
from synthstat.io.sidecar.writer import digest_of
from synthstat.reporting.document import FORMAT, VERSION, gather
from synthstat.reporting.plain_words import not_good_for
from synthstat.reporting.request import MEASURES, Brief, Candidate, as_models
from synthstat.reporting.summary import as_thresholds
from synthstat.rules import Rule, as_rules


class Report:
    """The figures of a report. It holds no record, but describes the original: keep it private."""

    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a report that was saved as JSON."""
        try:
            document = json.loads(Path(path).expanduser().read_bytes())
        except OSError as error:
            raise FileError(f"Cannot read {path}: {error.strerror}.") from None
        except ValueError:
            document = None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise FileError(f"{path} is not a report in JSON. Give the file that ends in .json.")
        if document.get("version") not in range(1, VERSION + 1):
            raise FileError(f"{path} comes from a later synthstat. Upgrade to open it.")
        return cls(document)

    @property
    def thresholds_met(self) -> bool:
        """Whether every candidate meets all the thresholds given. It does not mean safe."""
        figures = (f for candidate in self._document["candidates"] for f in candidate["figures"])
        return all(figure["threshold"]["met"] for figure in figures if figure["threshold"])

    @property
    def weaknesses(self) -> list[str]:
        """These are the analyses to distrust. They name columns and models, and give no figure."""
        candidates = self._document["candidates"]
        return list(dict.fromkeys(line for c in candidates for line in not_good_for(c["sections"])))

    def name_files(self, original: Mapping[str, Path], released: Mapping[str, Path]) -> None:
        """Let the first page name the files, each with the SHA-256 of what is at its path."""
        self._document["files"] = {
            role: [{"name": name, "sha256": digest_of(Path(path))} for name, path in files.items()]
            for role, files in (("original", original), ("released", released))
        }

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._document)

    def to_frame(self) -> pd.DataFrame:
        """The headline figures, with a row for each candidate. What was not run is missing."""
        candidates = self._document["candidates"]
        rows = [{f["name"]: f["value"] for f in candidate["figures"]} for candidate in candidates]
        return pd.DataFrame(
            rows, pd.Index([c["name"] for c in candidates], name="candidate"), dtype=float
        )

    def save(self, *paths: str | os.PathLike[str]) -> list[Path]:
        """Write each path, which ends in .html or .json; all of them whole, or none."""
        from synthstat.reporting.rendering import as_html

        files = destinations(paths)
        with replace_all(files) as drafts:
            for file, draft in zip(files, drafts, strict=True):
                is_json = file.suffix.lower() == ".json"
                text = json.dumps(self._document, indent=1) if is_json else as_html(self._document)
                draft.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
        return files

    def __repr__(self) -> str:
        from synthstat.reporting.rendering import as_text

        return as_text(self._document)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


def destinations(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    files = [Path(path).expanduser() for path in paths]
    if not files or any(file.suffix.lower() not in (".html", ".htm", ".json") for file in files):
        raise FileError("A report is saved under a name that ends in .html or .json.")
    for file in files:
        check_writable(file)
        if file.suffix.lower() == ".json" and file.exists() and not _is_report(file):
            raise FileError(f"Cannot write {file}: it holds something else. Choose another name.")
    return files


def _is_report(file: Path) -> bool:
    with file.open("rb") as stream:
        start = stream.read(200)
    return not start or FORMAT.encode() in start


def report(
    original: pd.DataFrame,
    synthetic: Synthetic | Mapping[str, Synthetic],
    *,
    keys: Iterable[Name] = (),
    targets: Iterable[Name] = (),
    holdout: pd.DataFrame | None = None,
    trial: tuple[pd.DataFrame, Synthetic] | None = None,
    models: Iterable[str] | Mapping[str, str] | None = None,
    by: Iterable[Name | Iterable[Name]] | None = None,
    rules: Iterable[Rule] | None = None,
    weights: Name = None,
    groups: Name | Iterable[Name] = None,
    time: Name = None,
    cont_na: Codes = None,
    measures: Iterable[str] | None = None,
    thresholds: Mapping[str, float] | None = None,
    min_count: int = 10,
    title: str = "Synthetic data report",
    purpose: str | None = None,
    recipients: str | None = None,
    seed: int = 0,
) -> Report:
    """Measure utility and risk. Call `save("report.html")` on the result.

    Parameters
    ----------
    synthetic
        The output of any tool, or a dictionary of several candidates by name.
    keys, targets
        The columns that an intruder may know, and those that they should not learn.
    holdout
        Real people whom the synthesis never saw. Membership risk needs them.
    trial
        If the release is made from everyone: the original without the `holdout`, and a second
        synthesis made from that in the same way. Membership risk is then measured on these.
    models
        Formulas, or a dictionary of their families. By default, targets on keys.
    by
        The columns whose groups are scored apart; a tuple crosses some. By default, keys.
    rules, weights, cont_na
        By default, those of a `Synthesis`.
    groups, time
        The keys of households or of units, outermost first, and the column that orders a unit's
        rows. By default they are those of a `Synthesis`, or are guessed.
    measures
        The sections to run; by default all.
    thresholds
        Your own limits for headline figures, such as {"k_marginal": 950, "copies": 1}.
    min_count
        No count or label that rests on fewer real people or households than this is shown.
    purpose, recipients
        What the release is for and who gets it, for the first page.
    """
    brief = Brief(
        original=as_frame(original, "The original"),
        holdout=None if holdout is None else as_frame(holdout, "`holdout`"),
        keys=as_names(() if keys is None else keys, "keys"),
        targets=as_names(() if targets is None else targets, "targets"),
        models=as_models(models),
        by=None if by is None else tuple(as_names(names, "by") for names in as_values(by)),
        rules=None if rules is None else as_rules(rules),
        weights=weights,
        groups=None if groups is None else as_names(groups, "groups"),
        time=time,
        cont_na=cont_na,
        measures=tuple(MEASURES) if measures is None else as_values(measures),
        min_count=require_whole(min_count, "min_count"),
        seed=require_whole(seed, "seed", least=0),
    )
    limits = as_thresholds(thresholds)
    named = synthetic if isinstance(synthetic, Mapping) else {"synthetic": synthetic}
    if not named:
        raise PlanError("`synthetic` is empty. Give at least one candidate.")
    with warnings.catch_warnings(action="ignore", category=SynthstatWarning):
        second = None
        if trial is not None:
            if holdout is None or len(named) > 1:
                raise PlanError("A `trial` needs its `holdout`, and goes with one candidate only.")
            second = Candidate("trial", trial[1], replace(brief, original=as_frame(trial[0])))
        own = replace(brief, holdout=None) if second else brief
        candidates = [Candidate(str(name), given, own, second) for name, given in named.items()]
        about = {"title": str(title), "purpose": purpose and str(purpose)}
        about["recipients"] = recipients and str(recipients)
        return Report(gather(brief, candidates, limits, about))
