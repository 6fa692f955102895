"""What the name of a column suggests about its values."""

import re

from synthstat.core.data.grouping import is_named_like_key, is_named_like_unit
from synthstat.core.types import Name

_ID = (
    "id|ident|identifier|key|idno|serial|serialno|seqn|telephone|phone|mobile|ssn|nino|pesel|mrn|"
    "ref|nhs|bsn|iban|passport|uuid|guid"
)
_NOT_ID = ("aid", "bid", "oid", "acid", "fluid", "grid", "lipid", "liquid", "solid", "valid")
_COUNTING = "no|nr|number"  # as likely to name a count, unless the values are unique
_CLASSIFICATION = (
    "area|region|state|county|district|province|municipality|commune|city|town|village|ward|tract|"
    "lsoa|msoa|nuts|fips|zip|zipcode|postcode|puma|psu|cluster|stratum|strata|country|place|"
    "location|school|industry|sector|naics|nace|sic|occupation|occ|job|isco|soc|icd|diagnosis|"
    "drug|product|item|type|category|class|language"
)
_WEIGHT = r"weight|wt|\w*wgt\w*|fnlwgt"
_AMOUNT = (
    "amount|income|salary|wages?|pay|paid|price|cost|value|turnover|revenue|sales|profit|assets|"
    "wealth|debt|tax|total|sum|balance|budget|gdp|population|pop|spend|spending|expenditure|rent|"
    "count|size|score|height|weight|length|distance"
)
_CALENDAR = "year|yr|quarter|month|week|weekday|day|dow|season|age"
_TIME = f"{_CALENDAR}|date|time|timestamp|ts|epoch|period|wave|hour|minute|created|updated|born|dob"


def words_of(name: Name) -> list[str]:
    """Split a name at its punctuation and its capitals, and put it in lower case."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(name))]


def mentions(name: Name, words: str) -> bool:
    """Say whether a name has one of some words, which are given as a regular expression."""
    return bool(re.search(rf"\b({words})\b", " ".join(words_of(name))))


def is_named_like_id(name: Name, *, for_sure: bool = False) -> bool:
    """With `for_sure`, a name such as "no_rooms", which may be that of a count, does not do."""
    ends_in_id = any(word.endswith("id") and not word.endswith(_NOT_ID) for word in words_of(name))
    return (
        ends_in_id
        or (is_named_like_key(name) and not is_named_like_unit(name))
        or mentions(name, _ID if for_sure else f"{_ID}|{_COUNTING}")
    )


def is_named_like_class(name: Name) -> bool:
    """Areas, industries and other classes have codes that many people share."""
    return mentions(name, _CLASSIFICATION)


def is_named_like_weight(name: Name) -> bool:
    return mentions(name, _WEIGHT)


def is_named_like_amount(name: Name) -> bool:
    return mentions(name, _AMOUNT)


def is_named_like_time(name: Name) -> bool:
    return mentions(name, _TIME)


def is_named_like_part_of_date(name: Name) -> bool:
    return mentions(name, _CALENDAR)
