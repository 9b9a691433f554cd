"""The rows of a table: what they are, their labels, and their order."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from typing import Literal, TypeAlias

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.types import Integers, Labels, Order

Kind: TypeAlias = Literal["classes", "columns", "groups"]
#: For the position of a key and a text, these are the labels that print as that text.
Spellings: TypeAlias = dict[tuple[int, str], frozenset[Hashable]]

#: A table of classes or columns that has keys too has these as its last key, under this name.
LAST_KEYS = {"classes": "class", "columns": "column"}

_WAYS_OUT = {
    "classes": "TN would be wrong; give every batch the same labels=, or add the Confusion objects",
    "columns": "count the same columns in every batch",
}


class Groups:
    """With several `names`, each label is a tuple of one key for each."""

    __slots__ = ("_orders", "_positions", "kind", "labels", "names")

    def __init__(
        self, kind: Kind, labels: Labels, names: Labels = (), orders: Sequence[Order] = ()
    ) -> None:
        self.kind, self.labels, self.names, self._orders = kind, labels, names, orders
        self._positions: dict[Hashable, int] | None = None

    @property
    def orders(self) -> Sequence[Order]:
        """The order that each key's column declared, as an ordered categorical does."""
        return self._orders or [None] * max(len(self.names), 1)

    def with_labels(self, labels: Iterable[Hashable]) -> Groups:
        return Groups(self.kind, tuple(labels), self.names, self._orders)

    def keys(self) -> list[Labels]:
        """The labels, as a column for each key."""
        if len(self.names) < 2:
            return [self.labels]
        return [tuple([label[at] for label in self.labels]) for at in range(len(self.names))]

    @staticmethod
    def of_keys(
        kind: Kind, keys: Sequence[Labels], names: Labels, orders: Sequence[Order]
    ) -> Groups:
        """The reverse of `keys`. Classes or columns alone need no name."""
        if len(keys) > 1:
            return Groups(kind, tuple(zip(*keys, strict=True)), names, orders)
        return Groups(kind, keys[0], names, orders) if kind == "groups" else Groups(kind, keys[0])

    def only(self, kept: Sequence[int]) -> Groups:
        """Each label with just the keys at these positions, so that labels may repeat."""
        keys, names, orders = self.keys(), self.names, self.orders
        kind = self.kind if len(keys) - 1 in kept else "groups"
        keys, orders = [keys[at] for at in kept], [orders[at] for at in kept]
        return Groups.of_keys(kind, keys, tuple(names[at] for at in kept), orders)

    def completed(self, shared: Labels, among: Integers) -> tuple[Groups, Integers]:
        """Like `sorted`, with all the classes or columns for each group.

        `among` has the position of each label's own among them.
        """
        if len(self.names) < 2:
            return Groups(self.kind, shared), among
        outer, places = self.only(range(len(self.names) - 1)).sorted()
        keys = [tuple([label for label in key for _ in shared]) for key in outer.keys()]  # noqa: SIM118
        keys, orders = [*keys, shared * len(outer.labels)], [*outer.orders, shared]
        return Groups.of_keys(self.kind, keys, self.names, orders), places * len(shared) + among

    def identities(self) -> Sequence[Hashable]:
        """These are equal for labels that are the same, such as a text and its bytes."""
        keys = self.keys()
        if not any(issubclass(kind, bytes) for key in keys for kind in set(map(type, key))):
            return self.labels
        plain = [map(_labels.key, key) for key in keys]
        return tuple(zip(*plain, strict=True) if len(plain) > 1 else plain[0])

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
        if not isinstance(other, Groups):
            return NotImplemented
        is_alike = (self.kind, self.names) == (other.kind, other.names)
        return is_alike and self.identities() == other.identities()

    def sorted(self) -> tuple[Groups, Integers]:
        """The distinct groups in their order, and the place of each label among them."""
        columns, positions = [], []
        for key, declared in zip(self.keys(), self.orders, strict=True):
            distinct = tuple(dict.fromkeys(key))
            columns.append(_labels.ordered(reversed(distinct), declared or ()))
            found = dict(zip(distinct, _labels.places(distinct, columns[-1]).tolist(), strict=True))
            positions.append(np.fromiter(map(found.__getitem__, key), np.int64, len(key)))
        order = np.lexsort(positions[::-1])
        rising = np.array(positions)[:, order]
        is_new, places = np.diff(rising, prepend=-1).any(axis=0), np.empty(len(order), np.int64)
        places[order] = np.cumsum(is_new) - 1
        pairs = zip(map(_labels.of_one_number_type, columns), rising[:, is_new], strict=True)
        keys = [map(column.__getitem__, each.tolist()) for column, each in pairs]
        return self.with_labels(zip(*keys, strict=True) if len(keys) > 1 else keys[0]), places


class Outline:
    """What decides whether a table adds to another, which is little even for many groups."""

    __slots__ = ("examples", "kind", "names", "shared")

    def __init__(self, groups: Groups) -> None:
        self.kind, self.names, keys = groups.kind, groups.names, groups.keys()
        #: The classes or the columns, which every batch must have.
        self.shared = () if groups.kind == "groups" else tuple(dict.fromkeys(keys.pop()))
        #: For each key, a label of each family.
        self.examples = list(map(_labels.check_groups, keys))

    @property
    def mixes_families(self) -> bool:
        return any(len(examples) > 1 for examples in self.examples)

    def agreed(self, other: Outline) -> Outline:
        """The outline of a sum. It is an error if there can be none."""
        if self.kind != other.kind:
            raise ValueError(f"a table of {self.kind} and a table of {other.kind} do not add")
        if self.names != other.names:
            raise ValueError(
                f"tables whose keys are named {self.names} and {other.names} do not add; give by= "
                "the same names, in the same order, in every batch"
            )
        # A tally that has had no batch knows no classes or columns.
        own, others = self.shared or other.shared, other.shared or self.shared
        if own != others and _labels.positions(own).keys() != _labels.positions(others).keys():
            raise ValueError(
                f"tables of different {self.kind} ({_labels.listed(own)} against "
                f"{_labels.listed(others)}) do not add: {_WAYS_OUT[self.kind]}"
            )
        both = object.__new__(Outline)
        both.kind, both.names, both.shared = self.kind, self.names, own
        pairs = zip(self.examples, other.examples, strict=True)
        both.examples = [_labels.check_groups([*first, *second]) for first, second in pairs]
        return both


def identity(label: object, keys: int) -> Hashable:
    """The identity of a label that is asked for. What cannot be a label equals none."""
    try:
        if keys > 1 and isinstance(label, tuple):
            return tuple(map(_labels.key, map(_labels.plain, label)))
        plain = _labels.plain(label)
    except _labels.NotALabelError:
        return object()
    # The stored format lets a tuple hold None, which rows would call missing.
    return label if plain is None and isinstance(label, tuple) else _labels.key(plain)


def joined(parts: Sequence[Groups]) -> tuple[Groups, Sequence[Integers | None]]:
    """The groups of a sum, and the places of each part's among them, if they move."""
    kind, names = parts[0].kind, parts[0].names
    each_key = zip(*(part.orders for part in parts), strict=True)
    orders = [reduce(_labels.agreed_order, declared) for declared in each_key]
    if len(names) < 2 or all(part.labels == parts[0].labels for part in parts):
        labels, places = _labels.joined([part.labels for part in parts], orders[0])
        return Groups(kind, labels, names, orders), places
    every = Groups(kind, tuple(label for part in parts for label in part.labels), names, orders)
    groups, among = every.sorted()
    return groups, np.split(among, np.cumsum([len(part.labels) for part in parts[:-1]]))


def spellings(groups: Groups) -> Spellings:
    found: Spellings = {}
    for at, keys in enumerate(groups.keys()):
        for key in _labels.positions(keys):
            found[at, str(key)] = found.get((at, str(key)), frozenset()) | {key}
    return found


def told_apart(known: Spellings, new: Spellings) -> Spellings:
    """Joins them, but refuses a key that prints as another does, as "7" does beside 7."""
    for text in known.keys() & new.keys():
        if known[text].isdisjoint(new[text]):
            raise ValueError(
                f"the keys {_labels.listed([*known[text], *new[text]])} print alike, but would be "
                "different groups; give by= keys of one type in every batch"
            )
    return known | new
