"""Follows a changing set of tallies, and tells how far each series has grown."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import fourfold as ff
from fourfold._api.tally_reads import changes, lifetime
from fourfold.prometheus._series import Labels, Result, Values, key_names, label_names, text, values

Tally: TypeAlias = ff.Tally[Any]
Tallies: TypeAlias = Mapping[Any, Tally]

_LISTING_ATTEMPTS = 100
# Every version of Prometheus accepts such a name, and PromQL takes it without quotes.
_NAME = re.compile(r"(?!__)[A-Za-z_][A-Za-z0-9_]*")
_TAKEN_LABELS = ("cell", "class", "threshold", "instance", "job")


class _Followed:
    """Holds what is known of one tally, also while that tally is out of the mapping."""

    def __init__(self) -> None:
        self.changes = -1
        #: These count the events of the tally's groups, and of those that left since the last read.
        self.present: Values = Counter()
        self.departed: Values = Counter()
        #: For each key of the tally, this has `changes` and `present` as they were last reported.
        self.seen: dict[Labels, tuple[int, Values]] = {}


class TallyGrowth:
    """Each event is reported once under its key, however the mapping changes between reads."""

    def __init__(self, tallies: Tallies, label: str | None) -> None:
        self._tallies, self._label = tallies, label
        self._listed: dict[tuple[Labels, Tally], None] = {}
        self._followed: WeakKeyDictionary[Tally, _Followed] = WeakKeyDictionary()
        self._last: tuple[dict[object, Tally], int] = {}, -1

    def read(self, *, only_changed: bool = False) -> Values:
        """Gives the growth since the last read, of every series that is current or has grown."""
        tallies = _copy(self._tallies)
        growth: Values = Counter()
        is_same = tallies == self._last[0]
        listed = self._listed if is_same else self._list(tallies)
        state = tallies, sum(map(changes, tallies.values()))
        if only_changed and is_same and state[1] == self._last[1]:
            return growth
        current = self._listed | listed
        followed = {
            tally: self._follow(tally) for tally in dict.fromkeys(each for _, each in current)
        }
        for key, tally in current:
            known = followed[tally]
            change, seen = known.seen.get(key) or (-1, Counter())
            if only_changed and change == known.changes and not known.departed:
                continue
            # A sum of weights may fall by a rounding.
            grown = {
                each: max(known.present[each] + known.departed[each] - seen[each], 0)
                for each in {**known.present, **known.departed}
            }
            if (key, tally) in listed or any(grown.values()):
                # Prometheus knows a series by its labels, in whatever order they come.
                for (name, labels), events in grown.items():
                    growth[name, tuple(sorted(key + labels))] += events
            known.seen[key] = known.changes, known.present
        self._listed, self._last = listed, state
        return growth

    def _follow(self, tally: Tally) -> _Followed:
        known = self._followed.get(tally) or self._followed.setdefault(tally, _Followed())
        if (change := changes(tally)) != known.changes or known.departed:
            present, departed, keeps_time = lifetime(tally, known)
            self._check_labels(present[0])
            known.changes, known.present = change, values(*present, keeps_time)
            known.departed = Counter()
            for events, retracted in departed:
                known.departed.update(values(events, retracted, keeps_time))
        return known

    def _check_labels(self, result: Result) -> None:
        is_calibration = isinstance(result, ff.Calibration | ff.CalibrationTable)
        names = label_names(result)
        for name in key_names(result):
            check_label("by", name)
        every = [*filter(None, [self._label]), *names, *["bin"] * is_calibration]
        if len(set(every)) < len(every):
            raise ValueError(
                f"the labels {', '.join(every)} repeat a name; give label= and the tally's by= "
                "names of their own"
            )

    def _list(self, tallies: dict[object, Tally]) -> dict[tuple[Labels, Tally], None]:
        listed: dict[tuple[Labels, Tally], None] = {}
        for key, tally in tallies.items():
            if not isinstance(tally, ff.Tally):
                raise TypeError(f"tallies[{key!r}] must be a Tally, not {type(tally).__name__}")
            listed[() if self._label is None else ((self._label, text(key)),), tally] = None
        return listed


def _copy(tallies: Tallies) -> dict[object, Tally]:
    # A dict is copied in one step. Another thread may change any other mapping part-way.
    for _ in range(_LISTING_ATTEMPTS - 1):
        try:
            return dict(tallies)
        except (RuntimeError, KeyError):
            continue
    return dict(tallies)


def check_name(argument: str, name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"{argument} must be text, not {name!r}")
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"{argument}={name!r} is not a Prometheus name: use ASCII letters, digits and "
            "underscores, and start with a letter"
        )


def check_label(argument: str, name: object) -> None:
    check_name(argument, name)
    if name in _TAKEN_LABELS:
        raise ValueError(f"{argument}={name!r} is taken: avoid {', '.join(_TAKEN_LABELS)}")
