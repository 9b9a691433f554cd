"""The numbers that sum a curve up, for a sweep and for a table of them."""

from __future__ import annotations

from typing import Generic

import numpy as np

from fourfold._base.types import Floats
from fourfold._base.warnings import warn
from fourfold._results.attributes import Value
from fourfold._results.curves import Curves

# A grid's estimate warns when its bounds are further apart than this.
_WIDEST_QUIET_BOUNDS = 0.01


class Summaries(Generic[Value]):
    __slots__ = ()

    @property
    def _curves(self) -> Curves:
        raise NotImplementedError

    def _given(self, values: Floats) -> Value:
        """From a value for each group."""
        raise NotImplementedError

    @property
    def roc_auc(self) -> Value:
        """The chance that a positive row scores above a negative one, a tie counting half."""
        return self._estimate("roc_auc")

    @property
    def average_precision(self) -> Value:
        """The mean precision at which the positive rows are found, with no interpolation."""
        return self._estimate("average_precision")

    @property
    def ks(self) -> Value:
        """The Kolmogorov-Smirnov distance between the scores of the two classes."""
        return self._estimate("ks")

    @property
    def roc_auc_bounds(self) -> tuple[Value, Value]:
        """The range in which the exact AUC lies, given what a grid could not tell apart."""
        return self._bounds("roc_auc")

    @property
    def average_precision_bounds(self) -> tuple[Value, Value]:
        """The range in which the exact average precision lies."""
        return self._bounds("average_precision")

    @property
    def ks_bounds(self) -> tuple[Value, Value]:
        """The range in which the exact Kolmogorov-Smirnov distance lies."""
        return self._bounds("ks")

    def _bounds(self, summary: str) -> tuple[Value, Value]:
        low, high = self._curves.bounds(summary)
        return self._given(low), self._given(high)

    def _estimate(self, summary: str) -> Value:
        curves = self._curves
        if curves.grid is not None:
            low, high = np.atleast_1d(*self._bounds(summary))
            if np.any(high - low > _WIDEST_QUIET_BOUNDS):
                from fourfold._display.words import bounds_text

                at = np.nanargmax(high - low)
                which = "the exact value" if len(low) == 1 else "the least sure row's exact value"
                warn(
                    f"{summary} is a rough estimate: on this grid {which} could be anywhere from "
                    f"{bounds_text((low[at], high[at]))} ({summary}_bounds); use more thresholds "
                    "where the scores are dense, or leave out thresholds="
                )
        return self._given(curves.estimate(summary))
