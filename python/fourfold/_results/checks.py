"""Checks the arguments of results' methods."""

import math
from collections.abc import Mapping
from typing import Literal, TypeAlias, TypedDict

from fourfold._base.arguments import is_whole
from fourfold._base.labels import shown
from fourfold._counted.options import Options
from fourfold._inputs import thresholds as _thresholds
from fourfold._stats.intervals import Question
from fourfold._stats.level import tail
from fourfold._stats.metrics import MEASURES, OF_CELLS, RATIOS, SHARES, Measure, Metric
from fourfold._stats.operating_points import Constraint

# Each draw keeps one float, so this many take 80 MB.
_MOST_DRAWS = 10**7

Method: TypeAlias = Literal["wilson", "exact", "bootstrap"] | None


class Methods(TypedDict, total=False):
    """The options of an interval that say how it is found."""

    method: Method
    draws: int
    seed: int | None


def measure(given: object, choices: tuple[str, ...], argument: str = "metric") -> Measure:
    """Finds the record of a name or an alias, such as "dice" or "macro.f1", among the choices."""
    found = MEASURES.get(given) if isinstance(given, str) else None
    if found is not None and found.name in choices:
        return found
    averages = [each for each in choices if each in MEASURES and MEASURES[each].average]
    listed = [each for each in choices if each not in averages]
    listed += [f'"{each}" and the like' for each in {"macro.f1"} & {*averages} or averages[:1]]
    raise (ValueError if isinstance(given, str) else TypeError)(
        f"{argument} names {shown(given)}, which is not a metric that it takes; choose from "
        f"{', '.join(listed)}"
    )


def name(given: object, choices: tuple[str, ...], argument: str = "metric") -> str:
    """Gives the usual spelling. The choices may have other numbers than metrics, as "total"."""
    is_choice = isinstance(given, str) and given in choices
    return str(given) if is_choice else measure(given, choices, argument).name


def metric(given: object, choices: tuple[str, ...] = RATIOS, argument: str = "metric") -> Metric:
    return measure(given, choices, argument).metric


def share(given: object, subject: str) -> Metric:
    """The metric must be one count out of another. `subject` says in the error what needs that."""
    is_metric = isinstance(given, str) and given in MEASURES
    if is_metric and MEASURES[str(given)].name not in SHARES:
        raise ValueError(
            f"{subject} one count out of another, which {given} is not; choose from "
            f"{', '.join(SHARES)}"
        )
    return metric(given, SHARES)


def confidence(value: object, argument: str = "level") -> float:
    chance = _thresholds.number(value, argument)
    if not 0 < chance < 1:
        raise ValueError(f"{argument}={value!r} is not between 0 and 1; pass a share, such as 0.95")
    return chance


def observations(is_weighted: bool, consequence: str) -> None:
    if is_weighted:
        raise ValueError(
            "float cells, from sample_weight or at_prevalence, are not observations, so they "
            f"{consequence}; count the rows without weights, or give Counts whole numbers as ints"
        )


def rows_are_apart(options: Options) -> None:
    if options.shares_rows:
        raise ValueError(
            "this result pools classes or columns, so it counts each row several times, and would "
            "be too sure; ask table[label] for each"
        )


def question(
    wanted: Measure,
    level: object = 0.95,
    method: object = None,
    draws: int = 10_000,
    seed: int | None = 0,
    *,
    weighted: bool,
) -> Question:
    """Checks the options of an interval. `weighted` says that the result's cells are floats."""
    level = confidence(level)
    if method is None:
        method = wanted.interval
    elif not isinstance(method, str) or method not in ("wilson", "exact", "bootstrap"):
        raise ValueError(
            f'method={shown(method)} is not an option; pass "wilson", "exact" or "bootstrap"'
        )
    elif wanted.interval in ("influence", "bins"):
        raise ValueError(f"method={method!r} is not for {wanted.name}, which has one; leave it out")
    elif method != "bootstrap" and wanted.interval != "wilson":
        raise ValueError(
            f"method={method!r} is for one count out of another, which {wanted.name} is not; "
            "leave method out for a bootstrap"
        )
    drawing(draws, seed, level if method == "bootstrap" else None)
    observations(weighted, "have no interval")
    return Question(wanted, level, str(method), draws, seed)


def drawing(draws: int, seed: int | None, level: float | None) -> None:
    """Checks the options of a bootstrap. `level` is None where nothing will be drawn."""
    for name, value in ("draws", draws), ("seed", 0 if seed is None else seed):
        if not is_whole(value):
            raise TypeError(f"{name}={shown(value)} is not a whole number; pass an int")
    if seed is not None and seed < 0:
        raise ValueError(f"seed={seed} is negative; pass 0 or more, or None for new draws")
    if not 1 <= draws <= _MOST_DRAWS:
        raise ValueError(f"draws={draws} is out of range; pass from 1 to {_MOST_DRAWS:,}")
    # Even the extremes of fewer draws would hold less than the level.
    if level is not None and draws < (fewest := round(1 / tail(level))):
        more = f"pass at least {fewest:,}, or " if fewest <= _MOST_DRAWS else ""
        raise ValueError(f"draws={draws} is too few for level={level}; {more}lower level")


def constraints(at_least: object, at_most: object) -> list[Constraint]:
    found = []
    for side, bounds in ("at_least", at_least), ("at_most", at_most):
        if bounds is None:
            continue
        if not isinstance(bounds, Mapping):
            raise TypeError(
                f"{side}={shown(bounds)} is not a mapping; pass one such as {{'precision': 0.9}}"
            )
        for name, bound in bounds.items():
            limit = _thresholds.number(bound, f"{side}[{name!r}]")
            found.append(Constraint(metric(name, OF_CELLS, side), side, limit))
    return found


def cost(value: object, argument: str) -> float:
    price = _thresholds.number(value, argument)
    if not 0 <= price < math.inf:
        raise ValueError(f"{argument}={value!r} is not a cost; pass a finite number, 0 or more")
    return price
