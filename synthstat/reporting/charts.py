"""The geometry of the pictures. The templates draw them in HTML and SVG, so text stays text."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synthstat.reporting.request import Json

HEAT_LIMITS = (1.5, 3, 10, 30)
_MOST_IN_HEAT_MAP = 24
_MAPPED_RISKS = {"copies": 0.1, "DCAP": 1, "membership": 0.01}  # with the least step worth showing
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 268, 14, 186
_LINE = 13


class HeatRow(NamedTuple):
    name: str
    cells: list[tuple[str, float | None, int]]  # the other column, the ratio, and its shade


def heat_rows(tables: Json) -> list[HeatRow]:
    """A triangle. Of many columns, those that are in the worst tables."""
    names, count = tables["columns"], len(tables["columns"])
    grid = np.zeros((count, count))
    grid[np.tril_indices(count, -1)] = [r or 0 for row in tables["S_pMSE"] for r in row]
    worst = np.maximum(grid, grid.T).max(axis=0)
    shown = sorted(np.argsort(-worst, kind="stable")[:_MOST_IN_HEAT_MAP].tolist())

    def cell(i: int, j: int) -> tuple[str, float | None, int]:
        ratio = tables["S_pMSE"][i][j]
        return names[j], ratio, -1 if ratio is None else int(np.searchsorted(HEAT_LIMITS, ratio))

    return [HeatRow(names[i], [cell(i, j) for j in shown if j < i]) for i in shown]


class Point(NamedTuple):
    letter: str
    x: float
    y: float
    label_y: float


class Map(NamedTuple):
    title: str
    points: list[Point]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    bottom: float


def letter(position: int) -> str:
    return (letter(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)


def risk_utility_maps(candidates: Sequence[Json]) -> list[Map]:
    figures = [{f["name"]: f for f in candidate["figures"]} for candidate in candidates]
    maps = []
    for risk, step in _MAPPED_RISKS.items():
        pairs = {
            letter(i): (f["k_marginal"]["value"], f[risk]["value"]) for i, f in enumerate(figures)
        }
        if known := {name: pair for name, pair in pairs.items() if None not in pair}:
            unit = "%" if any(f[risk]["shown"].endswith("%") for f in figures) else ""
            maps.append(_map(figures[0][risk]["label"], known, unit, step))
    return maps


def _map(title: str, pairs: dict[str, tuple[float, float]], unit: str, step: float) -> Map:
    bottom = max(_BOTTOM, _TOP + _LINE * len(pairs))
    scores, risks = np.array(list(pairs.values())).T
    x_ticks, y_ticks = _ticks(scores, 5), _ticks(risks, step)

    def across(values: Sequence[float]) -> list[float]:
        return np.interp(values, (x_ticks[0], x_ticks[-1]), (_LEFT, _RIGHT)).round(1).tolist()

    def up(values: Sequence[float]) -> list[float]:
        return np.interp(values, (y_ticks[0], y_ticks[-1]), (bottom, _TOP)).round(1).tolist()

    ys = up(risks)
    return Map(
        title,
        list(map(Point, pairs, across(scores), ys, _spread_out(ys, bottom))),
        [(at, f"{tick:g}") for at, tick in zip(across(x_ticks), x_ticks, strict=True)],
        [(at, f"{tick:g}{unit}") for at, tick in zip(up(y_ticks), y_ticks, strict=True)],
        bottom,
    )


class Curves(NamedTuple):
    lines: dict[str, list[tuple[float, float]]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def curves(points: Sequence[Json], x: str, bottom: float, top: float) -> Curves:
    """Lay out a line for the original and one for the synthetic data, from `bottom` or below."""
    known = {
        side: [(point[x], point[side]) for point in points if point[side] is not None]
        for side in ("original", "synthetic")
    }
    xs, ys = np.array([(0, top), (0, bottom), *known["original"], *known["synthetic"]]).T
    x_ticks, y_ticks = _ticks(xs, 1 if xs.max() >= 1 else 1e-9), _ticks(ys, 1e-9)

    def across(value: float) -> float:
        return round(float(np.interp(value, (x_ticks[0], x_ticks[-1]), (_LEFT, _RIGHT))), 1)

    def up(value: float) -> float:
        return round(float(np.interp(value, (y_ticks[0], y_ticks[-1]), (_BOTTOM, _TOP))), 1)

    return Curves(
        {side: [(across(a), up(b)) for a, b in pairs] for side, pairs in known.items()},
        [(across(tick), f"{tick:g}") for tick in x_ticks],
        [(up(tick), f"{tick:g}") for tick in y_ticks],
    )


def _ticks(values: np.ndarray, least_step: float) -> list[float]:
    rough = max(np.ptp(values) / 3, least_step)
    power = 10 ** math.floor(math.log10(rough))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
    first = math.floor(values.min() / step)
    last = max(math.ceil(values.max() / step), first + 1)
    return [round(i * step, 10) for i in range(first, last + 1)]


def _spread_out(ys: list[float], bottom: float) -> list[float]:
    """Heights for labels, as near to these as they can be without touching."""
    order, offsets = np.argsort(ys, kind="stable"), _LINE * np.arange(len(ys))
    lowered = np.maximum.accumulate(np.array(ys)[order] - offsets)
    placed = np.empty(len(ys))
    placed[order] = np.minimum(lowered, bottom - offsets[-1]) + offsets
    return placed.round(1).tolist()
