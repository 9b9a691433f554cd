"""The ways into a tally: events, batches, relabels and results."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from fourfold._api import tally_options as _options
from fourfold._api import tally_time as _time
from fourfold._api.tally_base import TallyBase
from fourfold._api.tally_groups import READING
from fourfold._api.tally_time import NO_STEP
from fourfold._base import labels as _labels
from fourfold._base.types import Integers, Rows
from fourfold._core import Counted
from fourfold._counted.options import agreed
from fourfold._inputs.column import Column
from fourfold._inputs.request import Request
from fourfold._inputs.run import run

_Snapshot = TypeVar("_Snapshot")
_EVENT = "truth", "prediction"
_NO_GROUP = 2**63


class _Batch(NamedTuple):
    """Counted rows, with the step of each of their groups if the tally keeps time by its events."""

    counted: Counted
    steps: Integers | None = None
    too_late: int = 0


class TakesEvents(TallyBase, Generic[_Snapshot]):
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
            y_pred: The predicted classes, scores or probabilities, as the tally was made for.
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

    def _keys(
        self, by: object, weights: object, *, is_event: bool
    ) -> dict[Hashable, object] | None:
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
                _options.check_columns(groups, known.shared, self._spec)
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


def _row(value: object, has_many: bool = False) -> Rows:
    return [value] if has_many else np.fromiter([value], object, 1)
