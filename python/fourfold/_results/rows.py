"""The rows of a table: what they are, and their labels."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.types import Integers
from fourfold._results.body import Places
from fourfold._storage.state import Reader

Kind: TypeAlias = Literal["classes", "columns", "groups"]
Labels: TypeAlias = tuple[Any, ...]

_WAYS_OUT = {
    "classes": "TN would be wrong; give every batch the same labels=, or add the Confusion objects",
    "columns": "count the same columns in every batch",
}


class Rows:
    """With several `names`, each label is a tuple of one key for each."""

    __slots__ = ("_positions", "kind", "labels", "names")

    def __init__(self, kind: Kind, labels: Labels, names: tuple[Hashable, ...] = ()) -> None:
        self.kind, self.labels, self.names = kind, labels, names
        self._positions: dict[Hashable, int] | None = None

    def keys(self) -> list[Labels]:
        """The labels, as a column for each key."""
        if len(self.names) < 2:
            return [self.labels]
        return list(zip(*self.labels, strict=True)) or [()] * len(self.names)

    def identities(self) -> list[Hashable]:
        """Equal for labels that are the same."""
        keys = [map(_labels.key, key) for key in self.keys()]
        return list(zip(*keys, strict=True) if len(keys) > 1 else keys[0])

    def position(self, label: object) -> int | None:
        if self._positions is None:
            self._positions = {each: at for at, each in enumerate(self.identities())}
        return self._positions.get(identity(label, len(self.names)))

    def find(self, label: object) -> int:
        position = self.position(label)
        if position is None:
            known = _labels.listed(self.labels)
            raise KeyError(f"{_labels.shown(label)} is not among the {self.kind}: {known}")
        return position

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rows):
            return NotImplemented
        is_alike = (self.kind, self.names) == (other.kind, other.names)
        return is_alike and self.identities() == other.identities()

    def terms(self) -> Rows:
        """For groups, only a time of each key, to show its family."""
        if self.kind != "groups":
            return self
        return Rows(self.kind, tuple(map(_labels.check_groups, self.keys())), self.names)

    def agreed(self, other: Rows) -> Rows:
        if self.kind != other.kind:
            raise ValueError(f"a table of {self.kind} and a table of {other.kind} do not add")
        if self.names != other.names:
            raise ValueError(
                f"tables whose keys are named {self.names} and {other.names} do not add; give by= "
                "the same names, in the same order, in every batch"
            )
        if self.kind == "groups":
            pairs = zip(self.labels, other.labels, strict=True)
            times = (_labels.check_groups([*own, *more]) for own, more in pairs)
            return Rows(self.kind, tuple(times), self.names)
        # A tally that has had no batch knows none.
        if not (self.labels and other.labels):
            return self if self.labels else other
        if self.labels != other.labels and set(self.identities()) != set(other.identities()):
            raise ValueError(
                f"tables of different {self.kind} ({_labels.listed(self.labels)} against "
                f"{_labels.listed(other.labels)}) do not add: {_WAYS_OUT[self.kind]}"
            )
        return self

    def write(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"rows": self.kind, "labels": self.labels}
        return (
            fields | {"format": 2, "names": self.names}
            if self.names or None in self.labels
            else fields
        )

    @staticmethod
    def read(state: Reader) -> Rows:
        kind = state.choice("rows", get_args(Kind))
        names = state.labels("names") if state.has("names") else ()
        labels = state.labels(or_none=state.has("names"))
        fits = all(isinstance(each, tuple) and len(each) == len(names) for each in labels)
        state.require(len(names) < 2 or fits, "a label does not have one key for each name")
        return Rows(kind, labels, names)


def identity(label: object, keys: int) -> Hashable:
    """Of a label that is asked for. What cannot be a label equals none."""
    try:
        if keys > 1 and isinstance(label, tuple):
            return tuple(map(_labels.key, map(_labels.plain, label)))
        plain = _labels.plain(label)
    except _labels.NotALabelError:
        return object()
    # The stored format lets a tuple hold None, which rows would call missing.
    return label if plain is None and isinstance(label, tuple) else _labels.key(plain)


def joined(parts: Sequence[Rows]) -> tuple[Rows, Sequence[Places]]:
    """The rows of a sum, and the places of each part's among them."""
    kind, names = parts[0].kind, parts[0].names
    if len(names) < 2 or all(part.labels == parts[0].labels for part in parts):
        labels, places = _labels.joined([part.labels for part in parts])
        return Rows(kind, labels, names), places
    every = Rows(kind, tuple(label for part in parts for label in part.labels), names)
    rows, among = reordered(every, [None] * len(names))
    return rows, np.split(among, np.cumsum([len(part.labels) for part in parts[:-1]]))


def reordered(rows: Rows, orders: Sequence[Sequence[Hashable] | None]) -> tuple[Rows, Integers]:
    """The distinct rows sorted, each key in its declared order if it has one; and their places."""
    keys = []
    for key, declared in zip(rows.keys(), orders, strict=True):
        labels = _labels.ordered(reversed(key), declared or ())
        keys.append((labels, _labels.places(key, labels)))
    return of_keys(rows.kind, rows.names, keys)


def of_keys(
    kind: Kind,
    names: tuple[Hashable, ...],
    keys: Sequence[tuple[Labels, Integers]],
    *,
    are_sorted: bool = False,
) -> tuple[Rows, Integers]:
    """From each key's labels and each row's position among them: sorted rows, and their places."""
    positions = np.array([each for _, each in keys])
    places = np.arange(positions.shape[1], dtype=np.int64)
    if not are_sorted:
        order = np.lexsort(positions[::-1])
        is_new = np.diff(positions[:, order], prepend=-1).any(axis=0)
        positions, places[order] = positions[:, order[is_new]], np.cumsum(is_new) - 1
    columns = zip(keys, positions.tolist(), strict=True)
    parts = [map(labels.__getitem__, each) for (labels, _), each in columns]
    labels = tuple(zip(*parts, strict=True) if len(parts) > 1 else parts[0])
    return Rows(kind, labels, names), places
