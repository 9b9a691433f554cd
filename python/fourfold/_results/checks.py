"""Checks the arguments of results' methods."""

import math
from collections.abc import Mapping

from fourfold._base.arguments import is_whole
from fourfold._base.labels import shown
from fourfold._inputs import thresholds as _thresholds
from fourfold._stats.level import tail
from fourfold._stats.metrics import ALIASES, COUNTS, METRICS, RATIOS, Metric
from fourfold._stats.operating_points import Constraint

# Each draw keeps one float.
_MOST_DRAWS = 10**7


def name(given: object, choices: tuple[str, ...], argument: str = "metric") -> str:
    """The choice that a name or an alias stands for. It may be an average, such as "macro.f1"."""
    average, dot, last = given.rpartition(".") if isinstance(given, str) else ("", "", "")
    if (known := average + dot + ALIASES.get(last, last)) not in choices:
        listed = dict.fromkeys(
            each if "." not in each else '"macro.f1" and the like' for each in choices
        )
        raise (ValueError if isinstance(given, str) else TypeError)(
            f"{argument} names {shown(given)}, which is not a metric that it takes; choose from "
            f"{', '.join(listed)}"
        )
    return known


def metric(given: object, choices: tuple[str, ...] = RATIOS, argument: str = "metric") -> Metric:
    return METRICS[name(given, choices, argument)]


def level(value: object) -> float:
    share = _thresholds.number(value, "level")
    if not 0 < share < 1:
        raise ValueError(f"level={value!r} is not between 0 and 1; pass a share, such as 0.95")
    return share


def method(name: object, of: Metric) -> str | None:
    if name is None:
        return of.interval
    if not isinstance(name, str) or name not in ("wilson", "exact", "bootstrap"):
        raise ValueError(
            f'method={shown(name)} is not an option; pass "wilson", "exact" or "bootstrap"'
        )
    if name != "bootstrap" and of.interval != "wilson":
        raise ValueError(
            f"method={name!r} is for one count out of another, which {of.name} is not; leave "
            "method out for a bootstrap"
        )
    return name


def draws(draws: int, seed: int | None, level: float | None) -> None:
    """`level` is None where nothing will be drawn."""
    for name, value in ("draws", draws), ("seed", 0 if seed is None else seed):
        if not is_whole(value):
            raise TypeError(f"{name}={shown(value)} is not a whole number; pass an int")
    if seed is not None and seed < 0:
        raise ValueError(f"seed={seed} is negative; pass 0 or more, or None for new draws")
    if not 1 <= draws <= _MOST_DRAWS:
        raise ValueError(f"draws={draws} is out of range; pass from 1 to {_MOST_DRAWS:,}")
    # Even the extremes of fewer draws would hold less than the level.
    if level is not None and draws < (fewest := round(1 / tail(level))):
        if fewest > _MOST_DRAWS:
            raise ValueError(
                f"level={level} needs more than the limit of {_MOST_DRAWS:,} draws; lower level"
            )
        raise ValueError(
            f"draws={draws} is too few for level={level}; pass at least {fewest:,}, or lower level"
        )


def observed(*, weighted: bool) -> None:
    if weighted:
        raise ValueError(
            "float cells, from sample_weight or at_prevalence, are not observations, so they have "
            "no interval; count the rows without weights, or give Counts whole numbers as ints"
        )


def constraints(bounds: object, side: str) -> list[Constraint]:
    if bounds is None:
        return []
    if not isinstance(bounds, Mapping):
        raise TypeError(
            f"{side}={shown(bounds)} is not a mapping; pass one such as {{'precision': 0.9}}"
        )
    return [
        Constraint(
            metric(name, RATIOS + COUNTS, side),
            side,
            _thresholds.number(bound, f"{side}[{name!r}]"),
        )
        for name, bound in bounds.items()
    ]


def cost(value: object, argument: str) -> float:
    price = _thresholds.number(value, argument)
    if not 0 <= price < math.inf:
        raise ValueError(f"{argument}={value!r} is not a cost; pass a finite number, 0 or more")
    return price
