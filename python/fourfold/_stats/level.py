"""The confidence level, and what every interval promises."""

from collections.abc import Callable, Iterable
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from fourfold._base.types import Array

Ends: TypeAlias = tuple[float, float]
#: Gives an interval at any level, without drawing or sorting again.
ByLevel: TypeAlias = Callable[[float], Ends]


def tail(level: float) -> float:
    """Gives the chance that is left outside each end."""
    return (1 - level) / 2


def normal_width(level: float) -> float:
    """Says how many standard errors each end lies from the middle."""
    return -NormalDist().inv_cdf(tail(level))


def holding(estimate: float, ends: Ends, limits: Ends) -> Ends:
    """Moves the ends so that they hold the estimate and lie within the possible values."""
    return float(max(min(*ends, estimate), limits[0])), float(min(max(*ends, estimate), limits[1]))


def possible(limits: Ends, models: int) -> Ends:
    """Gives the limits of one model's metric, or those of the difference of two."""
    return limits if models == 1 else (limits[0] - limits[1], limits[1] - limits[0])


def effective_clusters(denominators: Iterable[Array]) -> float:
    """Says how many equal clusters these are worth, from each one's rows in each denominator."""
    shares = [each / each.sum() for each in denominators if each.any()]
    # The variance comes mostly from the largest clusters, and they decide how well it is known.
    return min((float(np.square(each).sum() / (each**3).sum()) for each in shares), default=1.0)
