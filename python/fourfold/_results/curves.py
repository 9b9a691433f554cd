"""The core's curves as arrays, which are built when they are first asked for."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, Floats, Integers
from fourfold._results.result import frozen
from fourfold._stats.bounds import Steps
from fourfold._stats.formulas import of_arrays
from fourfold._stats.metrics import Metric
from fourfold._stats.operating_points import promising

TN, FP, FN, TP = range(4)

# A block is small enough for a formula's temporary arrays to stay in cache.
_BLOCK = 1 << 14


class Curves:
    """Each group's points lie end to end, from its highest threshold down."""

    __slots__ = ("_arrays", "core")

    def __init__(self, core: _core.Curves) -> None:
        self.core = core
        self._arrays: dict[str | int, Array] = {}

    def _array(self, key: str | int, make: Callable[[], Array]) -> Array:
        if key not in self._arrays:
            self._arrays[key] = frozen(make())
        return self._arrays[key]

    @property
    def totals(self) -> Array:
        """A row of the negatives and the positives for each group."""
        return self._array("totals", self.core.totals)

    @property
    def starts(self) -> Integers:
        """Where each group's points start, and last their end."""
        return self._array("starts", self.core.starts)

    @property
    def thresholds(self) -> Floats:
        return self._array("thresholds", self.core.thresholds)

    @property
    def highest(self) -> Floats:
        """The highest score in each bin of an "auto" curve, whose threshold is the lowest."""
        return self._array("highest", self.core.highest)

    def cell(self, cell: int, where: slice = slice(None)) -> Array:
        """One cell at every point, or at some."""
        if cell in (TN, FN) and not self.core.is_weighted and len(self.totals) == 1:
            rest: Array = self.totals[0, cell // 2] - self.cell(cell + 1, where)
            return frozen(rest)
        return self._array(cell, lambda: self.core.cell(cell))[where]

    def evaluate(self, metric: Metric) -> Floats:
        """The metric at every point."""
        if len(self.core) <= _BLOCK and FP not in self._arrays:
            return of_arrays(metric, self._array("cells", self.core.cells))
        values = np.empty(self.starts[-1])
        for start in range(0, len(values), _BLOCK):
            where = slice(start, start + _BLOCK)
            tn, fp, fn, tp = (self.cell(cell, where) for cell in range(4))
            values[where] = of_arrays(metric, (tn, fp, fn, tp))
        return values

    def near_best(self, metric: Metric) -> Curves:
        """A part of the one curve that has every threshold at which the metric may be best."""
        core = self.core
        if len(core) < 100_000 or core.is_weighted or not metric.is_monotone:
            return self
        if not len(above := core.above()):
            return self
        first, end = promising(metric, above)
        part = Curves(core.stretches(first, end))
        part._arrays = {cell: part.cell(cell) + above[first, cell // 2] for cell in (FP, TP)}
        part._arrays["totals"] = self.totals
        return part

    def steps(self, *, are_spread: bool | Array) -> Steps:
        """The rows at each point, and below the last. Those that are not spread tie."""
        starts, groups = self.starts, np.arange(len(self.totals))
        owners = np.insert(np.repeat(groups, np.diff(starts)), starts[1:], groups)
        after = np.insert([self.cell(FP), self.cell(TP)], starts[1:], self.totals.T, axis=1)
        before = np.where(np.diff(owners, prepend=-1), 0, np.roll(after, 1, axis=1))
        is_spread = np.insert(np.full(starts[-1], are_spread), starts[1:], are_spread is True)
        return Steps(self.totals, owners, before, after, is_spread)
