"""New records on the lines between real ones and their neighbours (Chawla et al. 2002)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from synthstat.core.data.codecs import Cells
from synthstat.core.data.column import REGULAR
from synthstat.core.errors import require_whole
from synthstat.core.notes import Note, caution
from synthstat.core.types import Array, Rng
from synthstat.methods.base import JointMethod, JointSampler
from synthstat.methods.design_matrix import Design
from synthstat.methods.joint.numeric_block import columns_of
from synthstat.methods.predictors import Predictors
from synthstat.methods.traits import Traits

_DENSE_WIDTH = 100


@dataclass(frozen=True, kw_only=True)
class Smote(JointMethod):
    """Interpolate between a real record and one of its nearest `neighbours`.

    Categories and gaps come from either end, the nearer more often. It protects very little.
    """

    neighbours: int = 5
    traits = Traits(
        may_copy=True,
        predictors="none",
        uses_blas=True,
        invents_values=True,
        takes_weights=True,
        reveals="draws points on lines from the target to records that they know",
    )

    def __post_init__(self) -> None:
        require_whole(self.neighbours, "neighbours")

    def objection(self, block: Predictors) -> str | None:
        return None if len(block) > self.neighbours else f"needs over {self.neighbours} rows"

    def fit(self, x: Predictors, block: Predictors, rng: Rng) -> JointSampler:
        from sklearn.neighbors import NearestNeighbors

        # A bootstrap sample repeats records, which must not be their own neighbours.
        first, record = np.unique(block.rows, return_index=True, return_inverse=True)[1:]
        chances = np.bincount(record, block.weights_or_ones) / len(block)
        block = block.take(first)
        if len(block) == 1:
            return _Lines(block, np.zeros((1, 1), np.int64), chances)
        points = Design.complete(block.table, block.names).matrix(block.table, block.rows)
        search = NearestNeighbors(n_neighbors=min(self.neighbours, len(block) - 1))
        search.fit(points.toarray() if points.shape[1] <= _DENSE_WIDTH else points)
        return _Lines(block, search.kneighbors(return_distance=False), chances)


@dataclass(frozen=True, repr=False)
class _Lines:
    block: Predictors
    neighbours: Array
    chances: Array
    notes: ClassVar[list[Note]] = [
        caution(
            None,
            "copies_records",
            "SMOTE interpolates real records, so each synthetic record lies close to one, and "
            "many equal one. Measure the risk before any release.",
        )
    ]

    def draw(self, x: Predictors, rng: Rng) -> list[Cells]:
        start = rng.choice(len(self.block), len(x), p=self.chances)
        end = self.neighbours[start, rng.integers(self.neighbours.shape[1], size=len(x))]
        along, drawn = rng.random(len(x)), []
        for column in columns_of(self.block):
            real = self.block.cells(column.name)
            cells = real[np.where(rng.random(len(x)) < along, end, start)]
            if not column.kind.has_levels:
                regular, values = column.states(real) == REGULAR, real.values.astype(float)
                moves = regular[start] & regular[end] & real[start].differs_from(real[end])
                between = values[start] + along * (values[end] - values[start])
                cells.values[moves] = column.regular_values(between[moves])
            drawn.append(cells)
        return drawn
