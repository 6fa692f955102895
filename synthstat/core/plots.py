"""What all pictures share. Importing this loads matplotlib, so results import it when they plot."""

import textwrap
from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

COLOURS = {"original": "#0072B2", "synthetic": "#E69F00"}  # from Okabe and Ito's palette
_MOST_ANNOTATED = 14


def figure(
    width: float, height: float, rows: int = 1, columns: int = 1, **options: Any
) -> tuple[Figure, Any]:
    with plt.rc_context({"axes.spines.top": False, "axes.spines.right": False}):
        return plt.subplots(rows, columns, figsize=(width, height), layout="constrained", **options)


def wrapped(names: Iterable[object], width: int = 32) -> list[str]:
    """Long names on at most two lines. A dollar sign would otherwise start mathematics."""
    texts = (", ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in names)
    return [
        textwrap.fill(t, width, max_lines=2, placeholder="…").replace("$", r"\$") for t in texts
    ]


def paired_bars(axes: Any, table: pd.DataFrame, label: str) -> None:
    """Horizontal bars for two columns, the yardstick first, with the first row at the top."""
    rows = np.arange(len(table))
    for shift, (name, column), colour in zip(
        (-0.2, 0.2), table.items(), COLOURS.values(), strict=True
    ):
        axes.barh(rows + shift, column, height=0.4, color=colour, label=name)
    axes.set_yticks(rows, wrapped(table.index))
    axes.set(xlabel=label, ylim=(len(table) - 0.4, -0.6))


def bars(values: pd.Series, label: str, title: str) -> tuple[Figure, Any]:
    picture, axes = figure(7, 1.5 + 0.36 * len(values))
    axes.barh(range(len(values)), values, color=COLOURS["original"])
    axes.set_yticks(range(len(values)), wrapped(values.index, 40))
    axes.set(xlabel=label, title=title, ylim=(len(values) - 0.4, -0.6))
    return picture, axes


def heat_map(pairs: pd.Series, label: str, title: str, colours: str, scale: Normalize) -> Figure:
    """A triangle of the values of pairs of columns."""
    names = list(dict.fromkeys(name for pair in pairs.index for name in pair))
    grid = np.full((len(names), len(names)), np.nan)
    for pair, value in pairs.items():
        first, second = sorted(map(names.index, pair))
        grid[second, first] = value
    grid, side = grid[1:, :-1], min(16, 3.5 + 0.42 * len(names))
    picture, axes = figure(side + 1.5, side)
    image = axes.imshow(grid, cmap=colours, norm=scale)
    axes.set_xticks(
        range(len(grid)), wrapped(names[:-1]), rotation=45, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(len(grid)), wrapped(names[1:]))
    axes.set_title(title)
    for row, column in np.argwhere(np.isfinite(grid)) if len(grid) <= _MOST_ANNOTATED else ():
        value = grid[row, column]
        is_dark = np.dot(image.to_rgba(value)[:3], (0.3, 0.6, 0.1)) < 0.5
        text = f"{value:.0f}" if abs(value) >= 10 else f"{value:.{1 if abs(value) >= 1 else 2}f}"
        axes.text(
            column, row, text, ha="center", va="center", size=8, color="w" if is_dark else "k"
        )
    ticks = LogLocator(subs=(1, 3)) if isinstance(scale, LogNorm) else None
    picture.colorbar(image, label=label, shrink=0.7, format="%g", ticks=ticks).minorticks_off()
    return picture
