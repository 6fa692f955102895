"""Tables of totals with sensitive cells hidden: the p% rule, and secondary suppression."""

import numpy as np
import pandas as pd

from synthstat.core.errors import DataError, require_between
from synthstat.core.types import Array, Name
from synthstat.evaluation.comparison import Codes
from synthstat.sdc.inputs import Columns
from synthstat.sdc.labels import exact
from synthstat.sdc.tabulation import Tabulation

_NEGLIGIBLE = 1e-7
_COST_IF_HIDDEN = 1e-4


def suppress_totals(
    data: pd.DataFrame,
    by: Columns,
    *,
    value: Name,
    p: float = 10,
    contributor: Name = None,
    margins: bool = False,
    cont_na: Codes = None,
) -> pd.DataFrame:
    """Total `value` in each cell, with a gap wherever the p% rule finds the cell sensitive.

    That is where the second largest contributor could estimate the largest to within `p` percent.

    Parameters
    ----------
    contributor
        A column that says whose each record is, where one contributor has several.
    margins
        Add totals, and hide further cells so that subtraction cannot undo the protection.
    """
    require_between(p, "p", 0.001, 100)
    table = Tabulation(data, by, margins, cont_na)
    values = np.nan_to_num(table.numbers(value, "value"))
    shares = _contributions(table, values, _owners(table, contributor))
    place = shares.groupby("cell").cumcount()
    largest, rest = (
        np.bincount(shares["cell"], shares["size"] * chosen, table.size)
        for chosen in (place == 0, place > 1)
    )
    needed = (p * largest - 100 * rest) / 100
    hidden = _Cover(table, values, shares).hide(needed) if margins else needed > 0
    return table.to_frame([(value, np.where(hidden, np.nan, table.sums(values)))])


def _owners(table: Tabulation, contributor: Name) -> Array:
    if contributor is None:
        return np.arange(len(table.sets.set_of_row))
    owners = exact(table.sets.column(table.sets.names([contributor], "contributor")[0])).codes
    if (owners < 0).any():
        raise DataError(f"The contributors {contributor!r} have gaps. Fill them in.")
    return owners


def _contributions(table: Tabulation, values: Array, owners: Array) -> pd.DataFrame:
    """A row for each `cell` and `owner`, the largest `size` first. A loss counts as a gain does."""
    records = pd.concat(
        pd.DataFrame({"cell": cell, "owner": owners, "size": values})[values != 0]
        for cell in table.memberships()
    )
    sizes = records.groupby(["cell", "owner"])["size"].sum().abs()
    return sizes.sort_values(ascending=False).reset_index()


class _Cover:
    """Finds other tables that agree with all that is shown, by one linear programme for each cell.

    The cells in which such a table differs from the true one are hidden.
    """

    def __init__(self, table: Tabulation, values: Array, shares: pd.DataFrame) -> None:
        from scipy import sparse

        self._room = table.sums(np.abs(values))  # how far a cell can move without changing sign
        self._cells = np.flatnonzero(self._room)  # an empty cell may be known to be empty
        sums = sparse.vstack([_sums_along(table.shape, axis) for axis in range(len(table.shape))])
        sums = sums.tocsc()[:, self._cells].tocsr()
        sums = sums[np.diff(sums.indptr) > 0]
        self._sums = sparse.hstack([sums, -sums]).tocsc()  # of the rises, and of the falls
        self._owners = shares.groupby("cell")["owner"].unique()
        self._sole_owner = np.array([o[0] if len(o) == 1 else -1 for o in self._owners])

    def hide(self, needed: Array) -> Array:
        """So that each sensitive cell could be higher or lower by what is `needed`."""
        hidden, room = needed[self._cells] > 0, self._room[self._cells]
        for place in np.argsort(-needed[self._cells], kind="stable")[: hidden.sum()]:
            cell = self._cells[place]
            # A cell's only contributor knows its value, so it is no cover for other people's.
            is_known = (self._sole_owner >= 0) & ~np.isin(self._sole_owner, self._owners[cell])
            limits = np.where(is_known, 0, np.minimum(room / needed[cell], len(room)))
            costs = np.where(hidden, _COST_IF_HIDDEN, 1 + room / room.max())
            hidden |= self._moves(place, limits, costs) > _NEGLIGIBLE
        return np.isin(np.arange(len(needed)), self._cells[hidden])

    def _moves(self, place: int, limits: Array, costs: Array) -> Array:
        """The cheapest way for all to add up when one cell rises by 1. The reverse adds up too."""
        from scipy.optimize import linprog

        bounds = np.column_stack([np.zeros(2 * len(limits)), np.tile(limits, 2)])
        bounds[place], bounds[place + len(limits)] = 1, 0
        zeros = np.zeros(self._sums.shape[0])
        found = linprog(np.tile(costs, 2), A_eq=self._sums, b_eq=zeros, bounds=bounds)
        if not found.success:
            raise DataError("No pattern of hidden cells was found. Group the levels, or lower `p`.")
        return found.x.reshape(2, -1).sum(axis=0)


def _sums_along(shape: tuple[int, ...], axis: int) -> object:
    """A row for each line of the table along an axis: its cells, less its margin, come to 0."""
    from scipy import sparse

    line = np.append(np.ones(shape[axis] - 1), -1)[None]
    before, after = (sparse.identity(int(np.prod(s))) for s in (shape[:axis], shape[axis + 1 :]))
    return sparse.kron(sparse.kron(before, line, "csr"), after, "csr")
