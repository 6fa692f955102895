"""The page that goes out with a release. It rests on the synthetic data and their sidecar."""

from collections.abc import Sequence

import pandas as pd

from synthstat.io.labels import labels_of
from synthstat.io.tables import type_name
from synthstat.reporting.rendering import environment
from synthstat.reporting.request import Json
from synthstat.result import Synthesis

MARK = '<meta name="generator" content="synthstat">'
_MOST_LEVELS = 30


def public_page(
    tables: dict[str, Synthesis], sidecar: str, title: str, distrust: Sequence[str]
) -> str:
    """`distrust` names the analyses that the report found wanting."""
    first = next(iter(tables.values()))
    return (
        environment()
        .get_template("public.html")
        .render(
            title=title,
            sidecar=sidecar,
            distrust=distrust,
            made=first,
            table=next(iter(tables)),
            inflation=(
                1 + ((first.effective_n or first.n or first.k) / first.k + first.proper) / first.m
            )
            * first.k
            / (first.effective_n or first.n or first.k),
            codebooks={name: _codebook(synthesis) for name, synthesis in tables.items()},
        )
    )


def _codebook(synthesis: Synthesis) -> list[Json]:
    labels, book = labels_of(synthesis[0]), []
    for name, column in synthesis[0].items():
        codes, values = synthesis.cont_na.get(name, ()), column.dropna()
        values, text = values[~values.isin(codes)], ""
        if name in synthesis.identifiers:
            text = "made up"
        elif len(values) and values.dtype.kind in "iufmM":
            text = f"{values.min()} to {values.max()}".replace(" 00:00:00", "")
        elif values.nunique() <= _MOST_LEVELS:
            is_ordered = isinstance(values.dtype, pd.CategoricalDtype)
            found = values.drop_duplicates()
            text = "; ".join(
                map(str, found.sort_values() if is_ordered else sorted(found, key=str))
            )
        book.append(
            {
                "name": name,
                "label": labels[name].label if name in labels else None,
                "type": type_name(column),
                "range": text,
                "codes": ", ".join(map(str, codes)),
                "gaps": 100 * column.isna().mean(),
            }
        )
    return book
