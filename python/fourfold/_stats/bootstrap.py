"""Rubin's Bayesian bootstrap, drawn from the cells.

Each row gets a random weight with an exponential distribution, so a cell of n rows gets one
Gamma(n) draw, whatever n is. No class vanishes from a draw, so a defined metric stays defined.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fourfold import _core
from fourfold._stats.averages import Kind, averaged
from fourfold._stats.formulas import of_arrays
from fourfold._stats.level import tail
from fourfold._stats.metrics import Metric
from fourfold._types import Array, Floats, FourArrays, FourCells, Integers

# The occupied cells of a matrix: the truth's position, the prediction's, and the count.
Pairs: TypeAlias = tuple[Integers, Integers, Array]

# Jeffreys' prior. Without it an empty cell would stay empty in every draw, as if for certain.
_UNSEEN_ROWS = 0.5
# The random numbers held at a time.
_BLOCK = 1 << 16


def of_cells(
    cells: FourCells, metric: Metric, level: float, draws: int, seed: int | None
) -> tuple[float, float]:
    shapes = np.array(cells, np.float64) + _UNSEEN_ROWS
    values = _drawn(shapes, lambda drawn: of_arrays(metric, _four(drawn)), draws, seed)
    return _middle(values, level)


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
    unseen = np.broadcast_to(_unseen_rows(table, kind, metric), cells.shape)
    if pairs is None:
        shapes = (cells + unseen).ravel()

        def tables(drawn: Floats) -> Floats:
            return drawn.reshape(-1, *cells.shape)

    else:
        # A row that one class misses is another's false alarm, so the matrix is what is drawn.
        truth, predicted, counts = _in_order(pairs)
        shapes = np.append(counts, unseen)

        def tables(drawn: Floats) -> Floats:
            matrices, extra = np.hsplit(drawn, [len(counts)])
            seen = [_core.per_class(len(table[0]), truth, predicted, each) for each in matrices]
            return np.array(seen) + extra.reshape(-1, *cells.shape)

    def average(drawn: Floats) -> Floats:
        return np.asarray(averaged(kind, metric, _four(tables(drawn))))

    values = _drawn(shapes, average, draws, seed)
    if np.isfinite(metric.limits).all():
        # Averaging shrinks the spread but not the bias of each small class. The estimate has that
        # bias once, and the draws have it again.
        values -= 2 * (values.mean() - average(shapes[np.newaxis]))
    return _middle(values, level)


def _unseen_rows(cells: FourArrays, kind: Kind, metric: Metric) -> Floats:
    """Shares one prior among the table's rows: one each would pull an average far off."""
    tn, fp, fn, tp = cells
    # Where every row counts alike, the smallest bring the most doubt.
    shares = 1 / (np.minimum(tp + fn, tn + fp) + 1.0) if kind == "macro" else (tp + fn > 0) * 1.0
    shares[np.isnan(of_arrays(metric, cells))] = 0
    unseen: Floats = _UNSEEN_ROWS * shares / shares.sum()
    return unseen


def _in_order(pairs: Pairs) -> Pairs:
    """Equal matrices must give equal draws, in whatever order their cells were found."""
    truth, predicted, counts = pairs
    order = np.lexsort((predicted, truth))
    return truth[order], predicted[order], counts[order]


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


def _middle(values: Floats, level: float) -> tuple[float, float]:
    # Whole ranks, taken outwards: a draw may be infinite, which would not interpolate.
    outside = int(tail(level) * (len(values) - 1))
    values.sort()
    return float(values[outside]), float(values[-1 - outside])
