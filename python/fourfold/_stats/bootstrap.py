"""Rubin's Bayesian bootstrap: the one resampler, of cells, rows and clusters.

A draw gives each independent unit a random weight with an exponential distribution. A cell of n
like rows therefore gets one Gamma(n) weight, whatever n is. No class vanishes from a draw.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

# NumPy loads this on first use, and Ctrl-C during that would leave it half loaded.
import numpy.random

from fourfold import _core
from fourfold._base.arrays import median
from fourfold._base.types import Array, Floats
from fourfold._stats import ordinal
from fourfold._stats.averages import averaged, of_matrix
from fourfold._stats.formulas import of_arrays
from fourfold._stats.level import Ends, effective_clusters, holding, possible, tail
from fourfold._stats.metrics import MEASURES, Measure, Numbers, denominators

_TN, _FP, _FN, _TP = range(4)
# This is Jeffreys' prior. Without it an empty cell would stay empty in every draw, as if certain.
UNSEEN = 0.5
# More single units are merged at random into this many, which adds the noise of 10,000 draws.
_MOST_UNITS = 4096
# About this many random numbers are held at a time.
_BLOCK = 1 << 17


class Sample(NamedTuple):
    """One model's counts, as the rows that a unit has in one of the four cells of a label.

    Each array has an entry for each such count. A label may be a class, a column or a group.
    """

    unit: Array
    label: Array
    cell: Array
    rows: Array
    #: The entry's unit stands for this many independent rows. It is None for clusters.
    copies: Array | None
    #: The labels are this many classes of one matrix, so their true negatives need no entries.
    classes: int = 0
    #: The first entries are a matrix's cells, and these are the positions of their two classes.
    positions: Sequence[Array] = ()


def _renumbered(codes: Array) -> tuple[Array, Array]:
    """Gives the distinct codes, and each code's place among them. Dense codes need no sort."""
    if codes.max(initial=0) > 2 * len(codes):
        return np.unique(codes, return_inverse=True)
    occurs = np.bincount(codes) > 0
    return np.flatnonzero(occurs), (occurs.cumsum() - 1)[codes]


def of_classes(
    occupied: Sequence[Array], clusters: Array | None, classes: int, left_out: Sequence[int] = ()
) -> Sample:
    """Takes the truth, the prediction and the count of each occupied cell of a matrix.

    A mistake is also another class's false alarm, unless that class is `left_out` of the average.
    """
    (truth, predicted, rows), wrong = occupied, occupied[0] != occupied[1]
    units = np.arange(len(rows)) if clusters is None else clusters
    own = units, truth, np.where(wrong, _FN, _TP), rows
    alarms = wrong & ~np.isin(predicted, left_out)
    others = units[alarms], predicted[alarms], np.full(np.count_nonzero(alarms), _FP), rows[alarms]
    unit, label, cell, rows = map(np.append, own, others)
    label, copies = _renumbered(label)[1], rows if clusters is None else None
    return Sample(unit, label, cell, rows, copies, classes - len(left_out), (truth, predicted))


class Draws(NamedTuple):
    """A metric or a difference of two, with its sorted draws and its possible values."""

    value: float
    draws: Floats
    limits: Ends

    def interval(self, level: float) -> Ends:
        # The ranks are whole and taken outwards, because an infinite draw would not interpolate.
        outside = int(tail(level) * (len(self.draws) - 1))
        return holding(self.value, (self.draws[outside], self.draws[-1 - outside]), self.limits)

    def p_value(self) -> float:
        """Doubles the share of draws that reach 0, with one more so that it is never 0."""
        reaching = np.count_nonzero(self.draws * np.sign(self.value) <= 0)
        return min(2 * (int(reaching) + 1) / (len(self.draws) + 1), 1.0)


def drawn(
    statistic: Callable[[Floats], Floats],
    shapes: Floats,
    draws: int,
    generator: np.random.Generator,
    cells: int = 0,
) -> Floats:
    """Draws a statistic of Gamma weights, which have a row for each shape and a column a draw."""
    values, step = np.empty(draws), max(_BLOCK // max(len(shapes), cells), 1)
    for start in range(0, draws, step):
        block = values[start : start + step]
        size = len(shapes), len(block)
        block[:] = statistic(generator.standard_gamma(shapes[:, np.newaxis], size))
    return values


class _Statistic:
    """One model's metric, as a function of the weights of its units."""

    def __init__(self, measure: Measure, sample: Sample, copies: Array, *, is_paired: bool) -> None:
        if sample.classes and measure.name == "balanced_accuracy":
            measure = MEASURES["macro.recall"]
        self.average, self.metric = measure.average, measure.metric
        self.is_mean = self.average in ("macro", "weighted")
        self.sample, self.copies = sample, copies
        self.labels = sample.classes or int(sample.label.max()) + 1
        self.places = sample.cell.astype(np.int64) * self.labels + sample.label
        sums = np.bincount(self.places, sample.rows, 4 * self.labels)
        self.cells = cells = self._four_cells(sums)
        self.values, self.kept = of_arrays(self.metric, cells), cells[_FN] + cells[_TP] > 0
        # Two models are averaged over the true classes, or a false alarm could change the set.
        if self.average == "macro" and not is_paired:
            self.kept |= ~np.isnan(self.values)
        self.marks = np.array(denominators(self.metric), bool)
        if self.is_mean:
            self.value = float(averaged(self.average or "macro", self.metric, cells[:, self.kept]))
            self.support = np.min([self._support(marks) for marks in self.marks], axis=0)[self.kept]
            self.cells, self.values = cells[:, self.kept], self.values[self.kept]
        else:
            self.value = float(self._evaluate(cells))
        #: These are each unit's rows in each denominator. Every row is a true row of one class.
        self.sizes = [
            np.bincount(sample.unit, sample.rows * marks[sample.cell], len(copies))
            for marks in ([np.arange(4) >= _FN] if sample.classes else self.marks)
        ]

    def _four_cells(self, sums: Array) -> Array:
        """Gives the shape (4, labels), or (4, draws, labels) where the sums have draws."""
        cells = sums.reshape(4, self.labels, *sums.shape[1:]).swapaxes(1, -1).copy()
        if self.sample.classes:
            rows = (cells[_FN] + cells[_TP]).sum(axis=-1, keepdims=True)
            cells[_TN] = np.maximum(rows - cells[_FP:].sum(axis=0), 0)
        return cells

    def _support(self, marks: Array) -> Floats:
        """Says how many independent rows each label has in these cells, by Kish's formula."""
        unit, label, cell, rows, _, classes, _ = self.sample
        if classes and marks[_TN]:
            return np.asarray(np.clip(marks @ self.cells, 1, self.copies.sum()))
        pairs, among = _renumbered(unit.astype(np.int64) * self.labels + label)
        (unit, label), rows = np.divmod(pairs, self.labels), np.bincount(among, rows * marks[cell])
        squares = np.bincount(label, rows * rows / self.copies[unit], self.labels)
        return np.maximum(np.bincount(label, rows, self.labels) ** 2 / np.maximum(squares, 1), 1)

    def _evaluate(self, cells: Array) -> Numbers:
        if self.average == "micro":
            return averaged("micro", self.metric, cells)
        if self.sample.classes and not self.is_mean:
            return of_matrix(self.metric, cells)
        if not self.is_mean:
            return of_arrays(self.metric, cells)[..., 0]
        cells, seen, rows = cells[..., self.kept], self.values, self.support
        # The draws of n rows have only (n - 1) / (n + 1) of their variance, so they are stretched.
        stretch = np.sqrt(1 + 2 / np.maximum(rows - 1, 1))
        values = seen + stretch * (of_arrays(self.metric, cells) - seen)
        weights = cells[_FN] + cells[_TP] if self.average == "weighted" else np.ones_like(values)
        if self.average == "macro" and (is_single := rows < 1.5).any():
            # One row shows no spread of its own, so such labels are drawn against one another.
            now, before = (each[self.marks[0]].sum(axis=0) for each in (cells, self.cells))
            weights = np.where(is_single, now / np.maximum(before, 1), 1)
        return (weights * values).sum(axis=-1) / weights.sum(axis=-1)

    def biases(self) -> Floats:
        """Bounds the bias that each label in a mean brings to it. Averaging does not shrink it.

        Its sign and size depend on whether the classes' sizes were fixed, so it cannot be removed.
        """
        cells, values = self.cells, self.values
        weights = cells[_FN] + cells[_TP] if self.average == "weighted" else np.ones(len(values))
        low, high = self.metric.limits
        if np.array_equal(self.marks[:, ::2], self.marks[:, 1::2]):
            # A metric that divides by the true rows alone, as recall does, has no bias.
            return np.zeros(len(values))
        if math.isinf(high):
            bias = 2 * values / np.minimum(cells.min(axis=0).clip(1), self.support)
        else:
            likely = (values * self.support + self.value) / (self.support + 1)
            bias = (likely - low) * (high - likely) / (high - low) / self.support
        return np.asarray(bias * weights / weights.sum())

    def _prior(self) -> Floats:
        """Gives the rows that half an unseen unit brings to each cell of each label."""
        classes = self.sample.classes
        whole = min(each.sum() / max(self.copies @ (each > 0), 1) for each in self.sizes)
        # The labels share one prior, since one each would pull an average far off.
        shares = self.kept * 1.0 if self.is_mean or classes else np.ones(self.labels)
        if self.average == "macro":
            shares[self.kept] /= self.support + 1
        # The MCC or kappa of a matrix sees each row from two classes.
        sides = 2 if classes and not self.average and self.metric.multiplies else 1
        return np.tile(max(whole, 1) * sides * UNSEEN * shares / shares.sum(), 4)

    def of_weights(self, merged: Array, first: int) -> Callable[[Floats], Numbers]:
        """Gives the metric as a function of weights, which have a column for each draw.

        They have a row for each merged unit, and four rows from `first` on for the prior.
        """
        places = np.arange(4 * self.labels)
        seen = self.places, merged[self.sample.unit], self.sample.rows
        sums = _summing(seen, (places, first + places // self.labels, self._prior()))
        return lambda weights: self._evaluate(self._four_cells(sums(weights)))


class _OrdinalStatistic(_Statistic):
    """A weighted kappa, which needs the cost of the mistakes and each class's two margins."""

    def __init__(self, measure: Measure, sample: Sample, copies: Array, **_: bool) -> None:
        self.metric, self.copies, self.is_mean = measure.metric, copies, False
        (truth, predicted), cells = sample.positions, len(sample.positions[0])
        self.unit, self.rows = sample.unit[:cells], sample.rows[:cells]
        self.positions, sides = np.unique([truth, predicted], return_inverse=True)
        self.labels, self.costs = len(self.positions), ordinal.costs(self.metric, truth, predicted)
        # The sums are the true rows of each class, its predicted rows, and last the cost.
        places = sides.reshape(2, -1) + np.array([[0], [self.labels]])
        self.places = np.append(places, np.full(cells, 2 * self.labels))
        self.sizes = [np.bincount(self.unit, self.rows, len(copies))]
        self.amounts = np.concatenate([self.rows, self.rows, self.rows * self.costs])
        self.value = float(self._evaluate(np.bincount(self.places, self.amounts)))

    def _evaluate(self, cells: Array) -> Numbers:
        shares = (cells / cells[: self.labels].sum(axis=0)).T
        truth, predicted, cost = np.split(shares, [self.labels, -1], axis=-1)
        chance = ordinal.cost_by_chance(self.metric, self.positions, truth, predicted)
        with np.errstate(invalid="ignore"):
            return 1 - cost[..., 0] / chance

    def of_weights(self, merged: Array, first: int) -> Callable[[Floats], Numbers]:
        """The prior has four half rows: two are right, one a near miss, and one a random miss."""
        labels, even = self.labels, np.full(self.labels, 1 / self.labels)
        far = ordinal.cost_by_chance(self.metric, self.positions, even, even) / (1 - even[0])
        unseen = np.column_stack([np.tile(even, (4, 2)), [0, 0, 1, far]])
        unseen *= UNSEEN * max(self.rows.sum() / self.copies.sum(), 1)
        halves, places = np.divmod(np.arange(unseen.size), 2 * labels + 1)
        seen = self.places, np.tile(merged[self.unit], 3), self.amounts
        sums = _summing(seen, (places, first + halves, unseen.ravel()))
        return lambda weights: self._evaluate(sums(weights))


def _summing(seen: Sequence[Array], prior: Sequence[Array]) -> Callable[[Floats], Floats]:
    """Gives a function from the units' weights to the weighted sum in each place.

    The rows that were `seen`, and the `prior`, are each three arrays: places, units and amounts.
    """
    sums, width = int(prior[0].max()) + 1, int(prior[1].max()) + 1
    keys = np.append(*(each[0].astype(np.int64) * width + each[1] for each in (seen, prior)))
    pairs, among = _renumbered(keys)
    places, units = np.divmod(pairs, width)
    entries = places, units, np.bincount(among, np.append(seen[2], prior[2])).astype(np.float64)
    return lambda weights: _core.weighted_cells(sums, entries, weights)


def resampled(
    measure: Measure, samples: Sequence[Sample], draws: int, seed: int | None
) -> tuple[list[float], Draws | None]:
    """Gives each model's metric, and the draws of the first minus the second if there is one.

    The models share their units, and each unit's weight. An undefined value has no draws.
    """
    if not len(samples[0].rows):
        return [math.nan] * len(samples), None
    given, is_paired = samples[0].copies, len(samples) > 1
    # A cluster without counted rows is no unit.
    samples = [each._replace(unit=_renumbered(each.unit)[1]) for each in samples]
    copies = np.ones(samples[0].unit.max() + 1)
    np.maximum.at(copies, samples[0].unit, 1.0 if given is None else given)
    kind = _OrdinalStatistic if measure.metric.power and samples[0].classes else _Statistic
    models = [kind(measure, each, copies, is_paired=is_paired) for each in samples]
    values = [model.value for model in models]
    if not math.isfinite(value := values[0] - sum(values[1:])):
        return values, None
    sizes = (each for model in models for each in model.sizes)
    units = effective_clusters(sizes) if given is None else copies.sum()
    generator, merged = np.random.default_rng(seed), np.arange(len(copies))
    if len(copies) > _MOST_UNITS and copies.max() == 1:
        merged, copies = generator.permutation(merged) % _MOST_UNITS, copies[:_MOST_UNITS]
    # Each model's prior has weights of its own, so that the two may differ where they never did.
    shapes = np.append(copies, [UNSEEN] * 4 * len(models))
    first, *second = (
        model.of_weights(merged, len(copies) + 4 * at) for at, model in enumerate(models)
    )
    is_count, limits = measure.metric.kind == "count", measure.metric.limits

    def statistic(gammas: Floats) -> Floats:
        weights = gammas / shapes[:, np.newaxis]
        if is_count:
            weights *= copies.sum() / gammas[: len(copies)].sum(axis=0)
        return np.asarray(first(weights) - sum(each(weights) for each in second))

    found = drawn(statistic, shapes, draws, generator, 4 * max(model.labels for model in models))
    if models[0].is_mean and math.isfinite(limits[1]):
        # The draws repeat the bias that the estimate already has.
        found -= found.mean() - statistic(shapes[:, np.newaxis])
    # The spread is itself estimated from the units. This turns normal draws into Student's t.
    middle, squares = median(found), generator.chisquare(max(units - 1, 1e-3), draws)
    found = middle + (found - middle) * np.sqrt((units + 1) / np.maximum(squares, 1e-200))
    if models[0].is_mean:
        biases = [model.biases() for model in models]
        found += np.abs(biases[0] - sum(biases[1:])).sum() * np.resize([1, -1], draws)
    limits = (0.0, float(samples[0].rows.sum())) if is_count else limits
    return values, Draws(value, np.sort(found), possible(limits, len(models)))
