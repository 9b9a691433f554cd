"""What a label is, when two are the same, and how they are ordered."""

from __future__ import annotations

import math
import operator
import reprlib
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import Enum
from fractions import Fraction
from numbers import Number
from typing import Any

import numpy as np

from fourfold._base import times as _times
from fourfold._base.types import Integers, Order

_BUILTIN = frozenset({str, int, bool, float, bytes, type(None)})
_MOST_LISTED = 8
# The core keeps an integer in 128 bits.
_INTEGER_LIMIT = 2**127
TOO_LARGE = "an integer must lie within 2**127 of zero, so convert such labels to text"

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80


def shown(value: object) -> str:
    """A value as messages quote it."""
    return _short.repr(value)


def listed(labels: Sequence[object]) -> str:
    more = len(labels) - _MOST_LISTED
    return ", ".join(map(shown, labels[:_MOST_LISTED])) + (f" and {more:,} more" * (more > 0))


class NotALabelError(TypeError):
    """Whoever knows where the value came from words the message."""

    def __init__(
        self, value: object, advice: str = "give each row one number, text or other hashable value"
    ) -> None:
        super().__init__(value, advice)
        self.value, self.advice = value, advice

    def within(self, argument: str) -> TypeError:
        return TypeError(
            f"{argument} has {shown(self.value)}, which cannot be a label; {self.advice}"
        )


def plain(value: Any) -> Hashable:
    """The plain Python value of a label; `None` if it is missing."""
    if type(value) in _BUILTIN:
        return None if value != value else value
    if isinstance(value, Enum):
        return value
    if _is_missing_marker(value):
        return None
    if isinstance(value, _times.TYPES):
        return time(value, _times.plain)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bytes):
        return bytes(value)
    if isinstance(value, Number):
        return _distinct_number(value)
    if isinstance(value, tuple):
        return _plain_tuple(value)
    if hasattr(value, "as_py"):
        return plain(value.as_py())
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        # `item` would look through a mask, and turn nanoseconds into a bare number.
        return plain(value[()] if isinstance(value, np.ndarray) else value.item())
    if hasattr(value, "shape"):
        raise NotALabelError(value)
    try:
        hash(value)
    except TypeError:
        raise NotALabelError(value) from None
    return value  # type: ignore[no-any-return]


def time(value: object, convert: Callable[[Any], Hashable]) -> Hashable:
    try:
        return convert(value)
    except ValueError as error:
        raise NotALabelError(value, str(error)) from None


def number(value: object) -> float | None:
    """A score, a weight or an option, which may be rounded. Anything else is a `TypeError`."""
    if isinstance(value, Number) and not isinstance(value, bool | np.timedelta64):
        return _plain_number(value)
    label = plain(value)
    if label is None or isinstance(label, int | float):
        return label
    raise NotALabelError(value)


def _plain_tuple(value: tuple[object, ...]) -> Hashable:
    try:
        parts = tuple(map(plain, value))
    except NotALabelError as error:
        raise NotALabelError(value, error.advice) from None
    if any(part is None for part in parts):
        return None
    # A named tuple keeps its names.
    return value if all(map(operator.is_, parts, value)) else parts


def _is_missing_marker(value: object) -> bool:
    pandas, masked = sys.modules.get("pandas"), sys.modules.get("numpy.ma")
    in_pandas = pandas is not None and (value is pandas.NA or value is pandas.NaT)
    return in_pandas or (masked is not None and value is masked.masked)


def _plain_number(value: Any) -> float | None:
    if isinstance(value, complex | np.complexfloating):
        raise NotALabelError(value)
    # Comparing a decimal's signalling NaN would raise.
    if (hasattr(value, "is_nan") and value.is_nan()) or value != value:
        return None
    is_float = isinstance(value, float | np.floating) or value in (math.inf, -math.inf)
    return float(value) if is_float or value != int(value) else int(value)


def _distinct_number(value: object) -> float | None:
    """Refuses a decimal or a fraction that would share its float with another."""
    rounded = _plain_number(value)
    if isinstance(rounded, float) and rounded != value and Fraction(repr(rounded)) != value:
        raise NotALabelError(
            value, "it has more digits than a float keeps, so round it, or convert it to text"
        )
    return rounded


def is_too_large(label: object) -> bool:
    return isinstance(label, int) and abs(label) >= _INTEGER_LIMIT


def is_missing(label: object) -> bool:
    return label is None or (isinstance(label, float) and math.isnan(label))


def is_score(label: object) -> bool:
    """A float with a fraction, or an infinite one, cannot be a class."""
    return isinstance(label, float) and not label.is_integer()


def family(label: object) -> str:
    """As far as the core tells labels apart. `can_match` also knows times and enums."""
    if isinstance(label, int | float):
        return "a number"
    return "text" if isinstance(label, str | bytes) else "an object"


def described(label: object) -> str:
    """The label's family, as messages name it."""
    name = family(label)
    if name == "an object" and isinstance(label, Enum):
        return f"a member of {type(label).__name__}"
    return _times.described(label) if isinstance(label, _times.TYPES) else name


def _lineage(label: object) -> object:
    # Two enums may share a name.
    is_member = isinstance(label, Enum) and family(label) == "an object"
    return type(label) if is_member else described(label)


def can_match(first: object, second: object) -> bool:
    """Labels of different families never match, so meeting both is a mistake."""
    return _lineage(first) == _lineage(second)


def key(label: Hashable) -> Hashable:
    """Equal for labels that are the same: bytes are the text that they spell, if any."""
    if isinstance(label, bytes):
        try:
            return label.decode("utf-8", "surrogatepass")
        except UnicodeDecodeError:
            return label
    return label


def positions(labels: Iterable[Hashable]) -> dict[Hashable, int]:
    return {key(label): position for position, label in enumerate(labels)}


def places(labels: Sequence[Hashable], among: Sequence[Hashable]) -> Integers:
    """Where each of `labels` stands in `among`."""
    found = positions(among)
    return np.fromiter((found[key(label)] for label in labels), np.int64, len(labels))


def same(first: Sequence[Hashable], second: Sequence[Hashable]) -> bool:
    return first == second or list(map(key, first)) == list(map(key, second))


def ordered(labels: Iterable[Hashable], declared: Sequence[Hashable] = ()) -> tuple[Hashable, ...]:
    """The declared labels in their order, the rest sorted, and `None`. Enums declare their own."""
    ranks = positions(declared)
    members: dict[type, dict[Hashable, int]] = {}

    def rank(label: object) -> tuple[Any, ...]:
        if label is None:
            return 3, 0
        if key(label) in ranks:
            return 0, ranks[key(label)]
        if isinstance(label, Enum):
            kind = type(label)
            if kind not in members:
                members[kind] = positions(kind)
            return 1, kind.__name__, members[kind].get(label, math.inf)
        if isinstance(label, _times.TYPES):
            return 2, family(label), described(label), _times.rank(label)
        value = label.encode("utf-8", "surrogatepass") if isinstance(label, str) else label
        return 2, family(label), type(label).__name__ * (family(label) == "an object"), value

    unique = list({key(label): label for label in labels}.values())
    if not ranks and set(map(type, unique)) in ({int}, {str}):
        return tuple(sorted(unique))  # type: ignore[type-var]
    try:
        return tuple(sorted(unique, key=rank))
    except TypeError:
        # Objects that have no order of their own still need the same one in every batch.
        return tuple(sorted(unique, key=lambda label: (*rank(label)[:-1], repr(label))))


def agreed_order(first: Order, second: Order) -> Order:
    """Batches that declare different orders have none together."""
    if first is None or second is None:
        return second if first is None else first
    return first if first == second else ()


def of_one_number_type(labels: Sequence[Any], kinds: Iterable[type] = ()) -> tuple[Hashable, ...]:
    """One side's `True` and the other's 2 read better as 1 and 2."""
    kinds = {*kinds, *map(type, labels)} - {type(None)}
    if len(kinds) > 1 and kinds <= {bool, int, float}:
        return tuple(
            label
            if label is None or is_score(label) or abs(label) >= _INTEGER_LIMIT
            else int(label)
            for label in labels
        )
    return tuple(labels)


def joined(
    parts: Sequence[tuple[Hashable, ...]], declared: Order
) -> tuple[tuple[Hashable, ...], list[Integers | None]]:
    """The labels of a sum, and the places of each part's among them, if they move."""
    first = next(filter(None, parts), ())
    kinds: set[type] = set()
    for part in {id(part): part for part in parts}.values():
        kinds.update(map(type, part))
    if all(part is first or not part or same(part, first) for part in parts):
        return of_one_number_type(first, kinds), [None] * len(parts)
    labels = ordered((label for part in reversed(parts) for label in part), declared or ())
    found = positions(labels)
    moves = (np.fromiter(map(found.__getitem__, map(key, part)), np.int64) for part in parts)
    return of_one_number_type(labels, kinds), list(moves)


def check_classes(found: Sequence[Hashable], names: Sequence[str]) -> None:
    """For the classes that the core found in these two arguments, in its order."""
    examples = _examples(found)
    if len(examples) > 1:
        check_one_family(examples, f"{names[0]} and {names[1]}")
    for label in examples:
        _check_size(label, names[:2])


def check_groups(found: Sequence[Hashable]) -> Sequence[Hashable]:
    """Groups may be of any families, but one day as a date and as a timestamp would be two.

    Returns a label of each family.
    """
    examples = _examples(found)
    for label in examples:
        _check_size(label, ["by"])
    times = [label for label in examples if isinstance(label, _times.TYPES)]
    check_one_family(times, "the keys of by")
    return list({_lineage(label): label for label in examples if label is not None}.values())


def _examples(labels: Sequence[Hashable]) -> Sequence[Hashable]:
    """Enough labels to show every family: the last of each type, unless some may have a zone."""
    last = dict(zip(map(type, labels), labels, strict=False))
    if not last.keys() <= _BUILTIN and any(hasattr(label, "tzinfo") for label in last.values()):
        return labels
    return list(last.values())


def _check_size(example: Hashable, names: Sequence[str]) -> None:
    # The core puts the integers that it cannot hold last, so an example shows them.
    if is_too_large(example):
        raise NotALabelError(example, TOO_LARGE).within(" or ".join(names))


def check_one_family(labels: Sequence[Hashable], where: str) -> None:
    examples = {_lineage(label): label for label in reversed(labels)}
    if len(examples) > 1:
        both = " and ".join(f"{described(label)} ({shown(label)})" for label in examples.values())
        raise TypeError(f"{where} mix {both}, which never match; convert them to one type")
