"""What a label is, when two are the same, and how they are ordered."""

from __future__ import annotations

import datetime
import math
import reprlib
import sys
from collections.abc import Hashable, Iterable, Sequence
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np

from fourfold._types import Integers

_BUILTIN = frozenset({str, int, bool, float, bytes, type(None)})
_MOST_LISTED = 8

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80


def shown(value: object) -> str:
    """A value as messages quote it."""
    return _short.repr(value)


def listed(labels: Sequence[object]) -> str:
    more = len(labels) - _MOST_LISTED
    return ", ".join(map(shown, labels[:_MOST_LISTED])) + (f" and {more:,} more" * (more > 0))


class NotALabelError(TypeError):
    """Holds the value. Whoever knows where it came from words the message."""


def plain(value: Any) -> Hashable:
    """The plain Python value of a label; `None` if it is missing."""
    if type(value) in _BUILTIN:
        return None if value != value else value
    if isinstance(value, Enum):
        return value
    if _is_missing_marker(value):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        # Finer units than Python's would come out as bare numbers.
        coarse = value.astype(f"{value.dtype.char}8[us]")
        item = value.item()
        if isinstance(item, int):
            return coarse.item() if coarse == value else value
        return item  # type: ignore[no-any-return]
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes):
        return bytes(value)
    if isinstance(value, Number):
        return _plain_number(value)
    if hasattr(value, "as_py"):
        return plain(value.as_py())
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        return plain(value.item())
    if hasattr(value, "shape") or not isinstance(value, Hashable):
        raise NotALabelError(value)
    return value


def _is_missing_marker(value: object) -> bool:
    pandas, masked = sys.modules.get("pandas"), sys.modules.get("numpy.ma")
    in_pandas = pandas is not None and (value is pandas.NA or value is pandas.NaT)
    return in_pandas or (masked is not None and value is masked.masked)


def _plain_number(value: Any) -> float | None:
    if isinstance(value, complex | np.complexfloating):
        raise NotALabelError(value)
    if value != value:
        return None
    is_float = isinstance(value, float | np.floating) or value in (math.inf, -math.inf)
    return float(value) if is_float or value != int(value) else int(value)


def is_missing(label: object) -> bool:
    return label is None or (isinstance(label, float) and math.isnan(label))


def is_score(label: object) -> bool:
    """A float with a fraction, or an infinite one, cannot be a class."""
    return isinstance(label, float) and not label.is_integer()


def family(label: object) -> str:
    """Labels of different families never match, so meeting both is a mistake."""
    if isinstance(label, int | float):
        return "a number"
    return "text" if isinstance(label, str | bytes) else "an object"


def key(label: Hashable) -> Hashable:
    """Equal for labels that are the same: bytes are the text that they spell."""
    return label.decode("utf-8", "surrogateescape") if isinstance(label, bytes) else label


def positions(labels: Iterable[Hashable]) -> dict[Hashable, int]:
    return {key(label): position for position, label in enumerate(labels)}


def places(labels: Sequence[Hashable], among: Sequence[Hashable]) -> Integers:
    """Where each of `labels` stands in `among`."""
    found = positions(among)
    return np.fromiter((found[key(label)] for label in labels), np.int64, len(labels))


def same(first: Sequence[Hashable], second: Sequence[Hashable]) -> bool:
    return list(map(key, first)) == list(map(key, second))


def ordered(labels: Iterable[Hashable], declared: Sequence[Hashable] = ()) -> tuple[Hashable, ...]:
    """The declared labels in their order, then the rest sorted. Enums declare their own."""
    ranks = positions(declared)
    members: dict[type, dict[Hashable, int]] = {}

    def rank(label: Any) -> tuple[Any, ...]:
        if key(label) in ranks:
            return 0, ranks[key(label)]
        if isinstance(label, Enum):
            kind = type(label)
            if kind not in members:
                members[kind] = positions(kind)
            return 1, kind.__name__, members[kind].get(label, math.inf)
        is_time = isinstance(label, datetime.date | np.datetime64)
        is_other = family(label) == "an object" and not is_time
        return 2, family(label), type(label).__name__ * is_other, key(label)

    unique = list({key(label): label for label in labels}.values())
    try:
        return tuple(sorted(unique, key=rank))
    except TypeError:
        # Objects that have no order of their own still need the same one in every batch.
        return tuple(sorted(unique, key=lambda label: (*rank(label)[:-1], repr(label))))


def arranged(
    found: list[Hashable], declared: Sequence[Hashable] | None
) -> tuple[tuple[Hashable, ...], Integers | None]:
    """Labels that the core has sorted, in their final order; and their new places, if they move."""
    kinds = set(map(type, found))
    if len(kinds) > 1 and kinds <= {bool, int, float}:
        # One side's `True` and the other's 2 read better as 1 and 2.
        found = [label if is_score(label) else int(label) for label in found]  # type: ignore[call-overload]
    if declared is None and kinds <= _BUILTIN:
        return tuple(found), None
    labels = ordered(found, declared or ())
    return labels, places(found, labels)


def joined(first: tuple[Hashable, ...], second: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
    """The labels of a sum."""
    if same(first, second) or not second:
        return first
    return ordered(second + first) if first else second


def check_one_family(labels: Sequence[Hashable], where: str) -> None:
    examples = {family(label): label for label in reversed(labels)}
    if len(examples) > 1:
        both = " and ".join(f"{name} ({shown(label)})" for name, label in examples.items())
        raise TypeError(f"{where} mix {both}, which never match; convert them to one type")
