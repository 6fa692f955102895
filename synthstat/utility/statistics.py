"""Distances between an original and a synthetic table of counts, as synthpop defines them."""

import numpy as np

from synthstat.core.types import Array

MEASURES = ("pMSE", "VW", "FT", "G", "JSD", "MabsDD", "WMabsDD", "dBhatt", "SPECKS", "PO50", "U")
RATIOS = ("S_pMSE", "S_VW", "S_FT", "S_G", "S_JSD", "S_WMabsDD")
STATISTICS = (*MEASURES, *RATIOS, "df", "dfG")


def table_statistics(original: Array, synthetic: Array) -> list[float]:
    """In the order of `STATISTICS`. A ratio to the null is NaN where its table has one cell."""
    filled = (original + synthetic) > 0
    o, s = original[filled], synthetic[filled]
    n, k = o.sum(), s.sum()
    p, q, c = o / n, s / k, k / (n + k)
    excess = np.abs(s - k * p) / np.sqrt(c * (o + s))
    vw, wmabsdd = excess @ excess, np.sqrt(np.pi / 2) * excess.sum()
    hellinger = ((np.sqrt(q) - np.sqrt(p)) ** 2).sum()
    both = (o > 0) & (s > 0)
    g = (
        2 * s[both] @ np.log(s[both] / o[both] * (o[both].sum() / s[both].sum()))
        if both.any()
        else np.nan
    )
    middle = (p + q) / 2
    jsd = sum(x[x > 0] @ np.log2(x[x > 0] / middle[x > 0]) for x in (p, q)) / 2
    specks, u = rank_statistics(s / (o + s), o, s)
    po50 = 100 * np.where(s * n > o * k, s, o).sum() / (n + k) - 50
    df, dfg = len(o) - 1, max(int(both.sum()) - 1, 0)
    ft, pmse = 4 * k * hellinger, vw * c * (1 - c) ** 2 / (n + k)
    # synthpop divides by 2 (n + k), which is right only for k = n.
    jsd_null = df * np.log(2) / (4 * k)
    nulls = ((vw, df), (vw, df), (ft, df), (g, dfg), (jsd, jsd_null), (wmabsdd, df))
    ratios = [value / null if null else np.nan for value, null in nulls]
    mabsdd, dbhatt = np.abs(p - q).sum(), np.sqrt(hellinger / 2)
    return [pmse, vw, ft, g, jsd, mabsdd, wmabsdd, dbhatt, specks, po50, u, *ratios, df, dfg]


def rank_statistics(scores: Array, original: Array, synthetic: Array) -> tuple[float, float]:
    """The Kolmogorov-Smirnov distance and Mann-Whitney U, from each file's count at each score."""
    rank = np.unique(scores, return_inverse=True)[1]
    o, s = np.bincount(rank, original), np.bincount(rank, synthetic)
    below = o.cumsum()
    return np.abs(below / below[-1] - s.cumsum() / s.sum()).max(), s @ (below - o / 2)
