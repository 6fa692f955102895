"""Choose a class by a series of yes-or-no decisions, avoiding the classes that cannot occur.

Each decision splits a run of classes in two. A set of classes is stored as the bits of some words.
"""

import math

import numpy as np

from synthstat.core.types import Array
from synthstat.kernels.additive.terms import BLOCK, Layout, room_for_block, score_block
from synthstat.kernels.arrays import Matrix, Vector
from synthstat.kernels.compiler import inner_kernel, kernel

# A decision's classes run from LOW up to HIGH, and "yes" means MIDDLE or above. IF_NO and IF_YES
# are the next decisions, or 0 where one class is left. Its terms run from FIRST up to LAST.
LOW, MIDDLE, HIGH, IF_NO, IF_YES, FIRST, LAST = range(7)
CONSTANT, NEVER_BELOW, ALWAYS_ABOVE = range(3)  # a decision's log odds, and its limits
# An empty cell is a structural zero if it would have AMPLE units even at the lowest rate beside
# it, or _BEYOND_DOUBT at the average rate. Less than that is often only the thin end of a trend.
AMPLE, _BEYOND_DOUBT = 10.0, 100.0


@inner_kernel
def cross_tabulate(
    bins: Matrix[np.uint16],
    starts: Vector[np.int64],
    y: Vector[np.int32],
    shares: Vector[np.float64],
    out: Matrix[np.float64],
) -> None:
    """Add each row's share to its class in the bin of each predictor."""
    for j in range(len(bins)):
        counts = out[starts[j] :]
        for i in range(len(y)):
            counts[bins[j, i], y[i]] += shares[i]


@inner_kernel
def rule_out_bins(
    below: Matrix[np.float64], layout: Layout, decisions: Matrix[np.int32], allowed: Matrix[np.bool]
) -> None:
    """Forbid each side of each decision in the runs of bins where ample data never show it.

    `below` counts, for each bin, the units in the classes below each class.
    """
    for d in range(len(decisions)):
        for side in (LOW, MIDDLE):
            _rule_out(below, layout, decisions[d, side], decisions[d, side + 1], allowed)


@inner_kernel
def _rule_out(below: Array, layout: Layout, low: int, high: int, allowed: Array) -> None:
    size = among = 0.0
    for b in range(layout.starts[1]):
        size += below[b, -1]
        among += below[b, high] - below[b, low]
    for j in range(len(layout.is_ordered)):
        first, units, end = layout.starts[j], 0.0, layout.starts[j + 1]
        least_rate = among / size
        for b in range(first, end):
            if below[b, high] > below[b, low]:
                least_rate = min(least_rate, (below[b, high] - below[b, low]) / below[b, -1])
        for b in range(layout.starts[j], end):
            if below[b, high] > below[b, low]:
                first, units = b + 1, 0.0
                continue
            units += below[b, -1]
            is_linked = layout.is_ordered[j] and layout.spacing[b] > 0 and b + 1 < end
            if is_linked and below[b + 1, high] == below[b + 1, low]:
                continue
            if units * least_rate >= AMPLE or units * among >= _BEYOND_DOUBT * size:
                allowed[first : b + 1, low:high] = False
            first, units = b + 1, 0.0


@inner_kernel
def rule_out_classes(
    counts: Matrix[np.float64], shares: Vector[np.float64], allowed: Matrix[np.bool]
) -> None:
    """Forbid in each bin the runs of ordered classes that ample data never show there."""
    for b in range(len(counts)):
        units, first, share = 0.0, 0, 0.0
        for count in counts[b]:
            units += count
        for k in range(len(shares) + 1):
            if k < len(shares) and not counts[b, k]:
                share += shares[k]
                continue
            if units * share >= _BEYOND_DOUBT:
                allowed[b, first:k] = False
            first, share = k + 1, 0.0


@inner_kernel
def _possible(allowed: Array, limiting: Array, bins: Array, row: int, out: Array) -> None:
    """The classes that all of a row's bins allow. A bin that would leave none is passed over."""
    for word in range(len(out)):
        out[word] = -1
    for place in range(len(limiting)):
        b, left = limiting[place, 1] + bins[limiting[place, 0], row], 0
        for word in range(len(out)):
            left |= out[word] & allowed[b, word]
        if left:
            for word in range(len(out)):
                out[word] &= allowed[b, word]


@inner_kernel
def _has_any(words: Array, low: int, high: int) -> bool:
    while low < high:
        span = min(high - low, 64 - (low & 63))
        if words[low >> 6] >> (low & 63) << (64 - span):
            return True
        low += span
    return False


@kernel
def open_decisions(
    decisions: Matrix[np.int32],
    allowed: Matrix[np.int64],
    limiting: Matrix[np.int64],
    bins: Matrix[np.uint16],
    y: Vector[np.int32],
) -> Array:
    """Give a bit for each depth at which a row, on the way to its class, could go either way."""
    out, words = np.zeros(len(y), np.int64), np.empty(allowed.shape[1], np.int64)
    for row in range(len(y)):
        _possible(allowed, limiting, bins, row, words)
        d = depth = 0
        while d or not depth:
            low, middle, high = decisions[d, LOW], decisions[d, MIDDLE], decisions[d, HIGH]
            is_open = _has_any(words, low, middle) and _has_any(words, middle, high)
            out[row] |= np.int64(is_open) << depth
            d, depth = decisions[d, IF_NO + (y[row] >= middle)], depth + 1
    return out


@kernel
def choose(
    decisions: Matrix[np.int32],
    log_odds: Matrix[np.float64],
    terms: Matrix[np.int32],
    tables: Vector[np.float32],
    allowed: Matrix[np.int64],
    limiting: Matrix[np.int64],
    bins: Matrix[np.uint16],
    uniforms: Vector[np.float64],
    out: Vector[np.int64],
) -> None:
    """Fill `out` with the class at which each row's distribution reaches its uniform number.

    The rows of a block go through the decisions together. `uniforms` is used up.
    """
    members, scores = room_for_block()
    words = np.empty((BLOCK, allowed.shape[1]), np.int64)
    waiting, behind = np.empty(len(decisions), np.int64), np.empty(BLOCK, np.int64)
    for start in range(0, len(out), BLOCK):
        for d in range(len(decisions)):  # each has a linked list of the rows that reach it
            waiting[d] = -1
        for i in range(min(BLOCK, len(out) - start) - 1, -1, -1):
            _possible(allowed, limiting, bins, start + i, words[i])
            behind[i] = waiting[0]
            waiting[0] = i
        for d in range(len(decisions)):
            size = _list_rows(waiting[d], behind, members[0])
            if not size:
                continue
            own = terms[decisions[d, FIRST] : decisions[d, LAST]]
            score_block(own, tables, bins, start, size, members, scores)
            low, middle, high = decisions[d, LOW], decisions[d, MIDDLE], decisions[d, HIGH]
            for place in range(size):
                row = np.int64(members[0, place])
                is_yes = _has_any(words[row], middle, high)
                if is_yes and _has_any(words[row], low, middle):
                    no, uniform = _chance_of_no(log_odds[d], scores[row]), uniforms[start + row]
                    is_yes = uniform >= no
                    # What is left of the number is again uniform, and serves the next decision.
                    uniform = (uniform - no) / (1 - no) if is_yes else uniform / no
                    uniforms[start + row] = min(uniform, 1 - 1e-16)
                following = decisions[d, IF_NO + is_yes]
                if following:
                    behind[row] = waiting[following]
                    waiting[following] = row
                else:
                    out[start + row] = middle if is_yes else low


@inner_kernel
def _list_rows(row: int, behind: Array, out: Array) -> int:
    size = 0
    while row >= 0:
        out[size] = row
        size, row = size + 1, behind[row]
    return size


@inner_kernel
def _chance_of_no(log_odds: Array, score: float) -> float:
    score += log_odds[CONSTANT]
    if score < log_odds[NEVER_BELOW]:
        return 1.0
    return 0.0 if score > log_odds[ALWAYS_ABOVE] else 1 / (1 + math.exp(score))
