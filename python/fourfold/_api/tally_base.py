"""What a tally does with its events, whichever verb it counts for."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from datetime import timedelta
from typing import Any, Generic, NamedTuple, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from fourfold import _core
from fourfold._api import tally_options as _options
from fourfold._api import tally_time as _time
from fourfold._api.tally_groups import NUMBERING, READING, TallyGroups
from fourfold._api.tally_time import NO_STEP, Timing
from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.arguments import flag
from fourfold._base.types import DType, Integers, Labels, Rows
from fourfold._core import Counted
from fourfold._counted.groups import Groups
from fourfold._counted.options import Options, Verb, agreed
from fourfold._inputs.column import Column
from fourfold._inputs.request import Request
from fourfold._inputs.run import run
from fourfold._inputs.spec import Spec
from fourfold._results.result import view

_Snapshot = TypeVar("_Snapshot")
_EVENT = "truth", "prediction"
_NO_GROUP = 2**63
_OWN_OPTIONS = ("window", "step", "weighted", "by", "max_groups")


class _Batch(NamedTuple):
    """Counted rows, with the step of each of their groups if the tally keeps time by its events."""

    counted: Counted
    steps: Integers | None = None
    too_late: int = 0


class TallyBase(_core.Tally, Generic[_Snapshot]):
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
        groups = _options.groups(spec, own["by"], own["max_groups"])
        timing = _time.timing(own["window"], own["step"])
        own |= {
            "weighted": flag(own["weighted"], "weighted"),
            "by": (groups and groups.names) or None,
            "step": timing.step,
        }
        # The core takes an event by itself if it has one of these labels.
        two_classes = (0, 1) if positive is None else (spec.neg_label, spec.pos_label)
        is_plain = spec.axis is spec.class_axis is None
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

    def update(
        self,
        y_true: Rows,
        y_pred: Rows,
        *,
        by: object = None,
        sample_weight: Rows | None = None,
        frequency: Rows | None = None,
        at: object = None,
    ) -> None:
        """Count a batch. Other threads go on while a large one is counted.

        Args:
            y_true: The true classes.
            y_pred: The predictions, as the tally's verb takes them.
            by: For each of the tally's names a column of keys, or one key that stands for every
                row: as a mapping, a data frame, or a tuple in the names' order. With one name, a
                tuple is one key, as it is in `add`.
            sample_weight: Each row's weight, in a tally made with `weighted=True`.
            frequency: How many rows each row stands for, a whole number.
            at: Each row's time, or one for all, in a tally made with `step`. By default it is now.
        """
        if at is None and self._timing.step is None:
            if by is not None or sample_weight is not None or self._groups is not None:
                by = self._keys(by, sample_weight, is_event=False)
            self._hold(run(self._spec, y_true, y_pred, sample_weight, frequency, by))
        else:
            self._hold(*self._batch(y_true, y_pred, by, sample_weight, frequency, self._when(at)))

    def _add_as_batch(
        self, truth: object, prediction: object, by: object, weight: object, at: object
    ) -> None:
        """`add` calls this for an event that it cannot place by itself."""
        step = None if at is None and self._timing.step is None else self._step_of(at)
        self._hold(*self._batch(truth, prediction, by, weight, None, step, _EVENT, is_event=True))

    def _step_of(self, at: object) -> int:
        self._timing.require_step("at")
        return _time.step_of(self, at, drops_missing=self._spec.missing == "drop")

    def _when(self, at: object) -> Column | int | None:
        if at is None and self._timing.step is None:
            return None
        self._timing.require_step("at")
        return _time.steps_of(self, at, drops_missing=self._spec.missing == "drop")

    def _keys(self, by: object, weights: object, *, is_event: bool) -> dict[Any, Any] | None:
        keys = _options.named_keys(self._names, by, is_event=is_event)
        if weights is not None and not self._own["weighted"]:
            raise ValueError("sample_weight needs a tally of weights; make it with weighted=True")
        return keys

    def _batch(
        self,
        truth: Any,
        prediction: object,
        by: object,
        weights: object,
        frequency: object,
        when: Column | int | None,
        names: tuple[str, str] | None = None,
        *,
        is_event: bool = False,
    ) -> _Batch:
        """Counts rows, or one event, at the step `when` or at each row's own."""
        spec, keys = self._spec, self._keys(by, weights, is_event=is_event)
        if is_event:
            if spec.class_axis not in (None, 1, -1):
                spec = spec.replaced(class_axis=-1)
            truth = _row(truth, spec.axis is not None)
            prediction = _row(prediction, spec.axis is not None or spec.class_axis is not None)
            weights, frequency = (None if n is None else _row(n) for n in (weights, frequency))
        column = when if isinstance(when, Column) else None
        request = Request(
            spec, truth, prediction, weights, frequency, keys, names=names, steps=column
        )
        if when is None:
            return _Batch(request.count())
        each = when.data if isinstance(when, Column) else when
        counted, steps = _time.split(request.count(), when)
        first = self._first_step(steps)
        if np.all(steps >= first):
            return _Batch(counted, steps)
        late = _time.rows_before(first, each, request.shape[0], frequency)
        return _Batch(*_time.from_step(first, counted, steps), late)

    def _first_step(self, steps: Integers) -> int:
        """The first step of the window, once it has moved on to these."""
        newest = int(steps.max(initial=self._age()[0]))
        return max(newest - self._timing.window, NO_STEP) + 1

    def _hold(self, counted: Counted, steps: Integers | None = None, too_late: int = 0) -> None:
        """Adding the cells is the last step, so a call that raises has added nothing."""
        groups, options, is_auto = counted.groups, counted.options, self._spec.is_auto
        if steps is groups is None and options is self._options and not is_auto:
            self._record(counted.cells)
            return
        before, types, changes = self._options, self._score_types, self._changes()
        try:
            self._options = agreed(before, options)
            if is_auto and len(counted.cells) and counted.score_type not in types:
                self._score_types |= {counted.score_type}
            while not self._record(counted.cells, self._admitted(groups, steps), steps, too_late):
                # Another thread has removed one of the groups, which was still empty.
                continue
        except BaseException:
            if self._changes() == changes:
                self._options, self._score_types = before, types
                if self._groups and not changes and self._spec.labels is None:
                    self._remove_empty(self._groups.labels)
            raise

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
            if isinstance(self._spec.threshold, np.ndarray):
                columns = tuple(dict.fromkeys(groups.keys()[-1]))
                _options.check_columns(columns, known.shared, len(self._spec.threshold))
            self._admit(numbers := known.admit(groups, leaving))
        return numbers

    def _remove_empty(self, among: Iterable[int]) -> None:
        known = self._groups
        assert known is not None
        with READING, NUMBERING:
            present = [each for each in among if each in known.labels]
            ids, steps, retracted = self._read("retracted", present if self._departed else [])
            gone = self._evict(present)
            at = np.flatnonzero(np.isin(ids, gone[0])).astype(np.int64)
            for departed in list(self._departed.values()) if len(gone[0]) else ():
                taken_back = self._result(ids[at], steps[at], retracted.picked(at))
                departed.append((self._result(*gone), taken_back))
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

    def snapshot(self, *, since: object = None, until: object = None) -> _Snapshot:
        """What the tally holds now. Later events do not change it.

        Args:
            since: In a tally made with `step`, only events from this time on. It starts a step.
            until: Only events before this time, which starts a step too.
        """
        steps = self._timing.between(since, until)
        with READING:
            result: _Snapshot = self._result(*self._read("held", None, steps))
        return result

    def history(
        self, period: timedelta | None = None, *, since: object = None, until: object = None
    ) -> Any:
        """The snapshot as a table with one more key, "time", first: the start of each period in UTC.

        Args:
            period: A whole number of steps, by default one. Periods count from 1970 in UTC.
            since: As in `snapshot`.
            until: As in `snapshot`.
        """
        step = self._timing.require_step("history")
        if "time" in self._names:
            raise ValueError('history adds the key "time", and this tally has one; rename it')
        length = self._timing.steps_in(step if period is None else period, "period")
        steps = self._timing.between(since, until)
        with READING:
            return self._result(*self._read("held", None, steps, length), by_time=True)

    def relabel(
        self,
        old: object,
        new: object,
        prediction: object,
        *,
        by: object = None,
        sample_weight: object = None,
        frequency: object = None,
        at: object = None,
    ) -> None:
        """Move an event, or columns of them, from the truth `old` to the truth `new`.

        The other arguments are those that the event was counted with. If the tally holds no such
        event, it is a `ValueError`. One that has left the window is counted in `too_late`.
        """
        if self._own["window"] is not None:
            self._timing.require_step("relabel in a window")
        is_event = _options.is_event(prediction, self._spec)
        step = self._step_of(at) if is_event and at is not None else self._when(at)
        rows = prediction, by, sample_weight, frequency, step
        while True:
            newest = self._age()[0]
            before, after = (
                self._batch(
                    truth if is_event else _options.for_each(truth, prediction, self._spec),
                    *rows,
                    (name, "prediction"),
                    is_event=is_event,
                )
                for name, truth in (("old", old), ("new", new))
            )
            if (refusal := self._exchange(before, after)) is None:
                return
            # Another thread may have moved the window past these events meanwhile.
            if self._age()[0] == newest:
                raise ValueError(f"{refusal}; nothing was changed")

    def _exchange(self, before: _Batch, after: _Batch) -> str | None:
        """Puts one batch in place of the other, or says why it cannot."""
        (old, steps, too_late), (new, new_steps, _) = before, after
        is_alike = old.groups == new.groups and np.array_equal(steps, new_steps)  # type: ignore[arg-type]
        if not (is_alike and np.isclose(old.cells.total(), new.cells.total(), 1e-12, 0)):
            return "old or new is missing or the ignore_label, and the tally holds no such events"
        agreed(self._options, old.options)
        known, groups = self._groups, old.groups
        with READING:
            ids = [0] * (1 if steps is None else len(steps))
            if known is not None:
                ids = [known.numbers.get(each, _NO_GROUP) for each in groups.identities()]
            absent = self._relabel(old.cells, new.cells, ids, steps, too_late)
        if absent is None:
            return None
        where = f" for {_labels.shown(groups.labels[absent])}" if groups is not None else ""
        if steps is not None:
            where += f" in the step from {self._timing.starts([int(steps[absent])])[0]}"
        return (
            f"the tally holds no event, or too few, with that old truth and prediction{where}; "
            "pass the values that it was counted with, and relabel it only once"
        )

    def reset(self) -> _Snapshot:
        """Return what the tally holds and start again, with no event lost in between."""
        return self._take(READING, None, self._result)  # type: ignore[no-any-return]

    def pop(self, key: Hashable) -> Any:
        """Return one group's result and remove the group, which frees its place.

        Args:
            key: The group's label, as in a snapshot. One without events is a `KeyError`.
        """
        if not self._names or self._groups is None:
            raise ValueError(
                "pop needs a tally that has keys; reset() takes all that this one holds"
            )
        self._remove_popped()
        absent = KeyError(f"{_labels.shown(key)} is not among the groups that hold events")
        if not (wanted := self._groups.find(key)):
            raise absent

        def result_of(numbers: Integers, steps: Integers, table: _core.Table) -> Any:
            if not len(numbers):
                raise absent
            self._popped += wanted
            return self._result(numbers, steps, table).overall

        return self._take(READING, wanted, result_of)

    def _remove_popped(self) -> None:
        with READING:
            if self._popped:
                self._remove_empty(set(self._popped))
                self._popped.clear()

    def merge(self, result: _Snapshot, *, at: object = None) -> None:
        """Add a result, such as a checkpoint or another worker's snapshot.

        Args:
            result: One that this tally could have made. Any other is refused.
            at: The time of all its events, in a tally made with `step`. By default it is now.
        """
        with READING:
            empty = self._result(*self._read("held", []))
        counted = _options.merged(result, empty, self._spec)
        if at is None and self._timing.step is None:
            return self._hold(counted)
        counted, steps = _time.split(counted, step := self._step_of(at))
        if step < self._first_step(steps):
            raise ValueError(f"at={_labels.shown(at)} is not in the window; pass a later time")
        return self._hold(counted, steps)


def _row(value: object, has_many: bool = False) -> Any:
    return [value] if has_many else np.fromiter([value], object, 1)


class Lifetime(NamedTuple):
    """What counters that never fall need. Each pair is of events, and of those retracted."""

    #: Every event of the present groups, with its final truth.
    present: tuple[Any, Any]
    #: The same for the groups that went since the reader last asked.
    departed: list[tuple[Any, Any]]
    keeps_time: bool


def lifetime(tally: TallyBase[Any], reader: object) -> Lifetime:
    if tally._spec.is_auto:
        raise ValueError(
            'a tally with thresholds="auto" changes its thresholds, and Prometheus needs fixed '
            "series; give it a grid, such as Tally.scores([0.01, 0.1, 0.5, 0.9])"
        )
    with READING:
        tally._remove_popped()
        present = tally._result(*tally._read("ever")), tally._result(*tally._read("retracted"))
        departed, tally._departed[reader] = tally._departed.get(reader, []), []
    return Lifetime(present, departed, tally._timing.step is not None)


changes = _core.Tally._changes
