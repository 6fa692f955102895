"""Link the rows that are counted off by a member's number or a time, which then starts again."""

from collections.abc import Sequence

import numpy as np

from synthstat.core.data.grouping import is_named_like_member
from synthstat.core.types import Array
from synthstat.personal.headings import is_named_like_time, mentions
from synthstat.personal.repeats.columns import NEARLY_ALL, Column, fixed_within, goes_in_steps


def counted_off(counter: Column, columns: Sequence[Column]) -> Array | None:
    """Some column must last through each run, and not just a coarser time, such as the year."""
    is_time = is_named_like_time(counter.name) and not mentions(counter.name, "age|born|dob|birth")
    if not (is_time or is_named_like_member(counter.name)):
        return None
    numbers = counter.numbers(slice(None))
    starts = np.append(True, numbers[1:] <= numbers[:-1])
    # In a random order, at least half of the rows would start a run, and at any number.
    start_alike = np.mean(numbers[starts] == numbers.min()) >= NEARLY_ALL
    if starts.mean() > (3 / 4 if start_alike else 1 / 3):
        return None
    link = starts.cumsum()
    others = [column for column in columns if not is_named_like_time(column.name)]
    # In a file that is merely sorted, the same columns would last through many runs.
    own = (not goes_in_steps(c, np.flatnonzero(starts)) for c in fixed_within(link, others) or ())
    return link if any(own) else None
