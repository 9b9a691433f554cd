"""The groups of a tally: the number that the core knows each by, and the limit on them."""

from __future__ import annotations

import os
import threading
from collections.abc import Hashable, Sequence
from itertools import count

import numpy as np

from fourfold._base import labels as _labels
from fourfold._results.rows import Kind, Rows, identity, reordered

#: Held while any tally's groups are changed or listed. Counting rows never needs it.
LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release
    )


class Groups:
    """Keys come and go, up to `most`. Columns and classes are those of the first batch."""

    def __init__(self, kind: Kind, names: tuple[Hashable, ...], most: int | None) -> None:
        self.kind, self.names, self.most = kind, names, most
        #: By each label's identity. The core looks an event's key up here.
        self.ids: dict[Hashable, int] = {}
        #: The order that each key's column declared, if one did.
        self.orders: list[Sequence[Hashable] | None] = [None] * len(names)
        self._labels: dict[int, Hashable] = {}
        self._terms, self._numbers = Rows(kind, (), names).terms(), count()
        self._listed: tuple[Rows, list[int]] | None = None

    def unknown(self, rows: Rows) -> list[Hashable]:
        """Also refuses rows that cannot join these."""
        pairs = zip(rows.labels, rows.identities(), strict=True)
        unknown = [label for label, same in pairs if same not in self.ids]
        if unknown or self.kind != "groups":
            self._terms.agreed(rows.terms())
        return unknown

    def find(self, label: object) -> list[int]:
        """Its number, if it has one."""
        number = self.ids.get(identity(label, len(self.names)))
        return [] if number is None else [number]

    def declare(self, key: int, order: Sequence[Hashable] | None) -> None:
        if order and order != self.orders[key]:
            with LOCK:
                self.orders[key], self._listed = order, None

    def is_full(self, more: int) -> bool:
        return self.most is not None and len(self.ids) + more > self.most

    def admit(self, rows: Rows) -> list[int]:
        """The number of each row, of which those that are unknown get one."""
        identities = rows.identities()
        if unknown := self.unknown(rows):
            if self.is_full(len(unknown)):
                raise ValueError(
                    f"by has {len(unknown):,} new keys ({_labels.listed(unknown)}), and the tally "
                    f"holds {len(self.ids):,} of max_groups={self.most:,}; nothing was counted: "
                    "raise max_groups, or pop() the groups that are done"
                )
            self._terms, self._listed = self._terms.agreed(rows.terms()), None
            for label, same in zip(rows.labels, identities, strict=True):
                if same not in self.ids:
                    number = next(self._numbers)
                    self._labels[number], self.ids[same] = label, number
        return [self.ids[same] for same in identities]

    def remove(self, ids: Sequence[int]) -> Rows:
        self._listed = None
        rows = self.rows([self._labels.pop(number) for number in ids])
        for same in rows.identities():
            del self.ids[same]
        return rows

    def rows(self, labels: Sequence[Hashable]) -> Rows:
        return Rows(self.kind, tuple(labels), self.names)

    def listed(self) -> tuple[Rows, list[int]]:
        """In the order of a verb's table, with their numbers."""
        if self._listed is None:
            rows, ids = self.rows(list(self._labels.values())), np.array(list(self._labels), int)
            if self.kind == "groups":
                rows, places = reordered(rows, self.orders)
                ids[places] = ids.copy()
            self._listed = rows, ids.tolist()
        return self._listed
