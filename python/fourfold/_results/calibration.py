"""How good probabilities are, for all rows and for each group."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, Generic, NamedTuple, final

import numpy as np

from fourfold._base.public import public
from fourfold._base.types import Array, CellArray, Floats, Integers
from fourfold._core import Counted
from fourfold._counted.stored import SUMS
from fourfold._display.parts import Block
from fourfold._results import describe
from fourfold._results.attributes import Value
from fourfold._results.describe import View
from fourfold._results.result import Result
from fourfold._results.uncertain import Uncertain, UncertainRows
from fourfold._stats import intervals
from fourfold._stats.level import ByLevel
from fourfold._stats.metrics import PROBABILITY

_PREDICTED, _OBSERVED, _LOG_LOSS, _BRIER, _IMPOSSIBLE = map(
    SUMS.index, ("predicted", "observed", "log_loss", "brier", "impossible")
)


class Bins(NamedTuple):
    """Each array has an entry for each bin of each group that has rows."""

    shape: tuple[int, int]
    owners: Integers
    places: Integers
    rows: Array
    extras: Floats

    @staticmethod
    def of(counted: Counted) -> Bins:
        owners, _, places, rows = counted.cells.occupied()
        return Bins(counted.cells.shape[::2], owners, places, rows, counted.cells.extras())

    def sums(self, name: str) -> Floats:
        return self.extras[:, SUMS.index(name)]

    def losses(self, name: str) -> Floats:
        """These are the `sums`, with the infinite losses that those leave out."""
        is_infinite = (self.sums("impossible") > 0) & (name == "log_loss")
        return np.where(is_infinite, np.inf, self.sums(name))

    def dense(self, values: Array, empty: float) -> Array:
        """Spreads a value for each occupied bin over an array of (groups, bins)."""
        dense = np.full(self.shape, empty, values.dtype)
        dense[self.owners, self.places] = values
        return dense


def _ratio(sums: Array, rows: Array) -> Floats:
    with np.errstate(all="ignore"):
        ratio: Floats = sums / rows
    return ratio


class _Losses(Result, Generic[Value]):
    """The base of a calibration and a table of them, whose arrays have a first axis of groups."""

    __slots__ = ()

    @property
    def _bins(self) -> Bins:
        return self._once("bins", lambda: Bins.of(self._counted))

    def _mean(self, term: int) -> Value:
        means = [
            math.inf
            if term == _LOG_LOSS and sums[_IMPOSSIBLE]
            else sums[term] / (sums[-1] or math.nan)
            for sums in self._counted.cells.sums().tolist()
        ]
        return np.array(means) if self._HAS_GROUPS else means[0]  # type: ignore[return-value]

    def _gaps(self) -> Floats:
        return np.abs(self._bins.sums("observed") - self._bins.sums("predicted"))

    def _curve(self, name: str) -> Floats:
        bins = self._bins
        curve: Floats = self._given(bins.dense(_ratio(bins.sums(name), bins.rows), math.nan))
        return curve

    def _of_loss(
        self, asked: intervals.Question, mean: float, clusters: Integers | None
    ) -> ByLevel:
        bins, name, options = self._bins, asked.measure.name, self._counted.options
        sums = bins.rows, bins.sums(name), bins.sums(f"{name}_squared")
        return intervals.of_losses(asked, mean, sums, clusters, is_multiclass=options.is_multiclass)

    def _facts(self) -> list[object]:
        bins: Bins = self._bins
        options = self._counted.options
        arrays: list[Array] = [bins.owners, bins.places, bins.rows, *map(bins.losses, SUMS[:4])]
        return [options.edges, options.is_multiclass, *(each[bins.rows > 0] for each in arrays)]

    @property
    def log_loss(self) -> Value:
        """The mean of -ln(the probability given to what happened). Nothing is clipped."""
        return self._mean(_LOG_LOSS)

    @property
    def brier(self) -> Value:
        """The mean squared error of the probability; with `class_axis`, summed over the classes."""
        return self._mean(_BRIER)

    @property
    def ece(self) -> Value:
        """The expected calibration error: |observed - predicted| of the bins, weighted by rows."""
        bins = self._bins
        gaps, rows = (
            np.bincount(bins.owners, each, bins.shape[0]) for each in (self._gaps(), bins.rows)
        )
        ece: Value = self._given(_ratio(gaps, rows))
        return ece

    @property
    def mce(self) -> Value:
        """The maximum calibration error: the largest |observed - predicted| of any bin."""
        bins = self._bins
        largest = np.full(bins.shape[0], math.nan)
        np.fmax.at(largest, bins.owners, _ratio(self._gaps(), bins.rows))
        mce: Value = self._given(largest)
        return mce

    @property
    def predicted_over_observed(self) -> Value:
        """The sum of the probabilities over the number of positives. It should be near 1.

        With `class_axis`, it is the sum of each row's highest over the rows that are right.
        """
        sums = self._counted.cells.sums()
        ratio: Value = self._given(_ratio(sums[:, _PREDICTED], sums[:, _OBSERVED]))
        return ratio

    @property
    def edges(self) -> Floats:
        """The edges of the bins, from 0 to 1. A bin is (low, high], and the first also holds 0."""
        edges = self._counted.options.edges
        assert edges is not None
        return edges

    @property
    def rows(self) -> CellArray:
        """The rows in each bin, or their weight."""
        rows: CellArray = self._given(self._bins.dense(self._bins.rows, 0))
        return rows

    @property
    def predicted(self) -> Floats:
        """Each bin's mean probability: the positive's, or with `class_axis` the highest."""
        return self._curve("predicted")

    @property
    def observed(self) -> Floats:
        """Each bin's share of rows that are positive, or with `class_axis` predicted rightly."""
        return self._curve("observed")


@final
@public
class Calibration(_Losses[float], Uncertain):
    """The losses of probabilities, and their reliability curve, which is `nan` in an empty bin.

    >>> import fourfold as ff
    >>> k = ff.calibration([1, 0, 1, 0], [0.75, 0.75, 1.0, 0.25], bins=2)
    >>> k.brier, k.rows
    (0.171875, array([1, 3]))
    """

    __slots__ = ()
    _VERB = "calibration"
    _SOURCES = "calibration() or from Tally.calibration()"
    _MEASURED = PROBABILITY

    @property
    def total(self) -> int | float:
        """The number of rows, or their weight."""
        total: float = self._counted.cells.total()
        return total

    def _intervals(self, asked: intervals.Question) -> ByLevel:
        bins, value = self._bins, getattr(self, asked.measure.name)
        if asked.method == "bins":
            sums = bins.rows, bins.sums("predicted"), bins.sums("observed")
            return partial(intervals.of_calibration_error, asked.measure, value, sums)
        return self._of_loss(asked, value, None)

    def to_dict(self) -> dict[str, Any]:
        """Columns for a data frame, a row for each bin: its edges and the reliability curve."""
        edges = {"low": self.edges[:-1].copy(), "high": self.edges[1:].copy()}
        return edges | {name: getattr(self, name) for name in ("rows", "predicted", "observed")}

    def __repr__(self) -> str:
        is_weighted = self._counted.cells.is_weighted
        size = f"a weight of {self.total:,}" if is_weighted else f"{self.total:,} rows"
        return f"<Calibration of {size} in {len(self.edges) - 1:,} bins>"

    def _describe(self, view: View) -> Iterator[Block]:
        return describe.calibration(self, view, is_multiclass=self._counted.options.is_multiclass)


@final
@public
class CalibrationTable(_Losses[Floats], UncertainRows[Calibration]):
    """A `Calibration` for each group, with each of its numbers as an array.

    >>> import fourfold as ff
    >>> ff.calibration([1, 0, 1], [0.5, 0.5, 0.75], by=["a", "a", "b"]).ece
    array([0.  , 0.25])
    """

    __slots__ = ()
    _VERB = "calibration"
    _SOURCES = "calibration(by=)"
    _NUMBERS = ("total", *PROBABILITY, "predicted_over_observed")
    _CLUSTERED = ("log_loss", "brier")

    @property
    def total(self) -> CellArray:
        """Each group's number of rows, or their weight."""
        return self._rows()

    def _clustered_interval(self, asked: intervals.Question) -> tuple[float, float]:
        mean = getattr(self.overall, asked.measure.name)
        return self._of_loss(asked, mean, self._bins.owners)(asked.level)

    def _describe(self, view: View) -> Iterator[Block]:
        return describe.sized_table(self, self._headings(), PROBABILITY, view, self.total)
