"""Intervals and tests for one count out of another, and what else the beta function gives."""

import math
import struct
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fourfold import _core
from fourfold._stats.level import holding, normal_width, tail
from fourfold._stats.metrics import SIGNED, Numbers

# The beta function's accuracy has been checked up to this many rows.
MOST_EXACT_ROWS = 10**12


def wilson(hits: Numbers, rows: Numbers, level: float) -> tuple[Numbers, Numbers]:
    """Gives Wilson's score interval of `hits` out of `rows`, which are floats or arrays."""
    z = normal_width(level)
    reach = z * z / 2 + z * np.sqrt(hits * ((rows - hits) / rows) + z * z / 4)
    # The lower root comes from the product of the two, so that nothing cancels.
    return hits / rows * (hits / np.maximum(hits + reach, 1e-300)), (hits + reach) / (rows + z * z)


def clopper_pearson(hits: int, rows: int, level: float) -> tuple[float, float]:
    if rows > MOST_EXACT_ROWS:
        raise ValueError(
            f'method="exact" takes up to {MOST_EXACT_ROWS:,} rows, and this metric is out of '
            f'{rows:,}; use method="wilson"'
        )
    misses, outside = rows - hits, tail(level)
    low = _least(lambda p: _core.beta_tails(hits, misses + 1, p)[0] >= outside) if hits else 0.0
    high = _least(lambda p: _core.beta_tails(hits + 1, misses, p)[1] <= outside) if misses else 1.0
    return low, high


def sign_test(wins: int, losses: int) -> float:
    """Gives the chance of a split at least this uneven, either way, from a fair coin."""
    fewer, more = sorted((wins, losses))
    return 1.0 if more - fewer <= 1 else 2 * _core.beta_tails(more, fewer + 1, 0.5)[0]


def student_tails(t: float, freedom: float) -> float:
    """Gives the chance that Student's t lies this far from 0, either way."""
    square, freedom = min(t * t, 1e300), min(freedom, 1e7)
    if square < 1:
        return _core.beta_tails(0.5, freedom / 2, square / (freedom + square))[1]
    return _core.beta_tails(freedom / 2, 0.5, freedom / (freedom + square))[0]


@lru_cache(256)
def student_width(level: float, freedom: float) -> float:
    share = _least(lambda x: student_tails(x / (1 - x), freedom) <= 1 - level)
    return share / (1 - share) if share < 1 else math.inf


def _least(holds: Callable[[float], bool]) -> float:
    """Finds the least float from 0 to 1 for which `holds` is true, by bisecting its bits."""

    def spelled(bits: int) -> float:
        return float(struct.unpack("<d", bits.to_bytes(8, "little"))[0])

    # The library's own quantile stops within 1e-10, which is too coarse for rare events.
    below_one = range(int.from_bytes(struct.pack("<d", 1.0), "little"))
    return spelled(bisect_left(below_one, True, key=lambda bits: holds(spelled(bits))))


class Disagreements(NamedTuple):
    """Counts the rows that only A gets right, those that only B gets right, and all rows."""

    wins: int
    losses: int
    rows: int

    @property
    def value(self) -> float:
        return (self.wins - self.losses) / self.rows

    def p_value(self) -> float:
        return sign_test(self.wins, self.losses)

    def interval(self, level: float) -> tuple[float, float]:
        """Bonett and Price add one win and one loss, so that the interval always has a width."""
        rows = self.rows + 2
        lead, differing = self.wins - self.losses, self.wins + self.losses + 2
        reach = normal_width(level) * math.sqrt((differing * rows - lead * lead) / rows)
        return holding(self.value, ((lead - reach) / rows, (lead + reach) / rows), SIGNED)
