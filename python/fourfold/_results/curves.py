"""The body of a sweep: each group's cells at each of its thresholds, laid end to end."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, DType, Floats, Integers
from fourfold._results.body import Body
from fourfold._stats.formulas import of_arrays
from fourfold._stats.metrics import METRICS, Metric

# Small enough for a formula's temporary arrays to stay in cache.
_BLOCK = 1 << 14
TN, FP, FN, TP = range(4)
Where: TypeAlias = slice | Integers


class Curves(Body):
    """Within a group thresholds descend, so TP and FP only grow."""

    __slots__ = ("_summaries", "dtype", "grid", "totals")

    def __init__(self, totals: Array, dtype: DType, grid: Floats | None) -> None:
        #: A row of the negatives and the positives for each group.
        self.totals = totals
        #: That of the scores, to which a threshold is rounded; float64 on a grid.
        self.dtype, self.grid = dtype, grid
        self._summaries: dict[str, Any] = {}

    @property
    def starts(self) -> Integers:
        """Where each group's curve starts, and last their end."""
        raise NotImplementedError

    @property
    def thresholds(self) -> Array:
        """Those of each group, or the one grid."""
        raise NotImplementedError

    def cell(self, cell: int, where: Where = slice(None)) -> Array:
        """One cell at every threshold, or at those that `where` indexes."""
        raise NotImplementedError

    def reaching(self, threshold: float) -> Integers:
        """For each group, how many of its thresholds flag no more than this one does."""
        raise NotImplementedError

    def bounds(self, summary: str) -> tuple[Floats, Floats]:
        """The range in which each group's exact summary lies."""
        raise NotImplementedError

    def near_best(self, metric: Metric) -> Curves:
        """A part of the one curve that has every threshold at which the metric may be best."""
        return self

    @property
    def weighted(self) -> bool:
        return self.totals.dtype.kind == "f"

    def blocks(self) -> Iterator[tuple[slice, Any]]:
        for start in range(0, self.starts[-1], _BLOCK):
            where = slice(start, start + _BLOCK)
            yield where, tuple(self.cell(cell, where) for cell in range(4))

    def evaluate(self, metric: Metric, out: Floats | None = None) -> Floats:
        values = np.empty(self.starts[-1]) if out is None else out
        for where, cells in self.blocks():
            values[where] = of_arrays(metric, cells)
        return values

    def at(self, reached: Integers) -> Array:
        """A row of four cells for each group, at the last of this many of its thresholds."""
        cells = np.zeros((len(reached), 4), self.totals.dtype)
        cells[:, ::2] = self.totals
        if (some := reached > 0).any():
            where = (self.starts[:-1] + reached - 1)[some]
            cells[some] = np.stack([self.cell(cell, where) for cell in range(4)], axis=1)
        return cells

    def estimate(self, summary: str) -> Floats:
        """ROC AUC, average precision or KS for each group, not to be written to."""
        if summary not in self._summaries:
            self._summaries[summary] = self._ks() if summary == "ks" else self._area(summary)
        values: Floats = self._summaries[summary]
        return values

    def _area(self, summary: str) -> Floats:
        return _core.summarise(summary, self.starts, (self.cell(FP), self.cell(TP), self.totals))

    def _ks(self) -> Floats:
        gaps = np.append(np.abs(self.evaluate(METRICS["informedness"])), 0)
        # A group with no thresholds has no rows, and gets nan either way.
        widest = np.maximum.reduceat(gaps, self.starts[:-1])
        return np.where(self.totals.all(axis=1), widest, np.nan)

    def total(self) -> float:
        total: float = self.totals.sum().item()
        return total

    def terms(self) -> Any:
        return self.grid

    @classmethod
    def agreed(cls, first: Any, second: Any) -> Any:
        if (first is None) != (second is None):
            raise ValueError(
                "an exact sweep and one on a grid do not add; give both the same thresholds=, "
                "or neither"
            )
        if first is not second and not np.array_equal(first, second):
            raise ValueError("sweeps on different grids do not add; give both the same thresholds=")
        return first

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Curves) or type(self) is not type(other):
            return False
        own, others = (
            (each.totals, each.starts, each.thresholds, *map(each.cell, range(4)))
            for each in (self, other)
        )
        return all(map(np.array_equal, own, others))
