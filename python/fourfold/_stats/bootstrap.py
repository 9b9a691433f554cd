"""Rubin's Bayesian bootstrap, drawn from the cells.

Each row gets a random weight with an exponential distribution, so a cell of n rows gets one
Gamma(n) draw, whatever n is. No class vanishes from a draw, so a defined metric stays defined.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, Floats, FourArrays, FourCells, Integers
from fourfold._stats.averages import Kind, averaged, of_matrix
from fourfold._stats.formulas import of_arrays
from fourfold._stats.level import tail
from fourfold._stats.metrics import Metric

# The occupied cells of a matrix: the truth's position, the prediction's, and the count.
Pairs: TypeAlias = tuple[Integers, Integers, Array]

# Jeffreys' prior. Without it an empty cell would stay empty in every draw, as if for certain.
UNSEEN_ROWS = 0.5
# The random numbers held at a time.
_BLOCK = 1 << 16


def of_cells(
    cells: FourCells, metric: Metric, level: float, draws: int, seed: int | None
) -> tuple[float, float]:
    shapes = np.array(cells, np.float64) + UNSEEN_ROWS
    values = _drawn(shapes, lambda drawn: of_arrays(metric, _four(drawn)), draws, seed)
    return middle(values, level)


def of_table(
    table: FourArrays,
    pairs: Pairs | None,
    kind: Kind,
    metric: Metric,
    level: float,
    draws: int,
    seed: int | None,
) -> tuple[float, float]:
    """For a macro or weighted average of groups or classes."""
    cells = np.array(table, np.float64)
    unseen = np.broadcast_to(UNSEEN_ROWS * prior_shares(table, kind, metric), cells.shape)
    if pairs is None:
        shapes = (cells + unseen).ravel()

        def tables(drawn: Floats) -> Floats:
            return drawn.reshape(-1, *cells.shape)

    else:
        # A row that one class misses is another's false alarm, so the matrix is what is drawn.
        shapes = np.append(pairs[2], unseen)

        def tables(drawn: Floats) -> Floats:
            matrices, extra = np.hsplit(drawn, [len(pairs[2])])
            return _per_class(matrices, pairs, cells.shape[1]) + extra.reshape(-1, *cells.shape)

    def average(drawn: Floats) -> Floats:
        return np.asarray(averaged(kind, metric, _four(tables(drawn))))

    values = _drawn(shapes, average, draws, seed)
    if np.isfinite(metric.limits).all():
        # Averaging shrinks the spread but not the bias of each small class. The estimate has that
        # bias once, and the draws have it again.
        values -= 2 * (values.mean() - average(shapes[np.newaxis]))
    return middle(values, level)


def prior_shares(cells: FourArrays, kind: Kind, metric: Metric) -> Floats:
    """Shares one prior among the table's rows: one each would pull an average far off."""
    tn, fp, fn, tp = cells
    # Where every row counts alike, the smallest bring the most doubt.
    shares = 1 / (np.minimum(tp + fn, tn + fp) + 1.0) if kind == "macro" else (tp + fn > 0) * 1.0
    shares[np.isnan(of_arrays(metric, cells))] = 0
    return np.asarray(shares / shares.sum())


def of_matrices(
    pairs: Pairs, classes: int, metric: Metric, level: float, draws: int, seed: int | None
) -> tuple[float, float]:
    """For MCC or kappa of a whole matrix."""
    # The prior of two classes, shared among those that occur: right, and mistaken for the next.
    seen = np.unique(pairs[:2])
    truth, predicted = (
        np.append(pairs[0], [seen, seen]),
        np.append(pairs[1], [seen, np.roll(seen, 1)]),
    )
    cells, among = np.unique(truth * classes + predicted, return_inverse=True)
    prior = [2 * UNSEEN_ROWS / len(seen)] * 2 * len(seen)
    shapes = np.bincount(among, np.append(pairs[2], prior)).astype(np.float64)
    drawn_pairs = *np.divmod(cells, classes), shapes

    def value(drawn: Floats) -> Floats:
        return np.asarray(of_matrix(metric, _four(_per_class(drawn, drawn_pairs, classes))))

    return middle(_drawn(shapes, value, draws, seed), level)


def _per_class(matrices: Floats, pairs: Pairs, classes: int) -> Floats:
    """The four cells of each class, for each row of counts at the positions of `pairs`."""
    count, cells = matrices.shape
    positions = np.arange(count).repeat(cells), np.tile(pairs[0], count), np.tile(pairs[1], count)
    table = _core.Table((count, classes, classes), matrices.ravel(), positions)
    return table.per_class().reshape(count, classes, 4).swapaxes(1, 2)


def _four(tables: Array) -> FourArrays:
    tn, fp, fn, tp = tables.swapaxes(0, 1)
    return tn, fp, fn, tp


def _drawn(
    shapes: Floats, value_of: Callable[[Floats], Floats], draws: int, seed: int | None
) -> Floats:
    generator, values = np.random.default_rng(seed), np.empty(draws)
    step = max(_BLOCK // len(shapes), 1)
    for start in range(0, draws, step):
        block = values[start : start + step]
        block[:] = value_of(generator.standard_gamma(shapes, (len(block), len(shapes))))
    return values


def middle(values: Floats, level: float) -> tuple[float, float]:
    # Whole ranks, taken outwards: a draw may be infinite, which would not interpolate.
    outside = int(tail(level) * (len(values) - 1))
    values.sort()
    return float(values[outside]), float(values[-1 - outside])
