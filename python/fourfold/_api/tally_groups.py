"""The groups of a tally: the number that the core knows each by, and the limit on them."""

from __future__ import annotations

import os
import threading
from collections.abc import Hashable, Iterable, Sequence, Set
from itertools import count

from fourfold._base import labels as _labels
from fourfold._base.types import Labels
from fourfold._counted.groups import Groups, Outline, Spellings, identity, spellings, told_apart

#: Held while any tally is read, or its groups are removed. Adding events never needs it.
READING = threading.RLock()
#: Held for the moment in which groups are found, added or removed. It is taken second.
NUMBERING = threading.RLock()
if hasattr(os, "register_at_fork"):
    for _lock in NUMBERING, READING:
        os.register_at_fork(
            before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
        )


class TallyGroups:
    """Keys come and go, up to `most`. Columns and classes are those of the first batch.

    An interruption may leave a number that has no events, which is harmless.
    """

    def __init__(self, empty: Groups, most: int | None) -> None:
        #: The table's kind, names and declared orders, with no labels.
        self.empty, self.most = empty, most
        #: The number of each label's identity. The core looks an event's key up here.
        self.numbers: dict[Hashable, int] = {}
        self.labels: dict[int, Hashable] = {}
        self._outline, self._unused = Outline(empty), count()
        self._texts: Spellings = {}

    @property
    def names(self) -> Labels:
        """The names of the keys that come with each event."""
        return self.empty.names if self.empty.kind == "groups" else self.empty.names[:-1]

    @property
    def shared(self) -> Labels:
        """The classes or columns that each key has, once they are known."""
        return self._outline.shared

    @property
    def is_overfull(self) -> bool:
        return self.most is not None and len(self.labels) > self.most * (len(self.shared) or 1)

    def find(self, key: object) -> list[int]:
        """The numbers of a key's groups: one, or one for each class or column."""
        own = identity(key, len(self.names))
        keys = own if len(self.names) > 1 and isinstance(own, tuple) else (own,)
        wanted: list[Hashable] = [(*keys, _labels.key(each)) for each in self.shared] or [own]
        return [self.numbers[each] for each in wanted if each in self.numbers]

    def of(self, numbers: Iterable[int]) -> Groups:
        return self.empty.with_labels(map(self.labels.__getitem__, numbers))

    def has_room(self, groups: Groups, leaving: Set[int] = frozenset()) -> bool:
        """The groups numbered in `leaving` give up their places, unless they are among these."""
        if self.most is None:
            return True
        each = 1 if groups.kind == "groups" else len(self.shared or set(groups.keys()[-1]))
        room = self.most * each - len(self.labels)
        if len(groups.labels) <= room:
            return True
        room += len(leaving - set(map(self.numbers.get, groups.identities()))) if leaving else 0
        return len(self._new(groups)) <= max(room, 0)

    def _new(self, groups: Groups) -> list[Hashable]:
        pairs = zip(groups.labels, groups.identities(), strict=True)
        return list({same: label for label, same in pairs if same not in self.numbers}.values())

    def admit(self, groups: Groups, leaving: Set[int]) -> list[int]:
        """The number of each group, of which those that are new get one."""
        identities = groups.identities()
        numbers = list(map(self.numbers.get, identities))
        if None in numbers or (groups.kind != "groups" and len(numbers) != len(self.labels)):
            self._outline = self._checked(groups, leaving)
            for label, same in zip(groups.labels, identities, strict=True):
                if same not in self.numbers:
                    number = next(self._unused)
                    self.labels[number] = label
                    self.numbers[same] = number
        if any(groups.orders):
            pairs = zip(groups.orders, self.empty.orders, strict=True)
            orders = [order or known for order, known in pairs]
            self.empty = Groups(self.empty.kind, (), self.empty.names, orders)
        return list(map(self.numbers.__getitem__, identities))

    def _checked(self, groups: Groups, leaving: Set[int]) -> Outline:
        outline = self._outline.agreed(Outline(groups))
        if not self.has_room(groups, leaving):
            new, each = self._new(groups), len(outline.shared) or 1
            raise ValueError(
                f"by has {len(new) // each:,} new keys ({_labels.listed(new[::each])}), and the "
                f"tally holds {len(self.labels) // each:,} of max_groups={self.most:,}; nothing "
                "was counted: raise max_groups, or pop() the groups that are done"
            )
        if outline.mixes_families:
            known = self._texts or spellings(self.of(self.labels))
            self._texts = told_apart(known, spellings(groups))
        return outline

    def remove(self, numbers: Sequence[int]) -> None:
        for number, same in zip(numbers, self.of(numbers).identities(), strict=True):
            if self.numbers.get(same) == number:
                del self.numbers[same]
            del self.labels[number]
        self._texts = {}
        if not self.labels:
            self._outline = Outline(self.empty)
