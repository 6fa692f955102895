"""What a reviewer should look at first, the gravest first. These are prompts, and no verdict."""

from collections.abc import Iterator
from typing import NamedTuple

from synthstat.core.errors import listing
from synthstat.core.toml import as_toml
from synthstat.reporting.request import Json

_COPIES_ABOVE_YARDSTICK = 0.5  # percentage points
_NEAR_ABOVE_YARDSTICK = 2  # percentage points
_POOR_DETECTION = 0.6
_GAIN_IN_GUESSES = 10  # percentage points
_MANY_REPLICATED = 5  # percent
_WIDE_INTERVAL = 0.1
_POOR_PROPENSITY = 3  # other real people give 2
_MATERIAL_AUC = 0.55  # any model that fits its data gives a little above 0.5
_MATERIAL_CAUGHT = 2  # percent, which is twice what chance gives
_POOR_OVERLAP = 0.5
_POOR_SUBGROUP = 3  # times the distance of a bootstrap sample
_COMPUTED = {"lookup", "collinear", "derived", "passive", "reweigh"}  # by our names and R's
_REUSING_NOTHING = {"auto", "fresh", "fake", "identifier", "keep", *_COMPUTED}

_PEOPLE, _UNUSUAL = "Everyone in the original", "People with unusual records"
_BOARD, _USERS = "Whoever decides on the release", "Users of the release"


class Advice(NamedTuple):
    """`change` is TOML for the recipe, or None where no one line would help."""

    text: str
    who: str
    why: str
    change: str | None = None
    is_risk: bool = True


def advice(candidate: Json) -> list[Advice]:
    sections, made = candidate["sections"], candidate["made"]
    return [
        *(
            Advice(
                f"Your threshold for “{figure['label']}”, {figure['threshold']['text']}, "
                "is not met.",
                _BOARD,
                "A recipe releases nothing until it is met, or changed under [thresholds].",
                _safer(made) if figure["kind"] == "risk" else _default_method(made),
            )
            for figure in candidate["figures"]
            if figure["threshold"] and not figure["threshold"]["met"]
        ),
        *(
            Advice(f"{gap['what']} could not be run. {gap['reason']}", _BOARD, "It is unknown.")
            for gap in candidate["not_run"]
            if gap["failed"]
        ),
        *_on_copies(made, sections),
        *_on_membership(made, sections["membership"]),
        *_on_attributes(sections),
        *(
            Advice(note["text"], _BOARD, "It bears on how the figures are to be read.")
            for note in candidate["notes"]
            if note["needs_attention"]
        ),
        *_on_utility(made, sections),
    ]


def _line(section: str, key: str, value: object) -> str:
    return f"[{section}]\n{key} = {as_toml(value)}"


def _default_method(made: Json) -> str | None:
    """Give the lines that hand every column to "auto", unless it has them all."""
    others = [row["column"] for row in made["methods"] if row["method"] not in _REUSING_NOTHING]
    if made["privacy"] or (made["methods"] and not others):
        return None
    if not others or len(others) > len(made["methods"]) / 2:
        return _line("synthesis", "method", "auto")
    return "\n".join(["[methods]", *(f'{as_toml(name)} = "auto"' for name in others)])


def _safer(made: Json) -> str:
    """Fewer rows show the models less clearly."""
    fewer = ("m", 1) if made["sets"] > 1 else ("k", max(made["rows"] // 4, 1))
    return _default_method(made) or _line("synthesis", *fewer)


def _on_copies(made: Json, sections: Json) -> Iterator[Advice]:
    if kept := made["kept"]:
        change = "\n".join(["[methods]", *(f'{as_toml(name)} = "auto"' for name in kept)])
        why = "Whoever knows these values of a person can find that person's row."
        yield Advice(f"{listing(kept)} are real values, copied row by row.", _PEOPLE, why, change)
    if real := made["real_identifiers"]:
        text, why = f"Real values of the identifier {listing(real)} reappear.", "They name people."
        yield Advice(text, _PEOPLE, why, _line("input", "drop", real))
    if copies := sections["copies"]:
        for name, fallback, limit, what in (
            ("UEM", "chance", _COPIES_ABOVE_YARDSTICK, "records reappear whole"),
            (
                "near_copies",
                "original",
                _NEAR_ABOVE_YARDSTICK,
                "records reappear in all columns but one",
            ),
            ("group_copies", "chance", _COPIES_ABOVE_YARDSTICK, "groups reappear whole"),
        ):
            if _excess(copies, name, fallback) > limit:
                why = "Whoever knows part of such a record can read off the rest."
                yield Advice(
                    f"{copies[name]:.1f}% of the unique real {what}.", _UNUSUAL, why, _safer(made)
                )
        if copies["left_out"] and not copies["are_invented"]:
            text = (
                f"Values of {listing(copies['left_out'], most=4)} are recoded or invented, so "
                "copies are counted on the other columns."
            )
            yield Advice(text, _BOARD, "On fewer columns, more records agree by chance.")
    identity = sections["identity"]
    if identity and identity["repU"] > _MANY_REPLICATED + (identity["repU_holdout"] or 0):
        text = f"{identity['repU']:.0f}% of people are unique on the keys in both files."
        why = "An intruder may take the one matching row for the person's own."
        yield Advice(text, _UNUSUAL, why, _safer(made))
    if sections["extremes"] and (columns := sections["extremes"]["columns"]):
        text = f"One person's lowest or highest value of {listing(columns, most=4)} reappears."
        ends = (f'[[protections]]\nuse = "{end}_code"' for end in ("top", "bottom"))
        coded = "\n".join(f"{end}\ncolumns = {as_toml(columns)}\nmin_count = 5" for end in ends)
        why = "Others may know who has that value."
        yield Advice(text, _UNUSUAL, why, _default_method(made) or coded)


def _excess(copies: Json, name: str, fallback: str) -> float:
    """Give the points by which a figure is over its yardstick, less two standard errors."""
    held = copies[f"{name}_holdout"]
    usual = (copies[f"{name}_{fallback}"] if held is None else held) or 0
    uniques = copies["fewest_units"] * (1 if name == "group_copies" else copies["unique"] / 100)
    error = (2 * usual * (100 - usual) / max(uniques, 1)) ** 0.5
    return (copies[name] or 0) - usual - 2 * error


def _on_membership(made: Json, found: Json | None) -> Iterator[Advice]:
    why = "Having taken part can itself be telling, as in a study of one illness."
    if not found:
        change = None if made["privacy"] else _line("synthesis", "holdout", 0.2)
        yield Advice("Membership risk was not measured.", _BOARD, why, change)
        return
    if found["auc_low"] <= 0.5 < found["auc_high"] - _WIDE_INTERVAL:
        text = f"The holdout is too small to rule out an AUC of {found['auc_high']:.2f}."
        yield Advice(text, _BOARD, why, _line("synthesis", "holdout", 0.5))
    elif found["auc_low"] > _MATERIAL_AUC:
        text = f"Members can be told from others better than by chance: AUC {found['auc']:.2f}."
        yield Advice(text, _PEOPLE, why, _safer(made))
    if found["caught_low"] > _MATERIAL_CAUGHT:
        text = f"An intruder finds {found['caught']:.0f}% of members at 1% false alarms."
        yield Advice(text, _UNUSUAL, why, _safer(made))


def _on_attributes(sections: Json) -> Iterator[Advice]:
    if not sections["attribute"]:
        change = '[report]\nkeys = ["age", "sex"]\ntargets = ["income"]'
        why = "Name the columns that an intruder may know, and those that they should not learn."
        yield Advice("Attribute risk from keys was not measured.", _BOARD, why, change)
    why = "The release tells more about these people than about others like them."
    for row in sections["attribute"] or ():
        is_held = row["DCAP_holdout"] is not None
        control = max(row["DCAP_holdout"] or 0, row["baseCAPd"])
        if row["DCAP"] > control + _GAIN_IN_GUESSES:
            text = (
                f"The keys give {row['target']!r} for {row['DCAP']:.0f}% of people, against "
                f"{control:.0f}% {'of others' if is_held else 'by blind guess'}."
            )
            yield Advice(text, _PEOPLE, why, _line("input", "drop", [row["target"]]))
    for row in sections["bayesian"] or ():
        has_control = (row["R_holdout"] or 0) > row["R_prior"]
        control = row["R_holdout"] if has_control else row["R_prior"]
        if row["R"] > control + _GAIN_IN_GUESSES:
            source = "from other real people" if has_control else "without the release"
            text = (
                f"Someone who knows all else guesses {row['target']!r} for {row['R']:.0f}% of "
                f"people, against {control:.0f}% {source}."
            )
            yield Advice(text, _PEOPLE, why, _line("input", "drop", [row["target"]]))


def _on_utility(made: Json, sections: Json) -> Iterator[Advice]:
    def flaw(text: str, why: str, change: str | None) -> Advice:
        return Advice(text, _USERS, why, change, is_risk=False)

    def first(columns: list[str]) -> str:
        return _default_method(made) or _line("synthesis", "visit_sequence", columns)

    for rule in sections["rules"] or ():
        if rule["synthetic"]:
            text = f"{rule['synthetic']:,} synthetic rows break {rule['rule']}."
            yield flaw(text, "Give the synthesis this rule too, under [[rules]].", None)
    for column in sections["distributions"] or ():
        if lost := column["lost"]:
            text = f"The release has nobody with {listing(lost, 4)} in {column['column']!r}."
            yield flaw(text, "These groups cannot be studied.", first([column["column"]]))
    if (tables := sections["tables"]) and tables["above_10"]:
        one, other = tables["worst"][0]["columns"]
        text = f"{tables['above_10']} two-way table(s) are distorted, worst {one!r} by {other!r}."
        yield flaw(text, "Such a table would mislead.", first([one, other]))
    for name, figure, limit, text in (
        ("propensity", "S_pMSE", _POOR_PROPENSITY, "Some synthetic rows are unrealistic"),
        ("detection", "auc_low", _POOR_DETECTION, "Fine patterns differ from the original's"),
    ):
        if (found := sections[name]) and (found[figure] or 0) > limit:
            telling = [row["column"] for row in found["telling"][:3]]
            clue = f", above all in {listing(telling)}" if telling else ""
            why = "Analyses of many columns at once may come out differently."
            if not (change := _default_method(made)):
                why += " No setting mends this, so tell the users, or drop those columns."
            yield flaw(f"{text}{clue}.", why, change)
    for model in sections["models"] or ():
        if (model["mean_overlap"] or 0) < _POOR_OVERLAP:
            text, why = f"The model {model['formula']} comes out differently.", "It would mislead."
            yield flaw(text, why, _default_method(made) or _line("synthesis", "m", 5))
    for grouping in sections["subgroups"] or ():
        poor = [
            g["group"]
            for g in grouping["groups"]
            if 1000 - g["score"] > _POOR_SUBGROUP * max(1000 - g["resampled"], 10)
        ]
        if poor:
            text = f"Groups of {listing(grouping['by'])} are served poorly: {listing(poor, 3)}."
            why = "Results for these groups are less reliable than for others."
            yield flaw(text, why, _line("synthesis", "strata", grouping["by"]))
