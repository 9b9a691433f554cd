"""A result's numbers under flat keys, as loggers take them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from functools import cache
from operator import attrgetter

import numpy as np

from fourfold._base.arguments import number
from fourfold._base.labels import shown
from fourfold._counted.groups import Groups
from fourfold._counted.options import Verb
from fourfold._results import checks
from fourfold._stats.metrics import AVERAGED, CURVE, MAIN, MATRIX, MEASURES, OVERALL, PROBABILITY

_MAIN: dict[Verb, tuple[str, ...]] = {
    "count": (*MAIN, *OVERALL),
    "confusion": (*MATRIX, *(f"macro.{name}" for name in MAIN[:3])),
    "sweep": CURVE,
    "calibration": PROBABILITY,
}


@cache
def _choices(verb: Verb, *, is_table: bool) -> tuple[str, ...]:
    own = {each.name: each.average for each in MEASURES.values() if each.verb == verb}
    if verb == "sweep":
        return tuple(name for name, average in own.items() if is_table or not average)
    if verb == "count":
        return ("total", *own, *AVERAGED * is_table)
    return ("total", *MATRIX * (verb == "confusion"), *own)


def _row_keys(groups: Groups) -> list[str]:
    """Labels that would read alike, as 1 and "1" do, are written as Python writes them."""
    texts = ["/".join(map(str, parts)) for parts in zip(*groups.keys(), strict=True)]
    uses = Counter(texts)
    keys = [
        text if uses[text] == 1 else repr(label)
        for text, label in zip(texts, groups.labels, strict=True)
    ]
    if len(set(keys)) < len(keys):
        raise ValueError(
            f"several rows would be logged as {Counter(keys).most_common(1)[0][0]!r}; give them "
            "labels that print differently, or select one of them"
        )
    return keys


def summary(
    result: object,
    verb: Verb,
    groups: Groups | None,
    names: str | Iterable[str] | None,
    prefix: str,
    undefined: float,
) -> dict[str, float]:
    if not isinstance(prefix, str):
        raise TypeError(f'prefix={shown(prefix)} is not text; pass some, such as "val_"')
    undefined = float(number(undefined, "undefined", "pass what stands for nan, such as 0"))
    # Classes and columns share their input rows, so they have averages in place of a total.
    has_overall = groups is not None and groups.kind == "groups"
    if names is None:
        names = _MAIN[verb]
        if groups is not None and not has_overall:
            names = (*(f"macro.{name}" for name in names[:3]), *names)
    elif isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    choices = _choices(verb, is_table=groups is not None)
    values: dict[str, float] = {}
    rows: list[str] | None = None
    for name in names:
        read = attrgetter(checks.name(name, choices, "summary"))
        value = read(result)
        if groups is None or not isinstance(value, np.ndarray):
            values[name] = value
            continue
        if rows is None:
            rows, overall = _row_keys(groups), has_overall and attrgetter("overall")(result)
        if has_overall:
            values[name] = read(overall)
        values |= {f"{name}/{row}": each for row, each in zip(rows, value.tolist(), strict=True)}
    return {
        prefix + key: undefined if math.isnan(each) else float(each) for key, each in values.items()
    }
