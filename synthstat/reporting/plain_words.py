"""The sentences of a report's first page, and its glossary."""

from collections.abc import Iterator

from synthstat.core.errors import listing
from synthstat.reporting.request import Json

_CLOSE_OVERLAP = 0.5
_CLOSE_DETECTION = 0.6

GLOSSARY = {
    "Original": "The confidential table of real people, households or firms.",
    "Holdout": "Real people whom a synthesis never saw. A figure for them is a yardstick: it shows "
    "what the release says about anyone, and not about its members in particular.",
    "Keys": "The columns that an intruder is taken to know about a person, such as age and sex.",
    "Targets": "The columns that an intruder should not learn, such as income.",
    "Member": "Someone who is in the original.",
    "AUC": "The chance of telling two records of different kinds apart. 0.5 is a coin toss, "
    "and 1 is certainty.",
    "False alarm": "A person whom the intruder wrongly claims to be a member.",
    "k-marginal score": "How closely the tables of every two columns agree, from 0 to 1000.",
    "S_pMSE": "The error of a table or of a model, as a multiple of what chance alone gives.",
    "Interval overlap": "How much a model's confidence intervals from the two files overlap.",
    "repU": "The share of people who are the only one with their keys in both files.",
    "DiSCO": "The share of people for whom every synthetic row with their keys has their target.",
    "DCAP": "The chance that a synthetic row with a person's keys has that person's target.",
    "Bayesian risk": "The share of people whose target is the likeliest value to an intruder who "
    "knows every other cell of the original.",
}


def good_for(sections: Json) -> Iterator[str]:
    yield "Writing and testing code, and teaching."
    if (tables := sections["tables"]) and tables["above_10"] < tables["count"] / 10:
        close = tables["count"] - tables["above_10"]
        yield f"Exploring tables: {close:,} of {tables['count']:,} two-way tables are close."
    if models := [m["formula"] for m in _models(sections, True)]:
        yield f"Trying out models like {models[0]}."
    detection = sections.get("detection")
    if detection and detection["auc_high"] <= _CLOSE_DETECTION:
        yield f"Analyses of many columns: its {detection['of']} are hard to tell from real ones."


def not_good_for(sections: Json) -> Iterator[str]:
    """These name columns and models only, so that the public page can show them too."""
    yield "Final results, facts about any person, or rare groups and extreme values."
    if (tables := sections["tables"]) and tables["above_10"]:
        worst = [" by ".join(row["columns"]) for row in tables["worst"] if row["S_pMSE"] > 10]
        yield f"Some tables, above all {', '.join(worst[:3])}."
    for model in _models(sections, False):
        yield f"The model {model['formula']}."
    if (found := sections.get("detection")) and found["auc_low"] > _CLOSE_DETECTION:
        telling = listing(row["column"] for row in found["telling"][:3]) or "some columns"
        yield f"Fine detail in how {telling} go with the others."


def _models(sections: Json, are_close: bool) -> list[Json]:
    found = sections["models"] or ()
    return [m for m in found if ((m["mean_overlap"] or 0) >= _CLOSE_OVERLAP) == are_close]


def intruder_learns(sections: Json) -> Iterator[str]:
    if not (found := sections["membership"]):
        yield "Whether an intruder could tell who is in the original was not measured."
    elif found["auc_low"] > 0.5:
        yield (
            "Shown the full records of a member and of someone else, an intruder picks the member "
            f"{found['auc']:.0%} of the time. A coin toss gives 50%."
        )
    else:
        yield "No attack could clearly tell who is in the original."
    if (copies := sections["copies"]) and copies["UEM"] is not None:
        held = copies["UEM_holdout"]
        other = "" if held is None else f", as do {held:.2f}% of people who were never in it"
        yield f"{copies['UEM']:.2f}% of the unique real records turn up whole{other}."
    if rows := sections["attribute"]:
        row = max(rows, key=lambda row: row["DCAP"] - row["baseCAPd"])
        held = row.get("DCAP_holdout")
        other = (
            f"{row['baseCAPd']:.0f}% by blind guess" if held is None else f"{held:.0f}% of others"
        )
        yield (
            f"Someone who knows the keys guesses {row['target']} for {row['DCAP']:.0f}% of "
            f"members, against {other}."
        )
