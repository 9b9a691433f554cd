"""Adds up and filters a table's groups by the names of their keys."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.types import Labels
from fourfold._core import Counted
from fourfold._counted.groups import LAST_KEYS, Groups
from fourfold._counted.sums import picked, pooled


def rolled_up(counted: Counted, names: Sequence[Hashable]) -> Counted:
    """The groups by these keys alone."""
    groups: Groups = counted.groups
    kept = [_position(groups, name) for name in names]
    if len(set(kept)) < len(kept):
        raise ValueError(f"rollup names a key twice ({_labels.listed(names)}); name each once")
    if groups.kind != "groups":
        # Classes and columns share their rows, so adding them up would count each row many times.
        last = len(groups.orders) - 1
        kept = [*(at for at in kept if at != last), last]
    counted.cells.total()
    if not kept:
        return pooled(counted, np.zeros(len(groups.labels), np.int64), None)
    fewer = groups.only(kept)
    if fewer.kind == "groups":
        fewer, places = fewer.sorted()
    else:
        last_key = groups.keys()[-1]
        shared = tuple(dict.fromkeys(last_key))
        fewer, places = fewer.completed(shared, _labels.places(last_key, shared))
    return pooled(counted, places, fewer)


def matching(counted: Counted, wanted: Mapping[str, object]) -> Counted:
    """The groups whose keys have these values, less the keys that have just one."""
    groups: Groups = counted.groups
    keys, is_match = groups.keys(), np.ones(len(groups.labels), bool)
    kept = list(range(len(keys)))
    for name, given in wanted.items():
        at = _position(groups, name)
        present = tuple(dict.fromkeys(keys[at]))
        if not _is_list(given, present):
            kept.remove(at)
        values = given if isinstance(given, Iterable) and at in kept else [given]
        allowed = {_labels.key(_checked(value, name, present)) for value in values}
        found = {label for label in present if _labels.key(label) in allowed}
        is_match &= np.fromiter(map(found.__contains__, keys[at]), bool, len(is_match))
    rows = np.flatnonzero(is_match).tolist()
    part = groups.with_labels([groups.labels[at] for at in rows])
    if kept:
        return picked(counted, rows, part.only(kept) if len(kept) < len(keys) else part)
    return pooled(picked(counted, rows, part), np.zeros(len(rows), np.int64), None)


def _position(groups: Groups, name: Hashable) -> int:
    names: Labels = groups.names or ((LAST_KEYS[groups.kind],) if groups.kind != "groups" else ())
    if name not in names:
        known = f"its keys are {_labels.listed(names)}" if names else 'name them as by={"shop": a}'
        raise ValueError(f"this table has no key named {_labels.shown(name)}; {known}")
    return names.index(name)


def _is_list(given: object, present: Labels) -> bool:
    if isinstance(given, tuple):
        return not any(isinstance(label, tuple) for label in present)
    is_one = isinstance(given, str | bytes) or getattr(given, "ndim", 1) == 0
    return isinstance(given, Iterable) and not is_one and not hasattr(given, "_value_")


def _checked(value: object, name: str, present: Labels) -> Hashable:
    """A value of another type would match nothing, and look like a group without rows."""
    try:
        label = _labels.plain(value)
    except _labels.NotALabelError as error:
        raise error.within(name) from None
    known = [each for each in present if each is not None]
    if label is not None and known and not any(_labels.can_match(label, each) for each in known):
        raise TypeError(
            f"{name}={_labels.shown(value)} is {_labels.described(label)}, and can never equal a "
            f"key such as {_labels.shown(known[0])}, which is {_labels.described(known[0])}; pass "
            "a value of that type"
        )
    return label
