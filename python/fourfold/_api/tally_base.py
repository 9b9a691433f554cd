"""What every tally holds: its options, its groups, and the core's counts of each."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from fourfold import _core
from fourfold._api import tally_options as _options
from fourfold._api import tally_time as _time
from fourfold._api.tally_groups import NUMBERING, READING, TallyGroups
from fourfold._api.tally_time import Timing
from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.arguments import flag
from fourfold._base.types import DType, Integers, Labels
from fourfold._core import Counted
from fourfold._counted.groups import Groups
from fourfold._counted.options import Options, Verb, agreed
from fourfold._inputs.spec import Spec, kept_axis
from fourfold._results.result import view

_OWN_OPTIONS = ("window", "step", "weighted", "by", "max_groups")
_DEPARTURES_A_SUM = 64


class TallyBase(_core.Tally):
    _spec: Spec
    #: The options that the tally has beyond its verb's.
    _own: dict[str, Any]
    #: What its snapshots remember, which the first batch may add the number of classes to.
    _options: Options
    _groups: TallyGroups | None
    _timing: Timing
    #: The types of the scores that came in batches, to which an "auto" curve rounds thresholds.
    _score_types: frozenset[DType | None]
    #: These groups were popped, and give up their places at the next chance.
    _popped: list[int]
    #: A full tally that has not aged since this has no empty group, and so refuses at once.
    _full_at: object
    #: For each reader of all events ever, these are the groups that went since it last asked.
    _departed: WeakKeyDictionary[object, list[tuple[Any, Any]]]

    @classmethod
    def _of(cls, verb: Verb, *, clock: int = 0, **options: Any) -> Self:
        own = {name: options.pop(name, None) for name in _OWN_OPTIONS}
        positive, negative = options.get("pos_label"), options.get("neg_label")
        if (positive is None) != (negative is None):
            raise ValueError(
                f"pos_label={_labels.shown(positive)} and neg_label={_labels.shown(negative)} must "
                "come together, so that a mistyped label in one event is caught; give both or "
                "neither"
            )
        if verb == "sweep" and options["thresholds"] is None:
            raise TypeError("thresholds=None would keep every score; leave it out, or pass a grid")
        spec = Spec(verb, **options, is_tally=True)
        if not spec.labels and (verb == "confusion" or spec.labels == ()):
            raise ValueError(
                f"labels={options['labels']!r} names no class; list every class that can occur"
            )
        if spec.axis and kept_axis(spec.axis) == 0:
            raise ValueError(
                f"axis={spec.axis} keeps the first axis, and would add up the first row of every "
                "batch, then the second and so on; pass an id for each row as by= instead"
            )
        groups = _options.groups(spec, own["by"], own["max_groups"])
        timing = _time.timing(own["window"], own["step"])
        own |= {
            "weighted": flag(own["weighted"], "weighted"),
            "by": (groups and groups.names) or None,
            "step": timing.step,
        }
        # The core takes an event by itself if it has one of these labels.
        two_classes = (0, 1) if positive is None else (spec.neg_label, spec.pos_label)
        is_plain = spec.axis is None and spec.class_axis is None
        positions = _labels.positions(spec.labels or two_classes) if is_plain else {}
        positions.pop(_labels.key(spec.ignore_label), None)
        numbers = None if groups is None else groups.numbers
        time = timing.step_nanoseconds, timing.window, None if timing.step else clock
        tally = _core.Tally.__new__(cls, spec.core, positions, numbers, own["weighted"], *time)
        tally._spec, tally._own, tally._options, tally._groups = spec, own, spec.options, groups
        tally._timing, tally._score_types = timing, frozenset()
        tally._popped, tally._full_at, tally._departed = [], None, WeakKeyDictionary()
        if groups is None:
            tally._admit([0])
        elif groups.empty.kind == "classes" and not groups.names:
            tally._admitted(Groups("classes", spec.classes or ()))
        return tally

    @property
    def _names(self) -> Labels:
        return self._own["by"] or ()

    def _hold(self, counted: Counted, steps: Integers | None = None, too_late: int = 0) -> None:
        """Adding the cells is the last step that can fail, so an error has added nothing."""
        groups, options, is_auto = counted.groups, counted.options, self._spec.is_auto
        if steps is groups is None and options is self._options and not is_auto:
            self._record(counted.cells)
            return
        before, types, changes = self._options, self._score_types, self._changes()
        try:
            self._options = agreed(before, options)
            if is_auto and len(counted.cells) and counted.score_type not in types:
                self._score_types |= {counted.score_type}
            while not self._added(counted, steps, too_late):
                # Another thread has removed one of the groups, which was still empty.
                continue
        except BaseException:
            if self._changes() == changes:
                self._options, self._score_types = before, types
                if self._groups and not changes and self._spec.labels is None:
                    self._remove_empty(self._groups.labels)
            raise

    def _added(self, counted: Counted, steps: Integers | None, too_late: int) -> bool:
        numbers = self._admitted(counted.groups, steps)
        if self._groups is None or not self._groups.is_overfull:
            return self._record(counted.cells, numbers, steps, too_late)
        # The new groups take the places of some that this batch moves out of the window.
        is_added = self._record(counted.cells, numbers, steps, too_late)
        with suppress(MemoryError):
            self._remove_empty(self._groups.labels)
        return is_added

    def _admitted(self, groups: Groups | None, steps: Integers | None = None) -> list[int]:
        """The number of each of these groups, which are made if they are new."""
        known, leaving = self._groups, set[int]()
        if known is None or groups is None:
            return [0] * (1 if steps is None else len(steps))
        if not known.has_room(groups):
            if ((age := self._age()), len(known.labels)) != self._full_at:
                self._remove_empty(known.labels)
                self._full_at = age, len(known.labels)
            if steps is not None and (newest := int(steps.max())) > age[0]:
                leaving.update(self._expiring(newest))
        with NUMBERING:
            _options.check_columns(groups, known.shared, self._spec)
            self._admit(numbers := known.admit(groups, leaving))
        return numbers

    def _remove_empty(self, among: Iterable[int]) -> None:
        known = self._groups
        assert known is not None
        with READING, NUMBERING:
            present = [each for each in among if each in known.labels]
            ids, steps, retracted = self._read("retracted", present if self._departed else [])
            gone = self._evict(present)
            at = np.flatnonzero(np.isin(ids, gone[0], assume_unique=True)).astype(np.int64)
            for departed in list(self._departed.values()) if len(gone[0]) else ():
                taken_back = self._result(ids[at], steps[at], retracted.picked(at))
                departed.append((self._result(*gone), taken_back))
                # A reader that never asks must not cost memory for each departure of a key.
                if len(departed) % _DEPARTURES_A_SUM == 0:
                    with suppress(TypeError, ValueError):
                        events, retractions = map(sum, zip(*departed, strict=True))
                        departed[:] = [(events, retractions)]
            known.remove(gone[0].tolist())

    def _result(
        self, numbers: Integers, steps: Integers, table: _core.Table, *, by_time: bool = False
    ) -> Any:
        """The result of what the core has read."""
        known, positions = self._groups, np.zeros(1, np.int64)
        groups = None if known is None else known.of(numbers.tolist())
        if by_time:
            groups = _time.joined(self._timing.starts(steps.tolist()), groups)
        if groups is not None:
            if known is None or groups.kind == "groups":
                groups, places = groups.sorted()
            else:
                among = _labels.places(groups.keys()[-1], known.shared)
                groups, places = groups.completed(known.shared, among)
            # The position -1 gives a class or a column no rows.
            positions = np.full(len(groups.labels), -1, np.int64)
            positions[places] = np.arange(len(places))
        cells = self._spec.core.finished(table.picked(positions))
        classes, score_type = self._spec.classes, self._score_type()
        return view(Counted(cells, self._options, groups, classes, None, score_type))

    def _score_type(self) -> DType | None:
        added = zip(("float64", "float32"), self._precisions(), strict=True)
        types = {*self._score_types, *(np.dtype(name) for name, is_seen in added if is_seen)}
        known = [each for each in types if each is not None]
        return _floats.common(known) if known and len(known) == len(types) else None
