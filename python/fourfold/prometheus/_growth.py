"""Follow a changing set of tallies, and tell how far each series has grown."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import fourfold as ff
from fourfold._api.tally import changes, lifetime
from fourfold.prometheus._series import Labels, Values, label_names, text, values

_LISTING_ATTEMPTS = 100
# What every version of Prometheus accepts, and PromQL takes without quotes.
_NAME = re.compile(r"(?!__)[A-Za-z_][A-Za-z0-9_]*")
_TAKEN_LABELS = ("cell", "class", "threshold", "instance", "job")


class _Followed:
    """What is known of one tally. It outlives the tally's stay in the mapping."""

    def __init__(self) -> None:
        self.changes, self.has_lost_groups = -1, False
        #: Over its whole life: of the groups that it has or just lost, and of all that it lost.
        self.now: Values = Counter()
        self.departed: Values = Counter()
        #: What has been reported under each key, and at which change.
        self.seen: dict[Labels, tuple[int, Values]] = {}


class TallyGrowth:
    """Each event is reported once under its key, however the mapping changes between reads."""

    def __init__(self, tallies: Mapping[Any, ff.Tally[Any]], label: str | None) -> None:
        self._tallies, self._label = tallies, label
        self._listed: dict[tuple[Labels, ff.Tally[Any]], None] = {}
        self._followed: WeakKeyDictionary[ff.Tally[Any], _Followed] = WeakKeyDictionary()
        self._last: tuple[dict[Any, ff.Tally[Any]], int] = {}, -1

    def read(self, *, only_changed: bool = False) -> Values:
        """The growth since the last read, of every series that is current or that has grown."""
        tallies = _copy(self._tallies)
        growth: Values = Counter()
        is_same = tallies == self._last[0]
        listed = self._listed if is_same else self._list(tallies)
        state = tallies, sum(map(changes, tallies.values()))
        if only_changed and is_same and state[1] == self._last[1]:
            return growth
        followed = {tally: self._follow(tally) for _, tally in self._listed | listed}
        for key, tally in self._listed | listed:
            known = followed[tally]
            change, seen = known.seen.get(key) or (-1, Counter())
            if only_changed and change == known.changes:
                continue
            # A sum of weights may fall by a rounding.
            grown = {each: max(value - seen[each], 0) for each, value in known.now.items()}
            if (key, tally) in listed or any(grown.values()):
                growth.update({(name, key + labels): by for (name, labels), by in grown.items()})
            seen.update(grown)
            known.seen[key] = known.changes, seen
        self._listed, self._last = listed, state
        return growth

    def _follow(self, tally: ff.Tally[Any]) -> _Followed:
        known = self._followed.get(tally) or self._followed.setdefault(tally, _Followed())
        if (change := changes(tally)) != known.changes or known.has_lost_groups:
            present, departed = lifetime(tally, known)
            self._check_labels(present)
            now, gone = values(present), values(departed) if departed else Counter()
            known.departed.update(gone)
            known.now = Counter({each: now[each] + known.departed[each] for each in [*now, *gone]})
            known.changes, known.has_lost_groups = change, bool(gone)
        return known

    def _check_labels(self, result: Any) -> None:
        is_calibration = isinstance(result, ff.Calibration | ff.CalibrationTable)
        names, has_keys = label_names(result), bool(getattr(result, "names", ()))
        for name in names if has_keys else ():
            check_label("by", name)
        every = [*filter(None, [self._label]), *names, *["bin"] * is_calibration]
        if len(set(every)) < len(every):
            raise ValueError(
                f"the labels {', '.join(every)} repeat a name; give label= and the tally's by= "
                "names of their own"
            )

    def _list(self, tallies: dict[Any, ff.Tally[Any]]) -> dict[tuple[Labels, ff.Tally[Any]], None]:
        listed: dict[tuple[Labels, ff.Tally[Any]], None] = {}
        for key, tally in tallies.items():
            if not isinstance(tally, ff.Tally):
                raise TypeError(f"tallies[{key!r}] must be a Tally, not {type(tally).__name__}")
            listed[() if self._label is None else ((self._label, text(key)),), tally] = None
        return listed


def _copy(tallies: Mapping[Any, ff.Tally[Any]]) -> dict[Any, ff.Tally[Any]]:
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
