"""The Bayesian bootstrap of independent units: whole clusters, or the joint cells of two models.

A draw gives each unit one random weight, which both models share.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, Floats, Integers
from fourfold._stats import bootstrap
from fourfold._stats.averages import Kind, averaged, of_matrix
from fourfold._stats.clusters import Census
from fourfold._stats.formulas import of_arrays, of_numbers
from fourfold._stats.level import holding
from fourfold._stats.metrics import METRICS

_TN, _FP, _FN, _TP = range(4)
# More clusters are merged at random into this many, which adds about the noise of 10,000 draws.
_MOST_CLUSTERS = 4096
# The random numbers held at a time, unless that makes fewer draws than fill a few vectors.
_BLOCK, _FEWEST_DRAWS = 1 << 16, 16


class Model:
    """One model's metric, from the rows that each unit has of each truth and prediction."""

    def __init__(
        self, name: str, units: Array, cells: tuple[Array, Array, Integers], *, of_classes: bool
    ) -> None:
        kind, _, last = name.rpartition(".")
        self._kind, self.metric, self._of_classes = cast(Kind, kind), METRICS[last], of_classes
        # A cluster without counted rows is no unit.
        units = np.unique(units, return_inverse=True)[1]
        self._units, self._cells = units, cells
        truth, predicted, rows = cells
        self._entries, classes = (2 * truth + predicted, units, rows), 1
        if of_classes:
            occurring, codes = np.unique([truth, predicted], return_inverse=True)
            (truth, predicted), classes = codes.reshape(2, -1), len(occurring)
            wrong = truth != predicted
            places = np.where(wrong, _FN, _TP) * classes + truth, _FP * classes + predicted[wrong]
            self._entries = (
                np.append(*places),
                np.append(units, units[wrong]),
                np.append(rows, rows[wrong]),
            )
        self.size = 4 * classes
        #: As in `bootstrap.of_table`.
        self.is_biased = kind in ("macro", "weighted") and math.isfinite(self.metric.limits[1])
        self._totals = np.zeros(self.size, np.int64)
        np.add.at(self._totals, self._entries[0], self._entries[2])
        if of_classes:
            self.value = float(self._evaluate(self._totals))
        else:
            tn, fp, fn, tp = self._totals.tolist()
            self.value = float(of_numbers(self.metric, (tn, fp, fn, tp)))

    def _per_class(self, sums: Array) -> Any:
        cells = sums.reshape(4, self.size // 4, *sums.shape[1:]).swapaxes(1, -1).copy()
        rows = (cells[_FN] + cells[_TP]).sum(axis=-1, keepdims=True)
        cells[_TN] = np.maximum(rows - cells[_FP:].sum(axis=0), 0)
        return cells

    def _evaluate(self, sums: Any) -> Any:
        if not self._of_classes:
            return of_arrays(self.metric, sums)
        if self._kind:
            return averaged(self._kind, self.metric, self._per_class(sums))
        return of_matrix(self.metric, self._per_class(sums))

    def sizes(self) -> list[Array]:
        """Each unit's part in each sum of rows that the metric divides by."""
        truth, predicted, rows = self._cells
        parts: list[Any] = [1]
        if self.metric.multiplies and not self._of_classes:
            parts = [truth, 1 - truth]
        elif self.metric.kind == "ratio" and not self._of_classes:
            parts = [self.metric.formula(*np.eye(4))[1][2 * truth + predicted]]
        return [np.bincount(self._units, rows * part) for part in parts]

    def unseen_sizes(self) -> Floats:
        """For each of the four cells, the rows that one more cluster would likely bring to it.

        Those of the clusters that have any there, and of one more that has all its rows there.
        """
        places, units, rows = self._entries
        whole = [each.sum() / max(np.count_nonzero(each), 1) for each in self.sizes()]
        cells = (np.bincount(units, rows * (places * 4 // self.size == at)) for at in range(4))
        return np.array(
            [
                (each.sum() + max(whole[at // 2 % len(whole)], 1)) / (np.count_nonzero(each) + 1)
                for at, each in enumerate(cells)
            ]
        )

    def sampler(
        self, merged: Integers, first: int, of_clusters: bool
    ) -> Callable[[Floats], Floats]:
        """The metric for each column of weights. Four rows from `first` on weigh its prior."""
        shares = np.ones(1)
        if self._of_classes:
            is_mean = self._kind in ("macro", "weighted")
            average = (self._kind, self.metric) if is_mean else ("macro", METRICS["recall"])
            shares = bootstrap.prior_shares(self._per_class(self._totals), *average)
        places, units, rows = self._entries
        pairs, among = np.unique(places * first + merged[units], return_inverse=True)
        seen = *np.divmod(pairs, first), np.bincount(among, rows)
        unseen = np.outer(self.unseen_sizes() if of_clusters else np.ones(4), shares).ravel()
        unseen *= bootstrap.UNSEEN_ROWS
        prior = np.arange(self.size), first + np.arange(4).repeat(len(shares)), unseen
        entries: Any = tuple(map(np.append, seen, prior))
        return lambda weights: self._evaluate(_core.weighted_cells(self.size, entries, weights))


class Drawn(NamedTuple):
    """A metric or a difference of two, and its sorted draws."""

    value: float
    draws: Floats
    limits: tuple[float, float]

    def interval(self, level: float) -> tuple[float, float]:
        return holding(self.value, bootstrap.middle(self.draws.copy(), level), self.limits)

    def p_value(self) -> float:
        """Twice the share of draws that reach 0, with one more so that it is never 0."""
        reaching = np.count_nonzero(self.draws * np.sign(self.value) <= 0)
        return min(2 * (int(reaching) + 1) / (len(self.draws) + 1), 1.0)


def resampled(
    models: Sequence[Model],
    units: Integers | Census,
    limits: tuple[float, float],
    draws: int,
    seed: int | None,
) -> Drawn | None:
    """The first model's metric, minus the second's if there is one. None if that is undefined.

    The units are joint cells of this many rows each, or else clusters.
    """
    value = models[0].value - sum(model.value for model in models[1:])
    if not math.isfinite(value):
        return None
    generator, clusters = np.random.default_rng(seed), None
    if isinstance(units, Census):
        sizes = [each for model in models for each in model.sizes()]
        clusters, merged = units.effective(sizes), np.arange(len(sizes[0]))
        if len(merged) > _MOST_CLUSTERS:
            merged = generator.permutation(merged) % _MOST_CLUSTERS
        units = np.ones(min(len(merged), _MOST_CLUSTERS), np.int64)
    else:
        merged = np.arange(len(units))
    # Each model's prior has weights of its own, so that the two may differ where they never did.
    shapes = np.append(units, [bootstrap.UNSEEN_ROWS] * 4 * len(models))[:, np.newaxis]
    samplers = [
        model.sampler(merged, len(units) + 4 * at, clusters is not None)
        for at, model in enumerate(models)
    ]

    def of(gammas: Floats) -> Floats:
        weights = gammas / shapes
        if models[0].metric.kind == "count":
            weights *= units.sum() / gammas[: len(units)].sum(axis=0)
        first, *second = (sampler(weights) for sampler in samplers)
        return np.asarray(first - sum(second))

    values = np.empty(draws)
    step = max(_BLOCK // max(len(shapes), *(model.size for model in models)), _FEWEST_DRAWS)
    for start in range(0, draws, step):
        block = values[start : start + step]
        block[:] = of(generator.standard_gamma(shapes, (len(shapes), len(block))))
    if models[0].is_biased:
        values -= 2 * (values.mean() - of(shapes))
    if clusters is not None:
        # The spread is itself estimated. This turns normal draws into Student's t.
        middle, squares = np.median(values), generator.chisquare(max(clusters - 1, 1e-3), draws)
        values = middle + (values - middle) * np.sqrt((clusters + 1) / np.maximum(squares, 1e-200))
    return Drawn(value, np.sort(values), limits)
