"""Spell another table's columns and levels as the original does."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd

from synthstat.core.notes import Note
from synthstat.core.types import Name
from synthstat.io.options import folded

_MOSTLY_REPEATS = 0.5


def respellings(found: Iterable[Any], known: Iterable[Any]) -> dict[Any, Any]:
    """For each unknown text, the one known text that differs from it only in case or spaces."""
    known = set(known)
    unknown = [text for text in found if isinstance(text, str) and text not in known]
    if not unknown:
        return {}
    keys = {text: folded(text) for text in known if isinstance(text, str)}
    uses = Counter(keys.values())
    by_key = {key: text for text, key in keys.items() if uses[key] == 1}
    return {text: by_key[key] for text in unknown if (key := folded(text)) in by_key}


def matched(
    original: pd.DataFrame, other: pd.DataFrame, what: str
) -> tuple[pd.DataFrame, list[Note]]:
    """The table is copied only if something must change. The notes never quote a level."""
    names = respellings(other.columns, original.columns)
    uses = Counter(names.values())
    names = {old: new for old, new in names.items() if uses[new] == 1 and new not in other}
    message = f"Its name in {what} differs in case or spaces, and is matched."
    notes = [Note(name, "matched_column", message) for name in names.values()]
    if names:
        other = other.rename(columns=names)
    for name in (name for name in original.columns if name in other.columns):
        known = _labels(original[name])
        found = _labels(other[name]) if known else []
        if levels := respellings(found, known):
            other = other.copy(deep=False)
            other[name] = _respelt(other[name], levels)
            message = f"Levels in {what} that differ only in case or spaces are matched."
            notes.append(Note(name, "matched_levels", message))
        notes += _on_new_levels(name, set(found) - set(levels), set(known), len(original), what)
    return other, notes


def _labels(column: pd.Series) -> list[str]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(column.cat.categories)
    is_text = column.dtype.kind in "OU" and pd.api.types.infer_dtype(column) == "string"
    return column.dropna().unique().tolist() if is_text else []


def _respelt(column: pd.Series, levels: dict[str, str]) -> pd.Series:
    values = column.astype(object).map(lambda value: levels.get(value, value))
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return values.astype(column.dtype)
    merged = list(dict.fromkeys(levels.get(level, level) for level in column.cat.categories))
    return values.astype(pd.CategoricalDtype(merged, column.cat.ordered))


def _on_new_levels(name: Name, found: set[str], known: set[str], n: int, what: str) -> list[Note]:
    """Identifiers and free text are expected to differ."""
    if found <= known or len(known) > _MOSTLY_REPEATS * n:
        return []
    message = f"In {what} it has {len(found - known)} level(s) that the original lacks."
    return [Note(name, "new_levels", message)]
