"""How good probabilities are, for all rows and for each group."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, NoReturn, final

import numpy as np

from fourfold._base.public import public
from fourfold._base.types import Array, CellArray, Floats
from fourfold._results import checks
from fourfold._results.attributes import Value
from fourfold._results.bins import Bins
from fourfold._results.body import Additive, made
from fourfold._results.table import Table
from fourfold._stats import intervals
from fourfold._stats.metrics import PROBABILITY
from fourfold._storage.state import Reader

if TYPE_CHECKING:
    from fourfold._display.parts import Block
    from fourfold._results.describe import View


def _ratio(sums: Array, rows: Array) -> Floats:
    with np.errstate(all="ignore"):
        ratio: Floats = sums / rows
    return ratio


class _Numbers(Generic[Value]):
    """What both results derive from their bins. A table's arrays have a first axis of groups."""

    __slots__ = ()

    @property
    def _bins(self) -> Bins:
        raise NotImplementedError

    def _given(self, values: Array) -> Any:
        """From an array whose first axis is the groups."""
        raise NotImplementedError

    def _mean(self, sums: Floats) -> Value:
        bins = self._bins
        mean: Value = self._given(_ratio(bins.pooled(sums), bins.pooled(bins.rows)))
        return mean

    def _gaps(self) -> Floats:
        return np.abs(self._bins.sums("observed") - self._bins.sums("predicted"))

    def _curve(self, name: str) -> Floats:
        bins = self._bins
        curve: Floats = self._given(bins.dense(_ratio(bins.sums(name), bins.rows), math.nan))
        return curve

    @property
    def log_loss(self) -> Value:
        """The mean of -ln(the probability given to what happened). Nothing is clipped."""
        return self._mean(self._bins.losses("log_loss"))

    @property
    def brier(self) -> Value:
        """The mean squared error of the probability; with `class_axis`, summed over the classes."""
        return self._mean(self._bins.sums("brier"))

    @property
    def ece(self) -> Value:
        """The expected calibration error: |observed - predicted| of the bins, weighted by rows."""
        return self._mean(self._gaps())

    @property
    def mce(self) -> Value:
        """The maximum calibration error: the largest |observed - predicted| of any bin."""
        bins = self._bins
        largest: Value = self._given(
            bins.pooled(_ratio(self._gaps(), bins.rows), np.fmax, math.nan)
        )
        return largest

    @property
    def edges(self) -> Floats:
        """From 0 to 1, one more than the bins. A bin is (low, high], and the first holds 0."""
        return self._bins.edges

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
class Calibration(_Numbers[float], Additive[Bins]):
    """The losses of probabilities, and their reliability curve, which is `nan` in an empty bin.

    >>> import fourfold as ff
    >>> k = ff.calibration([1, 0, 1, 0], [0.75, 0.75, 1.0, 0.25], bins=2)
    >>> k.brier, k.rows
    (0.171875, array([1, 3]))
    """

    __slots__ = ()

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError("a Calibration comes from calibration() or from Tally.calibration()")

    @property
    def _bins(self) -> Bins:
        return self._body

    def _given(self, values: Array) -> Any:
        return values.item() if values.ndim == 1 else values[0]

    @property
    def total(self) -> int | float:
        """The number of rows, or their weight."""
        return self._body.total()

    def interval(self, metric: str, *, level: float = 0.95) -> tuple[float, float]:
        """A large-sample confidence interval of "log_loss", "brier", "ece" or "mce".

        The last two are cautious, and are of the error in these bins.
        """
        wanted, bins = checks.measure(metric, PROBABILITY), self._body
        asked, value = checks.question(wanted, level, weighted=bins.weighted), getattr(self, metric)
        if wanted.interval == "bins":
            sums = bins.rows, bins.sums("predicted"), bins.sums("observed")
            return intervals.of_calibration_error(asked, value, sums)
        sums = bins.rows, bins.sums(metric), bins.sums(f"{metric}_squared")
        return intervals.of_losses(asked, value, sums, None, is_multiclass=bins.is_multiclass)

    def to_dict(self) -> dict[str, Any]:
        """Columns for a data frame, a row for each bin: its edges and the reliability curve."""
        edges = {"low": self.edges[:-1].copy(), "high": self.edges[1:].copy()}
        return edges | {name: getattr(self, name) for name in ("rows", "predicted", "observed")}

    def __repr__(self) -> str:
        size = f"a weight of {self.total:,}" if self._body.weighted else f"{self.total:,} rows"
        return f"<Calibration of {size} in {len(self.edges) - 1:,} bins>"

    def _describe(self, view: View) -> Iterator[Block]:
        from fourfold._results import describe

        return describe.calibration(self, view, is_multiclass=self._body.is_multiclass)

    def _write(self) -> dict[str, Any]:
        return self._body.write()

    def _read(self, state: Reader) -> None:
        self._held = Bins.read(state)


@final
@public
class CalibrationTable(_Numbers[Floats], Table[Calibration, Bins]):
    """A `Calibration` for each group, with each of its numbers as an array.

    >>> import fourfold as ff
    >>> ff.calibration([1, 0, 1], [0.5, 0.5, 0.75], by=["a", "a", "b"]).ece
    array([0.  , 0.25])
    """

    __slots__ = ()
    _NUMBERS = ("total", *PROBABILITY)
    _SOURCES = "calibration(by=)"

    def _row(self, body: Bins) -> Calibration:
        return made(Calibration, body)

    @property
    def _bins(self) -> Bins:
        return self._body.body

    def _given(self, values: Array) -> Any:
        return values

    @property
    def total(self) -> CellArray:
        """Each group's number of rows, or their weight."""
        return self._bins.pooled(self._bins.rows)

    def _describe(self, view: View) -> Iterator[Block]:
        from fourfold._results import describe

        return describe.sized_table(self, self._headings(), PROBABILITY, view, self.total)

    def _write(self) -> dict[str, Any]:
        return self._body.rows.write() | self._bins.write()

    def _read_body(self, state: Reader, groups: int) -> Bins:
        return Bins.read(state, groups)
