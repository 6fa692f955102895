"""How a text file was written. It travels in `attrs`, so that output can look like input."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

import pandas as pd

_KEY = "synthstat"


@dataclass(frozen=True)
class Layout:
    delimiter: str = ","
    decimal: str = "."
    encoding: str = "utf-8"
    newline: str = "\n"
    escape_formulas: bool = True
    missing: dict[str, str] = field(default_factory=dict)  # by column: the text for a gap
    decimals: dict[str, int] = field(default_factory=dict)  # by column, where all rows agree
    truth: dict[str, list[str]] = field(default_factory=dict)  # by column: false and true
    date_format: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self | None:
        """Only for the columns that the table still has: the others may be confidential."""
        if not isinstance(stored := frame.attrs.get(_KEY), dict):
            return None
        return cls.from_dict(stored).renamed({name: name for name in map(str, frame.columns)})

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Without the columns that have no new name."""
        parts: dict[str, Any] = {
            part: {names[name]: item for name, item in by_column.items() if name in names}
            for part, by_column in vars(self).items()
            if isinstance(by_column, dict)
        }
        return replace(self, **parts)

    def attach_to(self, frame: pd.DataFrame) -> None:
        frame.attrs[_KEY] = asdict(self)
