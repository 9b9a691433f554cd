"""What a tally does with its events, whichever verb it counts for."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Generic, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from fourfold import _core
from fourfold._api import tally_options as _options
from fourfold._api.tally_groups import NUMBERING, READING, TallyGroups
from fourfold._base import labels as _labels
from fourfold._base.arguments import flag
from fourfold._base.types import Integers, Labels, Rows
from fourfold._core import Counted
from fourfold._counted.groups import Groups
from fourfold._counted.options import Options, Verb, agreed
from fourfold._inputs.request import Request
from fourfold._inputs.run import run
from fourfold._inputs.spec import Spec
from fourfold._results.result import view

_Snapshot = TypeVar("_Snapshot")
_EVENT = "truth", "prediction"


class TallyBase(_core.Tally, Generic[_Snapshot]):
    _spec: Spec
    #: The options that the tally has beyond its verb's.
    _own: dict[str, Any]
    #: What its snapshots remember, which the first batch may add the number of classes to.
    _options: Options
    _groups: TallyGroups | None
    #: These groups were popped, and give up their places at the next chance.
    _popped: list[int]
    #: A full tally that has not aged since this has no empty group, and so refuses at once.
    _full_at: object
    #: For each reader of all events ever, these are the groups that went since it last asked.
    _departed: WeakKeyDictionary[object, Any]

    @classmethod
    def _of(cls, verb: Verb, *, clock: int = 0, **options: Any) -> Self:
        own = {name: options.pop(name) for name in ("window", "weighted", "by", "max_groups")}
        positive, negative = options.get("pos_label"), options.get("neg_label")
        if (positive is None) != (negative is None):
            raise ValueError(
                f"pos_label={_labels.shown(positive)} and neg_label={_labels.shown(negative)} must "
                "come together, so that a mistyped label in one event is caught; give both or "
                "neither"
            )
        if verb == "sweep" and options["thresholds"] is None:
            raise TypeError("thresholds=None would keep every score; pass a grid, such as 101")
        spec = Spec(verb, **options, is_tally=True)
        if not spec.labels and (verb == "confusion" or spec.labels == ()):
            raise ValueError(
                f"labels={options['labels']!r} names no class; list every class that can occur"
            )
        groups = _options.groups(spec, own["by"], own["max_groups"])
        own |= {
            "weighted": flag(own["weighted"], "weighted"),
            "by": (groups and groups.empty.names) or None,
        }
        # The core takes an event by itself if it has one of these labels.
        two_classes = (0, 1) if positive is None else (spec.neg_label, spec.pos_label)
        is_plain = spec.axis is spec.class_axis is None
        positions = _labels.positions(spec.labels or two_classes) if is_plain else {}
        positions.pop(_labels.key(spec.ignore_label), None)
        step = _options.step_nanoseconds(own["window"])
        numbers = None if groups is None else groups.numbers
        tally = _core.Tally.__new__(
            cls,
            spec.core,
            positions,
            numbers,
            own["weighted"],
            step,
            _options.STEPS_A_WINDOW,
            clock,
        )
        tally._spec, tally._own, tally._options, tally._groups = spec, own, spec.options, groups
        tally._popped, tally._full_at, tally._departed = [], None, WeakKeyDictionary()
        if groups is None:
            tally._admit([0])
        elif groups.empty.kind == "classes":
            tally._admitted(Groups("classes", spec.labels or ()))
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
        """
        if by is not None or self._groups is not None:
            by = _options.named_keys(self._names, by, is_event=False)
        if sample_weight is not None:
            self._require_weights()
        self._hold(run(self._spec, y_true, y_pred, sample_weight, frequency, by))

    def _add_as_batch(self, truth: object, prediction: object, by: object, weight: object) -> None:
        """`add` calls this for an event that it cannot place by itself."""

        def row(value: object, has_many: bool = False) -> Any:
            return [value] if has_many else np.fromiter([value], object, 1)

        spec, keys = self._spec, _options.named_keys(self._names, by, is_event=True)
        if spec.class_axis not in (None, 1, -1):
            spec = spec.replaced(class_axis=-1)
        if weight is not None:
            self._require_weights()
        has_columns, weights = spec.axis == 0, None if weight is None else row(weight)
        sides = row(truth, has_columns), row(prediction, has_columns or spec.class_axis is not None)
        self._hold(Request(spec, *sides, weights, None, keys, names=_EVENT).count())

    def _require_weights(self) -> None:
        if not self._own["weighted"]:
            raise ValueError("sample_weight needs a tally of weights; make it with weighted=True")

    def _hold(self, counted: Counted) -> None:
        """Adding the cells is the last step, so a call that raises has added nothing."""
        if self._groups is None and counted.options is self._options:
            self._record(counted.cells)
            return
        before, changes = self._options, self._changes()
        try:
            self._options = agreed(before, counted.options)
            while not self._record(
                counted.cells, counted.groups and self._admitted(counted.groups)
            ):
                # Another thread has removed one of the groups, which was still empty.
                continue
        except BaseException:
            if self._changes() == changes:
                self._options = before
                if self._groups and not changes and self._spec.labels is None:
                    self._remove_empty(self._groups.labels)
            raise

    def _admitted(self, groups: Groups) -> list[int]:
        """The number of each of these groups, which are made if they are new."""
        known = self._groups
        assert known is not None
        if (
            not known.has_room(groups)
            and ((age := self._age()), len(known.labels)) != self._full_at
        ):
            self._remove_empty(known.labels)
            self._full_at = age, len(known.labels)
        with NUMBERING:
            if isinstance(self._spec.threshold, np.ndarray):
                _options.check_columns(groups, known.of(known.labels), len(self._spec.threshold))
            self._admit(numbers := known.admit(groups))
        return numbers

    def _remove_empty(self, among: Iterable[int]) -> None:
        known = self._groups
        assert known is not None
        with READING, NUMBERING:
            numbers, steps, table = self._evict([each for each in among if each in known.labels])
            for reader, earlier in list(self._departed.items()) if len(numbers) else ():
                self._departed[reader] = earlier + self._result(numbers, steps, table)
            known.remove(numbers.tolist())

    def _result(self, numbers: Integers, _steps: Integers, table: _core.Table) -> Any:
        """The result of what the core has read."""
        known, groups, positions = self._groups, None, np.zeros(1, np.int64)
        if known is not None and self._names:
            groups, places = known.of(numbers.tolist()).sorted()
            positions = np.argsort(places).astype(np.int64)
        elif known is not None:
            # Every class or column is there, and the position -1 gives one no rows.
            every, found = (
                list(known.labels),
                {each: at for at, each in enumerate(numbers.tolist())},
            )
            groups, positions = (
                known.of(every),
                np.array([found.get(each, -1) for each in every], np.int64),
            )
        cells = self._spec.core.finished(table.picked(positions))
        return view(Counted(cells, self._options, groups, self._spec.labels))

    def snapshot(self) -> _Snapshot:
        """What the tally holds now. Later events do not change it."""
        with READING:
            result: _Snapshot = self._result(*self._read())
        return result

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
        if (number := self._groups.find(key)) is None:
            raise absent

        def result_of(numbers: Integers, steps: Integers, table: _core.Table) -> Any:
            if not len(numbers):
                raise absent
            self._popped.append(number)
            return self._result(numbers, steps, table)[key]

        return self._take(READING, number, result_of)

    def _remove_popped(self) -> None:
        with READING:
            if self._popped:
                self._remove_empty(set(self._popped))
                self._popped.clear()

    def merge(self, result: _Snapshot) -> None:
        """Add a result, such as a checkpoint or another worker's snapshot, as arriving now.

        Args:
            result: One that this tally could have made. Any other is refused.
        """
        with READING:
            empty = self._result(*self._evict([]))
        self._hold(_options.merged(result, empty, self._spec))

    def _lifetime(self) -> Any:
        """Every event of the present groups, for counters that must never go down."""
        with READING:
            return self._result(*self._read(retired=True))


def lifetime(tally: TallyBase[Any], reader: object) -> tuple[Any, Any]:
    """Every event of the present groups; and of those that went since `reader` last asked, or 0."""
    with READING:
        tally._remove_popped()
        present = tally._lifetime()
        departed, tally._departed[reader] = tally._departed.get(reader, 0), 0
    return present, departed


changes = _core.Tally._changes
