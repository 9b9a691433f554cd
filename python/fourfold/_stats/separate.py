"""The difference between two results of different rows, from the interval of each.

This is the method of variance estimates recovery (Zou and Donner, 2008). With Wilson's intervals
it is Newcombe's hybrid score interval.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fourfold._base.types import Floats
from fourfold._stats.level import ByLevel, Ends, normal_width

# The difference is kept at these numbers of standard errors, and one of them is the level 0.95.
# The first is not quite 0, where an infinite variance would give no number.
_WIDTHS = np.maximum(np.arange(58) * (normal_width(0.95) / 16), 1e-9)
_LEVELS = [math.erf(width / math.sqrt(2)) for width in _WIDTHS]


class Separate(NamedTuple):
    """A difference, and how far below and above it the interval reaches at each of the widths."""

    value: float
    below: Floats
    above: Floats

    def interval(self, level: float) -> Ends:
        widths, width = _WIDTHS[: len(self.below)], normal_width(level)
        if width > widths[-1] + 1e-9:
            raise ValueError(
                f"level={level!r} is more than this comparison can tell, which is "
                f"{_LEVELS[len(widths) - 1]:.12g}; lower level, or give a bootstrap more draws"
            )
        below, above = (float(np.interp(width, widths, each)) for each in (self.below, self.above))
        return self.value - below, self.value + above

    def p_value(self) -> float:
        """Gives one minus the level at which the interval reaches 0."""
        reach, size = self.below if self.value > 0 else self.above, abs(self.value)
        width = np.interp(size, reach, _WIDTHS[: len(reach)]) if size > reach[0] else 0
        return math.erfc(width / math.sqrt(2))


def difference(values: Sequence[float], sides: Sequence[ByLevel], most: float) -> Separate | None:
    """Takes the two values and their intervals, which are good up to the level `most`."""
    if not math.isfinite(value := values[0] - values[1]):
        return None
    ends = np.array([[side(level) for level in _LEVELS if level <= most] for side in sides])
    reaches = np.maximum.accumulate(np.abs(ends - np.reshape(values, (2, 1, 1))), axis=1)
    # A difference is lowest where the first value is low and the second is high.
    reaches[1] = reaches[1, :, ::-1]
    # What is left at the level 0, such as a grid's bounds, is no chance error, and adds in full.
    fixed = np.nan_to_num(reaches[:, :1], posinf=0)
    below, above = (fixed.sum(axis=0) + np.hypot(*(reaches - fixed))).T
    return Separate(value, below, above)
