"""The confidence level, and what every interval promises."""


def tail(level: float) -> float:
    """The chance left outside each end."""
    return (1 - level) / 2


def normal_width(level: float) -> float:
    """How many standard errors each end lies from the middle."""
    from statistics import NormalDist

    return -NormalDist().inv_cdf(tail(level))


def holding(
    estimate: float, ends: tuple[float, float], limits: tuple[float, float]
) -> tuple[float, float]:
    """The ends, moved to hold the estimate and to lie within the values that are possible."""
    return max(min(*ends, estimate), limits[0]), min(max(*ends, estimate), limits[1])
