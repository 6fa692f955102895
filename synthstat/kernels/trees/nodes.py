"""How a tree is stored: a row of whole numbers for each node.

A leaf has no LEFT, and the right child follows the left. Three kinds of split share the fields, so
that the two common ones are followed without a branch:

- an ordered one sends right the codes above THRESHOLD, and has all bits of SEEN set;
- one on few levels has a bit for each in SEEN, and in RIGHT if it goes right;
- one on many has no SEEN. The tree's list of levels has them in order from THRESHOLD to RIGHT,
  each as 2 * code + (1 if it goes right).
"""

from synthstat.core.types import Array
from synthstat.kernels.compiler import inner_kernel

START, SIZE, LEFT, COLUMN, THRESHOLD, RIGHT, SEEN = range(7)
N_FIELDS = 8
LAST_BIT = 31
_ALL_BITS = 0xFFFFFFFF


@inner_kernel
def store_split(node: Array, split: Array, ordered: bool, levels: Array, n_levels: int) -> int:
    """`split` has the form of a list of levels. Return how much of `levels` is then used."""
    if ordered:
        first_right = 0
        while not split[first_right] & 1:
            first_right += 1
        node[THRESHOLD] = ((split[first_right - 1] >> 1) + (split[first_right] >> 1)) // 2
        node[SEEN] = _ALL_BITS
    elif split[-1] >> 1 < LAST_BIT:
        node[THRESHOLD] = _ALL_BITS
        for level in split:
            node[SEEN] |= 1 << (level >> 1)
            node[RIGHT] |= (level & 1) << (level >> 1)
    else:
        node[THRESHOLD], node[RIGHT] = n_levels, n_levels + len(split)
        for i in range(len(split)):
            levels[n_levels + i] = split[i]
        return n_levels + len(split)
    return n_levels


def renumber(nodes: Array, first_row: int, first_node: int, first_level: int) -> None:
    """Make a tree's references hold once it is part of a larger one."""
    is_split = nodes[:, LEFT] > 0
    has_list = is_split & (nodes[:, SEEN] == 0)
    nodes[:, START] += first_row
    nodes[is_split, LEFT] += first_node
    nodes[has_list, THRESHOLD] += first_level
    nodes[has_list, RIGHT] += first_level
