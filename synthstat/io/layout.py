"""How a text file was written. It travels in `attrs`, so that output can look like input."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

import pandas as pd

_KEY = "synthstat"


@dataclass(frozen=True)
class Layout:
    delimiter: str = ","
    decimal: str = "."
    encoding: str = "utf-8"
    newline: str = "\n"
    missing: dict[str, str] = field(default_factory=dict)  # by column: the text for a gap
    decimals: dict[str, int] = field(default_factory=dict)  # by column, where all rows agree
    truth: dict[str, list[str]] = field(default_factory=dict)  # by column: false and true
    date_format: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self | None:
        stored = frame.attrs.get(_KEY)
        return cls.from_dict(stored) if isinstance(stored, dict) else None

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})

    def attach_to(self, frame: pd.DataFrame) -> None:
        frame.attrs[_KEY] = asdict(self)
