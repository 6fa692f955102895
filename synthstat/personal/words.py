"""Faker's public lists of names and other words. Faker is loaded on first use."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

from synthstat.core.errors import PlanError, suggestion

USUAL_LOCALE = "en_GB"
_LOCALES = (  # whose names are recognised
    *("en_GB", "en_US", "de_DE", "fr_FR", "es_ES", "it_IT", "nl_NL", "pl_PL", "pt_BR", "sv_SE"),
    *("no_NO", "da_DK", "fi_FI", "cs_CZ", "tr_TR", "ru_RU", "en_IN"),
)


def faker(locale: str | None) -> Any:
    """Make a generator whose draws follow from its locale alone."""
    from faker import Faker
    from faker.config import AVAILABLE_LOCALES

    if (locale := locale or USUAL_LOCALE) not in AVAILABLE_LOCALES:
        raise PlanError(f"There is no locale {locale!r}. {suggestion(locale, AVAILABLE_LOCALES)}")
    made = Faker(locale, use_weighting=False)
    made.seed_instance(0)
    return made


@cache
def pool(kind: str, locale: str | None, draws: int = 3000) -> tuple[str, ...]:
    """Give the distinct values among some draws of one kind, each on one line."""
    make = getattr(faker(locale), kind)
    return tuple(dict.fromkeys(str(make()).replace("\n", ", ") for _ in range(draws)))


@cache
def known_names(part: str, locale: str) -> frozenset[str]:
    """Give the names, in lower case, of Faker's lists that have `part` in their own name."""
    provider = import_module(f"faker.providers.person.{locale}").Provider
    lists = (items for title, items in vars(provider).items() if part in title)
    found = (items for items in lists if isinstance(items, tuple | list | dict))
    return frozenset(name.casefold() for items in found for name in items if isinstance(name, str))


def best_locale(names: Sequence[str], part: str) -> tuple[str, float]:
    """Find the locale that knows most of some names, and the share that any locale knows."""
    folded = {name.casefold() for name in names}
    known = {locale: folded & known_names(part, locale) for locale in _LOCALES}
    best = max(known, key=lambda locale: len(known[locale]))
    return best, len(set().union(*known.values())) / max(len(folded), 1)


def share_female(forenames: Sequence[str]) -> float | None:
    """Give the share of women's names among those that are known as women's or as men's."""
    female, male = (
        sum(any(n.casefold() in known_names(part, at) for at in _LOCALES) for n in forenames)
        for part in ("first_names_female", "first_names_male")
    )
    return female / (female + male) if female + male >= 10 else None
