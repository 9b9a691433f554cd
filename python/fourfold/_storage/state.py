"""The versioned state that JSON and pickle share. `docs/storage.md` describes the format."""

from __future__ import annotations

import copyreg
import datetime
import json
import math
import reprlib
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any, TypeAlias, TypeVar

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.types import Array, DType, Labels

# A result is written in the first format that can hold it.
_FORMATS = (1, 2, 3)

#: The fields of a stored state, by their keys.
Fields: TypeAlias = dict[str, Any]
_T = TypeVar("_T")
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}


def reduced(kind: type, fields: Fields) -> tuple[object, ...]:
    """What `__reduce__` returns: the public class, and the state for its `__setstate__`."""

    def portable(value: object) -> object:
        # NumPy's own pickles name its private modules.
        if isinstance(value, np.ndarray):
            return value.astype(value.dtype.newbyteorder("<"), copy=False).tobytes()
        return value

    state = _document(kind.__name__, fields, portable)
    return copyreg.__newobj__, (kind,), state  # type: ignore[attr-defined]


def to_json(kind: str, fields: Fields) -> str:
    def portable(value: object) -> object:
        if isinstance(value, np.ndarray):
            numbers = value.tolist()
            for index in np.flatnonzero(np.isinf(value)):
                numbers[index] = str(numbers[index])
            return numbers
        return [_label_to_json(label) for label in value] if isinstance(value, tuple) else value

    return json.dumps(_document(kind, fields, portable), allow_nan=False, separators=(",", ":"))


def _document(kind: str, fields: Fields, portable: Callable[[object], object]) -> Fields:
    return {"format": 1, "type": kind} | {key: portable(each) for key, each in fields.items()}


def portable_options(options: Mapping[str, Labels]) -> dict[str, list[object]]:
    """An option that JSON cannot keep is left out, so that it never stops a result being stored."""
    portable = {}
    for name, values in options.items():
        with suppress(TypeError):
            if values:
                portable[name] = list(map(_label_to_json, values))
    return portable


def _label_to_json(label: object) -> object:
    # A member that equals its value, as those of IntEnum and StrEnum do, is the same label.
    if isinstance(label, Enum) and label == label.value:
        label = label.value
    if label is None or isinstance(label, str | int):
        return label
    if isinstance(label, float):
        return {"float": repr(label)}
    if isinstance(label, bytes):
        return {"bytes": label.hex()}
    if isinstance(label, tuple):
        return {"tuple": [_label_to_json(_part(part)) for part in label]}
    # pandas' subclasses hold nanoseconds, which would be lost and could merge two labels.
    if getattr(label, "nanosecond", 0) or getattr(label, "nanoseconds", 0):
        raise _cannot_keep(label, "has nanoseconds")
    if isinstance(label, datetime.timedelta):
        return {"timedelta": [label.days, label.seconds, label.microseconds]}
    for kind in (datetime.datetime, datetime.date, datetime.time):
        if isinstance(label, kind):
            return {kind.__name__: label.isoformat()}
    raise _cannot_keep(label, f"is a {type(label).__name__}")


def _part(part: object) -> Hashable:
    """Inside a tuple, a value that is read back must still equal the one that was written."""
    plain = _labels.plain(part)
    if plain is not part and (plain is None or plain != part):
        raise _cannot_keep(part, "stands in a tuple")
    return plain


def _cannot_keep(label: object, reason: str) -> TypeError:
    return TypeError(
        f"the label {_labels.shown(label)} {reason}, which JSON cannot keep; use pickle, or count "
        "with text or numbers as labels"
    )


_TAGGED_LABELS: dict[str, Callable[[Any], Hashable]] = {
    "float": float,
    "bytes": bytes.fromhex,
    "tuple": lambda parts: tuple(_part(_label_from_json(part)) for part in parts),
    "timedelta": lambda parts: datetime.timedelta(*parts),
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
}


def _label_from_json(stored: Any) -> Hashable:
    if stored is None or isinstance(stored, str | int):
        return stored
    ((tag, value),) = stored.items()
    label = _TAGGED_LABELS[tag](value)
    # Raises for a value that no row could hold, and that no look-up would find.
    _labels.plain(label)
    return label


def _labels_from_json(stored: object) -> Labels:
    # A pickle holds the labels themselves, in a tuple.
    if not isinstance(stored, list | tuple):
        raise TypeError
    return stored if isinstance(stored, tuple) else tuple(map(_label_from_json, stored))


def damaged(problem: str) -> ValueError:
    return ValueError(f"this is not a whole fourfold result: {problem}")


class Reader:
    """Hands out the fields of a stored state, each checked."""

    def __init__(self, state: object) -> None:
        if not isinstance(state, dict) or "format" not in state:
            raise damaged('it is not an object with a "format"')
        if type(state["format"]) is not int or state["format"] not in _FORMATS:
            raise ValueError(
                f"the result has format {reprlib.repr(state['format'])}, and this version of "
                f"fourfold reads formats up to {_FORMATS[-1]}; upgrade fourfold to open it"
            )
        self._state: Fields = state

    def require(self, holds: object, problem: str) -> None:
        if not holds:
            raise damaged(problem)

    def _field(self, key: str, convert: Callable[[Any], _T]) -> _T:
        self.require(key in self._state, f'"{key}" is missing')
        try:
            return convert(self._state[key])
        except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError):
            raise damaged(f'"{key}" cannot be {reprlib.repr(self._state[key])}') from None

    def choice(self, key: str, choices: tuple[_T, ...]) -> _T:
        by_type = {(type(choice), choice): choice for choice in choices}
        return self._field(key, lambda value: by_type[type(value), value])

    def flag(self, key: str) -> bool:
        return self.choice(key, (False, True))

    def count(self, key: str) -> float:
        """One cell: a float if the result is weighted, and an int if not."""
        weighted = self.flag("weighted")

        def convert(value: Any) -> float:
            if type(value) not in (int, float if weighted else int) or not 0 <= value < math.inf:
                raise ValueError
            return float(value) if weighted else value

        return self._field(key, convert)

    def counts(self, key: str, length: int | None = None) -> Array:
        counts = self.array(key, np.dtype(np.float64 if self.flag("weighted") else np.int64))
        self.require(np.all((counts >= 0) & (counts < math.inf)), f'"{key}" is not all counts')
        self.require(length in (None, len(counts)), f'"{key}" does not have {length} entries')
        return counts

    def positions(self, key: str) -> Array:
        return self.array(key, np.dtype(np.int64))

    def array(self, key: str, dtype: DType) -> Array:
        by_kind: dict[str, set[type]] = {"b": {bool}, "f": {int, float}}
        allowed = by_kind.get(dtype.kind, {int})

        def convert(stored: object) -> Array:
            if isinstance(stored, bytes):
                return np.frombuffer(stored, dtype.newbyteorder("<")).astype(dtype)
            if not isinstance(stored, list):
                raise TypeError
            numbers = [_INFINITIES[each] if type(each) is str else each for each in stored]
            if not set(map(type, numbers)) <= allowed:
                raise TypeError
            array = np.array(numbers, dtype)
            if dtype.itemsize < 8 and array.tolist() != numbers:
                raise ValueError
            return array

        return self._field(key, convert)

    def has(self, key: str) -> bool:
        return key in self._state

    def values(self, key: str) -> Labels:
        """A list of labels that may repeat, or be absent."""
        return self._field(key, _labels_from_json) if self.has(key) else ()

    def options(self, names: tuple[str, ...]) -> dict[str, Labels]:
        def convert(stored: dict[str, object]) -> dict[str, Labels]:
            return {name: _labels_from_json(stored.get(name, ())) for name in names}

        return self._field("options", convert) if self.has("options") else {}

    def labels(self, key: str = "labels", *, or_none: bool = False) -> tuple[Hashable, ...]:
        def convert(given: object) -> tuple[Hashable, ...]:
            stored = _labels_from_json(given)
            if len(_labels.positions(stored)) != len(stored):
                raise ValueError
            if any(_labels.is_missing(each) for each in stored if not (or_none and each is None)):
                raise ValueError
            return stored

        return self._field(key, convert)
