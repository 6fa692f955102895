"""What a reviewer should look at first, the gravest first. These are prompts, and no verdict."""

from collections.abc import Iterator

from synthstat.core.errors import listing
from synthstat.reporting.request import Json

_COPIES_ABOVE_YARDSTICK = 0.5  # percentage points
_NEAR_ABOVE_YARDSTICK = 2  # percentage points
_POOR_DETECTION = 0.6
_GAIN_IN_GUESSES = 10  # percentage points
_MANY_REPLICATED = 5  # percent
_WIDE_INTERVAL = 0.1
_POOR_PROPENSITY = 2
_POOR_OVERLAP = 0.5
_POOR_SUBGROUP = 2  # times the distance of a bootstrap sample


def attention(candidate: Json) -> list[str]:
    sections = candidate["sections"]
    return [
        *(
            f"Your threshold for “{figure['label']}”, {figure['threshold']['text']}, is not met."
            for figure in candidate["figures"]
            if figure["threshold"] and not figure["threshold"]["met"]
        ),
        *(
            f"{gap['what']} could not be run. {gap['reason']}"
            for gap in candidate["not_run"]
            if gap["failed"]
        ),
        *_on_copies(candidate["made"], sections),
        *_on_inference(sections),
        *(note["text"] for note in candidate["notes"] if note["needs_attention"]),
        *_on_utility(sections),
    ]


def _on_copies(made: Json, sections: Json) -> Iterator[str]:
    if made["kept"]:
        yield f"{listing(made['kept'])} are real values, copied row by row."
    if made["real_identifiers"]:
        yield f"Real values of the identifier {listing(made['real_identifiers'])} reappear."
    if copies := sections["copies"]:
        if _excess(copies, "UEM", "chance") > _COPIES_ABOVE_YARDSTICK:
            yield f"{copies['UEM']:.1f}% of the unique real records reappear whole."
        if _excess(copies, "near_copies", "original") > _NEAR_ABOVE_YARDSTICK:
            near = copies["near_copies"]
            yield f"{near:.1f}% of the unique real records reappear in all columns but one."
        if _excess(copies, "group_copies", "chance") > _COPIES_ABOVE_YARDSTICK:
            yield f"{copies['group_copies']:.1f}% of the unique real groups reappear whole."
        if copies["left_out"]:
            yield (
                f"Values of {listing(copies['left_out'], most=4)} are recoded or invented, so "
                "copies are counted on the other columns."
            )
    if (identity := sections["identity"]) and identity["repU"] > _MANY_REPLICATED:
        yield f"{identity['repU']:.0f}% of people are unique on the keys in both files."
    if sections["extremes"] and (columns := sections["extremes"]["columns"]):
        yield f"One person's lowest or highest value of {listing(columns, most=4)} reappears."


def _excess(copies: Json, name: str, fallback: str) -> float:
    """Give the points by which a figure is over its yardstick, less two standard errors."""
    held = copies[f"{name}_holdout"]
    usual = (copies[f"{name}_{fallback}"] if held is None else held) or 0
    error = (2 * usual * (100 - usual) / copies["fewest_units"]) ** 0.5
    return (copies[name] or 0) - usual - 2 * error


def _on_inference(sections: Json) -> Iterator[str]:
    if not (membership := sections["membership"]):
        yield "Membership risk was not measured."
    elif membership["auc_low"] <= 0.5 < membership["auc_high"] - _WIDE_INTERVAL:
        yield f"The holdout is too small to rule out an AUC of {membership['auc_high']:.2f}."
    elif membership["auc_low"] > 0.5:
        yield f"Members can be told from others better than by chance: AUC {membership['auc']:.2f}."
    if membership and membership["caught_low"] > 1:
        yield f"An intruder finds {membership['caught']:.0f}% of members at 1% false alarms."
    if not sections["attribute"]:
        yield "Attribute risk from keys was not measured."
    for row in sections["attribute"] or ():
        if row["DCAP"] > row["baseCAPd"] + _GAIN_IN_GUESSES:
            yield (
                f"The keys give {row['target']!r} for {row['DCAP']:.0f}% of people, against "
                f"{row['baseCAPd']:.0f}% by blind guess."
            )
    for row in sections["bayesian"] or ():
        has_control = (row["R_holdout"] or 0) > row["R_prior"]
        control = row["R_holdout"] if has_control else row["R_prior"]
        if row["R"] > control + _GAIN_IN_GUESSES:
            source = "from other real people" if has_control else "without the release"
            yield (
                f"Someone who knows all else guesses {row['target']!r} for {row['R']:.0f}% of "
                f"people, against {control:.0f}% {source}."
            )


def _on_utility(sections: Json) -> Iterator[str]:
    for rule in sections["rules"] or ():
        if rule["synthetic"]:
            yield f"{rule['synthetic']:,} synthetic rows break {rule['rule']}."
    if (tables := sections["tables"]) and tables["above_10"]:
        first, second = tables["worst"][0]["columns"]
        yield f"{tables['above_10']} two-way table(s) are distorted, worst {first!r} by {second!r}."
    if (found := sections["propensity"]) and (found["S_pMSE"] or 0) > _POOR_PROPENSITY:
        telling = listing(row["column"] for row in found["telling"][:3])
        clue = f", by {telling}" if telling else ""
        yield f"A model tells synthetic rows from real ones{clue}."
    if (found := sections["detection"]) and found["auc_low"] > _POOR_DETECTION:
        telling = listing(row["column"] for row in found["telling"][:3])
        clue = f", by {telling}" if telling else ""
        yield f"Boosted trees tell synthetic {found['of']} from real ones{clue}."
    for model in sections["models"] or ():
        if (model["mean_overlap"] or 0) < _POOR_OVERLAP:
            yield f"The model {model['formula']} comes out differently."
    for grouping in sections["subgroups"] or ():
        poor = [
            g["group"]
            for g in grouping["groups"]
            if 1000 - g["score"] > _POOR_SUBGROUP * max(1000 - g["resampled"], 10)
        ]
        if poor:
            yield f"Groups of {listing(grouping['by'])} are served poorly: {listing(poor, 3)}."
