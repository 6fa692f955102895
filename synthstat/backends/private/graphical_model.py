"""The graphical model that fits noisy tables best, found by mbi. It never sees the data."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from synthstat.backends.private.network import Network, spread
from synthstat.core.types import Array
from synthstat.privacy.curator import Clique, Measurement, estimated_rows
from synthstat.privacy.libraries import library

_STEPS_AT_ONCE = 50
_BOLDNESS = 32  # mbi's first step is cautious; its line search shortens a step quickly
_SETTLED = 0.02  # a fall in the loss, which is half a chi-squared, that is not worth going on for
_LEAST_COUNT = 0.01
_QUICK = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}


class Estimate:
    """Gathers measurements. After `fit`, `network` and `rows` take account of them all."""

    def __init__(self, sizes: Sequence[int], margins: Sequence[Measurement]) -> None:
        """It starts from the one-way `margins`, with the columns independent."""
        self._sizes = tuple(sizes)
        self.measured: dict[Clique, Measurement] = {(i,): m for i, m in enumerate(margins)}
        self.rows = estimated_rows(margins)
        self._potentials = {
            clique: np.log(_nearest_counts(m.counts, self.rows).clip(min=_LEAST_COUNT))
            for clique, m in self.measured.items()
        }
        self.network = Network(sizes, self._potentials)

    def counts(self, clique: Clique) -> Array:
        return self.rows * self.network.shares(clique)

    def add(self, clique: Clique, new: Measurement) -> None:
        """A table that is measured again gets the mean, weighted by precision."""
        if old := self.measured.get(clique):
            share = old.variance / (old.variance + new.variance)
            new = Measurement(old.counts + share * (new.counts - old.counts), share * new.variance)
        self.measured[clique] = new

    def fit(self, most_steps: int) -> None:
        jax, mbi = library("jax"), library("mbi")
        self.rows = estimated_rows(list(self.measured.values()))
        domain = mbi.Domain(range(len(self._sizes)), self._sizes)
        with jax.enable_x64(True):
            tables = [
                mbi.LinearMeasurement(m.counts.ravel(), clique, stddev=m.variance**0.5)
                for clique, m in sorted(self.measured.items())
            ]
            loss = mbi.marginal_loss.from_linear_measurements(tables, domain)
            loss = replace(loss, lipschitz=loss.lipschitz / _BOLDNESS)
            descend = _descent(self._sizes, tuple(sorted(self.measured)))
            potentials, before = self._widened(loss.cliques), np.inf
            for _ in range(most_steps // _STEPS_AT_ONCE):
                potentials, after = jax.device_get(descend(potentials, loss, self.rows))
                if before - after < _SETTLED:
                    break
                before = after
        self._potentials = potentials
        self.network = Network(self._sizes, potentials)

    def _widened(self, cliques: Sequence[Clique]) -> dict[Clique, Array]:
        """The present model, written with potentials on these larger cliques."""
        wide = {clique: np.zeros([self._sizes[i] for i in clique]) for clique in cliques}
        for clique, table in self._potentials.items():
            home = next(wider for wider in cliques if set(clique) <= set(wider))
            wide[home] += spread(table, clique, home)
        return wide


@lru_cache(maxsize=16)
def _descent(sizes: tuple[int, ...], measured: tuple[Clique, ...]) -> Any:
    """Some steps of mirror descent, compiled as one program for each set of `measured` tables."""
    jax, mbi = library("jax"), library("mbi")
    domain = mbi.Domain(range(len(sizes)), sizes)

    def descend(potentials: dict[Clique, Array], loss: Any, rows: float) -> Any:
        factors = {c: mbi.Factor(domain.project(c), potentials[c]) for c in loss.cliques}
        start = mbi.CliqueVector(domain, loss.cliques, factors)
        model = mbi.estimation.MirrorDescent().estimate(
            domain, loss, known_total=rows, iters=_STEPS_AT_ONCE, warm_start=start
        )
        return {c: model.potentials[c].values for c in loss.cliques}, loss(model.marginals)

    return jax.jit(descend, compiler_options=_quick_compilation())


@cache
def _quick_compilation() -> dict[str, object]:
    """With the compiler's defaults, most of the time goes into optimising short-lived programs."""
    jax, known = library("jax"), dict[str, object]()
    for option, value in _QUICK.items():
        with suppress(jax.errors.JaxRuntimeError):  # the options change between versions of JAX
            jax.jit(lambda x: x + 1, compiler_options={option: value})(0)
            known[option] = value
    return known


def _nearest_counts(noisy: Array, total: float) -> Array:
    """By least squares, the counts from 0 up that have this total."""
    shifts = (np.sort(noisy)[::-1].cumsum() - total) / np.arange(1, len(noisy) + 1)
    return (noisy - shifts.max()).clip(min=0)
