"""What every result offers: a table, plain JSON, and a readable form in a terminal or notebook."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from synthstat.core.notes import Note, as_lines, warn_once

_MOST_ROWS_SHOWN = 40


class Result(ABC):
    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The result as a new table."""

    @abstractmethod
    def headline(self) -> str: ...

    def shown(self) -> pd.DataFrame:
        return self.to_frame()

    def remarks(self) -> list[str]:
        return []

    def to_dict(self) -> dict[str, Any]:
        """The rows of `to_frame()` in plain JSON types."""
        return {"rows": as_json(self.to_frame())}

    def __repr__(self) -> str:
        table = self.shown().to_string(
            max_colwidth=70, max_rows=_MOST_ROWS_SHOWN, float_format="{:.4g}".format, na_rep="-"
        )
        return "\n".join([self.headline(), table, *self.remarks()])

    def _repr_html_(self) -> str:
        table = self.shown().to_html(float_format="{:.4g}".format, na_rep="-")
        remarks = "".join(f"<p>{escape(line)}</p>" for line in self.remarks())
        return f"<p><b>{escape(self.headline())}</b></p>{table}{remarks}"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Measure(Result):
    """A computed result. Whatever could not be computed is missing, and `notes` says why."""

    figures: pd.DataFrame
    notes: tuple[Note, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "notes", tuple(dict.fromkeys(self.notes)))
        warn_once(self.notes)

    def to_frame(self) -> pd.DataFrame:
        return self.figures.copy()

    def interpretation(self) -> list[str]:
        """Sentences on how to read the table."""
        return []

    def remarks(self) -> list[str]:
        return [*self.interpretation(), *(f"Note: {line}" for line in as_lines(self.notes))]

    def to_dict(self) -> dict[str, Any]:
        """The rows of `to_frame()` and every attribute, in plain JSON types."""
        public = (f.name for f in fields(self) if not f.name.startswith(("_", "figures")))
        return super().to_dict() | {name: as_json(getattr(self, name)) for name in public}


def as_json(item: Any) -> Any:
    if isinstance(item, pd.Series | pd.DataFrame):
        table = item.reset_index(allow_duplicates=True)
        return [
            dict(zip(map(str, table), map(as_json, row), strict=True))
            for row in table.itertuples(index=False)
        ]
    if isinstance(item, Note):
        return as_json(vars(item))
    if isinstance(item, dict):
        return {str(key): as_json(value) for key, value in item.items()}
    if isinstance(item, list | tuple):
        return list(map(as_json, item))
    item = item.item() if isinstance(item, np.generic) else item
    if isinstance(item, float):
        return item if np.isfinite(item) else None
    return item if isinstance(item, str | int | None) else str(item)
