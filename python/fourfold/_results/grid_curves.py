"""Curves at the thresholds of one grid."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, Floats, Integers
from fourfold._base.warnings import warn
from fourfold._results.body import Places
from fourfold._results.cells import summed_arrays
from fourfold._results.curves import FP, TP, Curves, Where
from fourfold._results.result import frozen

_TOLERANCE = 1e-12


class GridCurves(Curves):
    """`array` has each group's four cells at each threshold, and last with every row flagged."""

    __slots__ = ("_cells", "array")
    grid: Floats

    def __init__(self, grid: Floats, array: Array) -> None:
        super().__init__(array[:, FP::2, -1].copy(), grid.dtype, frozen(grid))
        self.array = array
        self._cells: dict[int, Array] = {}

    @property
    def starts(self) -> Integers:
        return np.arange(len(self.array) + 1, dtype=np.int64) * len(self.grid)

    @property
    def thresholds(self) -> Array:
        return self.grid

    def cell(self, cell: int, where: Where = slice(None)) -> Array:
        if cell not in self._cells:
            self._cells[cell] = frozen(self.array[:, cell, :-1].flatten())
        return self._cells[cell][where]

    def reaching(self, threshold: float) -> Integers:
        """A grid answers only at its points, and with a warning at one within rounding."""
        above = len(self.grid) - int(np.searchsorted(self.grid[::-1], threshold))
        points = {at: float(self.grid[at]) for at in (above - 1, above) if 0 <= at < len(self.grid)}
        at = min(points, key=lambda at: points[at] != threshold and abs(points[at] - threshold))
        if not math.isclose(points[at], threshold, rel_tol=_TOLERANCE):
            # `best` and `cheapest` can return this threshold, whose counts need no grid.
            if threshold == math.inf:
                return np.zeros(len(self.array), np.int64)
            raise ValueError(
                f"threshold={threshold!r} is not on this sweep's grid, whose nearest point is "
                f"{points[at]!r}; use that, or add it to thresholds="
            )
        if points[at] != threshold:
            warn(
                f"threshold={threshold!r} is not on this sweep's grid, so these are the counts "
                f"at {points[at]!r}, which differ for a score between the two; ask for "
                "that point, or make a grid of exact decimals, such as thresholds=101"
            )
        return np.full(len(self.array), at + 1, np.int64)

    def bounds(self, summary: str) -> tuple[Floats, Floats]:
        from fourfold._stats import bounds

        if (key := f"{summary}_bounds") not in self._summaries:
            self._summaries[key] = getattr(bounds, summary)(self.array[:, FP], self.array[:, TP])
        low, high = self._summaries[key]
        return low, high

    def size(self) -> int:
        return self.array.size

    def group(self, position: int) -> GridCurves:
        return GridCurves(self.grid, self.array[position : position + 1])

    def counted(self) -> _core.Table:
        reached, left = self.array[:, FP::2], self.array[:, ::2]
        # The difference of the smaller sums has lost the fewest digits.
        falls = -np.diff(left, prepend=self.totals[..., np.newaxis])
        steps = np.where(left + falls < reached, falls, np.diff(reached, prepend=0))
        return _core.Table(steps.shape, np.ascontiguousarray(np.maximum(steps, 0)), None)

    @classmethod
    def summed(cls, parts: Sequence[tuple[Self, Places]], groups: int) -> Self:
        arrays = [(part.array, places) for part, places in parts]
        return cls(parts[0][0].grid, summed_arrays(arrays, groups))
