"""What every result offers: a table, plain JSON, and a readable form in a terminal or notebook."""

import json
from abc import ABC, abstractmethod
from html import escape
from typing import Any

import pandas as pd


class Result(ABC):
    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The result as a new table."""

    @abstractmethod
    def _headline(self) -> str: ...

    def to_dict(self) -> dict[str, Any]:
        """The rows of `to_frame()` in plain JSON types."""
        rows = (
            self.to_frame()
            .reset_index()
            .to_json(orient="records", double_precision=15, default_handler=str)
        )
        return {"rows": json.loads(rows)}

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.to_frame().to_string(max_colwidth=70)}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self._headline())}</p>{self.to_frame().to_html()}"
