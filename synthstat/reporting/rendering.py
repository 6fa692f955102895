"""Turn a report's document into HTML or plain text. Nothing is measured here."""

from collections import Counter
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from synthstat.core.errors import listing
from synthstat.reporting import charts, plain_words
from synthstat.reporting.request import Json
from synthstat.reporting.scales import Scale, scale_of
from synthstat.reporting.summary import FIGURES

_METHODS = {
    "auto": "the default method",
    "fresh": "inventing identifiers",
    "fake": "making up personal details",
    "lookup": "following another column",
    "derived": "a formula",
    "keep": "copying real values",
}
_WEIGHTING = {
    "column": "were synthesised",
    "design": "were recomputed from the design",
    "sample": "were used in the models, so that the synthetic rows count equally",
    "population": "were used in the models, and a whole population was drawn",
}


def as_html(document: Json) -> str:
    return environment().get_template("report.html").render(report=document)


def as_text(document: Json) -> str:
    lines = [f"{document['title']} (confidential)"]
    for candidate in document["candidates"]:
        lines.append("")
        if len(document["candidates"]) > 1:
            lines.append(f"{candidate['name']}:")
        lines.append(how_made(candidate["made"]))
        width = max(len(figure["label"]) for figure in candidate["figures"])
        lines += [
            f"  {f['label']:<{width}} {f['shown']:>7}  {f['yardstick']}"
            for f in candidate["figures"]
        ]
        if candidate["attention"]:
            lines.append("Needs attention:")
        changes = {one["text"]: one["change"] for one in candidate.get("advice", ())}
        for text in candidate["attention"]:
            change = f" To change: {' '.join(line.split())}" if (line := changes.get(text)) else ""
            lines.append(f"- {text}{change}")
    return "\n".join(lines)


def how_made(made: Json) -> str:
    sets = "One set" if made["sets"] == 1 else f"{made['sets']} sets"
    counts = Counter(row["method"] for row in made["methods"])
    methods = ", ".join(
        f"{_METHODS.get(name, name)} ({count} column{'s' * (count > 1)})"
        for name, count in counts.most_common()
    )
    how = f"made by {methods}" if methods else "made by a method that is not on record"
    sentences = [f"{sets} of {made['rows']:,} rows and {made['columns']} columns, {how}."]
    if made["proper"]:
        sentences.append("The synthesis is proper.")
    if before := made["protected_before"]:
        sentences.append(f"{' '.join(before)} “The original” means the table after that.")
    if after := made["protected_after"]:
        sentences.append(f"Protections were then applied to {listing(after, most=4)}.")
    if made["weighting"]:
        margins = ", ".join(" by ".join(margin) for margin in made["calibrated"])
        calibration = f", and calibrated to {margins}" if margins else ""
        fate = _WEIGHTING[made["weighting"]]
        sentences.append(f"The weights {made['weights']} {fate}{calibration}.")
    if privacy := made["privacy"]:
        sentences.append(
            f"It is differentially private with epsilon {privacy['epsilon']:g} and delta "
            f"{privacy['delta']:g}, for {privacy['unit']}; this report is not."
        )
    return " ".join(sentences)


def _scale_of(figure: Json, sections: Json) -> Scale | None:
    return scale_of(figure["name"], figure["value"], sections.get(FIGURES[figure["name"]].section))


def _number(value: float | None, shape: str = ",.4g", unit: str = "") -> str:
    if value is None:
        return "-"
    is_long = shape.endswith("g") and 1e4 <= abs(value) < 1e9
    return f"{value:,.0f}{unit}" if is_long else f"{value:{shape}}{unit}"


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("synthstat.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"number": _number, "how_made": how_made, "letter": charts.letter}
    made.globals |= {"charts": charts, "words": plain_words, "scale_of": _scale_of}
    return made
