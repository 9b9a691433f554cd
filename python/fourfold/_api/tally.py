"""Running counts that many threads add to."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar, final

import numpy as np

from fourfold import _core
from fourfold._api.counting import body_for, result_for
from fourfold._base import labels as _labels
from fourfold._base.public import public
from fourfold._base.types import Missing, Rows
from fourfold._inputs import thresholds as _thresholds
from fourfold._inputs.flat import unwrapped
from fourfold._inputs.request import Request
from fourfold._inputs.spec import Spec, Verb, check_two_classes, checked
from fourfold._results.confusion import Confusion
from fourfold._results.counts import Counts
from fourfold._results.sweep import Sweep

_Snapshot = TypeVar("_Snapshot", Counts, Confusion, Sweep)


@final
@public
class Tally(_core.Tally, Generic[_Snapshot]):
    """Counts events as they come, exactly, from any number of threads and in bounded memory.

    Make one with `binary`, `multiclass` or `scores`. A call that raises changes nothing. With
    `window=`, a snapshot holds the recent past only: never an event older than the window, and
    always those of its last 59/60.

    >>> import fourfold as ff
    >>> tally = ff.Tally.binary()
    >>> tally.add(True, True)
    >>> tally.update([1, 0, 0], [0, 0, 1])
    >>> tally.snapshot()
    Counts(tp=1, fp=1, fn=1, tn=1)
    """

    _spec: Spec

    if not TYPE_CHECKING:

        def __new__(cls, *_: object, **__: object) -> NoReturn:
            raise TypeError("make a Tally with Tally.binary(), .multiclass() or .scores()")

    @staticmethod
    def binary(
        *,
        pos_label: Hashable = None,
        neg_label: Hashable = None,
        threshold: float | None = None,
        window: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
    ) -> Tally[Counts]:
        """For two classes. With `threshold`, predictions are scores."""
        options = {"threshold": threshold, "ignore_label": ignore_label, "missing": missing}
        return Tally._of(_of_two_classes("count", pos_label, neg_label, **options), window)

    @staticmethod
    def multiclass(
        labels: Iterable[Hashable],
        *,
        window: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
    ) -> Tally[Confusion]:
        """For these classes. Any other label is an error, which keeps memory bounded."""
        spec = checked("confusion", labels=labels, ignore_label=ignore_label, missing=missing)
        if not spec.allowed:
            raise ValueError(f"labels={labels!r} names no class; list every class that can occur")
        return Tally._of(spec, window)

    @staticmethod
    def scores(
        thresholds: int | Rows,
        *,
        pos_label: Hashable = None,
        neg_label: Hashable = None,
        window: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
    ) -> Tally[Sweep]:
        """For scores, counted at each of these thresholds, or at this many from 0 to 1."""
        options = {"ignore_label": ignore_label, "missing": missing}
        grid = _thresholds.grid(thresholds)
        return Tally._of(
            _of_two_classes("sweep", pos_label, neg_label, thresholds=grid, **options), window
        )

    @staticmethod
    def _of(spec: Spec, window: timedelta | None) -> Tally[Any]:
        two_classes = (0, 1) if spec.positive is None else (spec.negative, spec.positive)
        positions = _labels.positions(spec.allowed or two_classes)
        positions.pop(_labels.key(spec.ignored), None)
        tally: Tally[Any] = _core.Tally.__new__(
            Tally, spec.core, positions, _slice_nanoseconds(window)
        )
        tally._spec = spec
        return tally

    def update(self, y_true: Rows, y_pred: Rows) -> None:
        """Count a batch. Other threads go on while a large one is counted."""
        if self._add_fast(y_true, y_pred):
            return
        core, flat = self._spec.core, (y_true, y_pred, None, None, None)
        if core.are_flat(*flat) or ((flat := unwrapped(*flat)) and core.are_flat(*flat)):  # type: ignore[assignment]
            try:
                return self._add_rows((flat[0], flat[1], None, None, ()))
            except (_core.Fault, _labels.NotALabelError):
                # The full path finds it again, and knows the names for its message.
                pass
        names = "y_true", "y_pred"
        Request(self._spec, y_true, y_pred, names=names, is_tally=True).run(self._add_rows)

    def _add_unusual(self, truth: object, prediction: object) -> None:
        """`add` calls this for an event that is not a known label with a label or a float."""
        rows = [np.empty(1, object), np.empty(1, object)]
        rows[0][0], rows[1][0] = truth, prediction
        Request(self._spec, *rows, names=("truth", "prediction"), is_tally=True).run(self._add_rows)

    def _result(self, cells: Any) -> _Snapshot:
        result: _Snapshot = result_for(self._spec, body_for(self._spec, cells), None)
        return result

    def snapshot(self) -> _Snapshot:
        """What the tally holds now. Later events do not change it."""
        return self._result(self._held())

    def reset(self) -> _Snapshot:
        """Return what the tally holds and start again, with no event lost in between."""
        return self._result(self._taken())

    def _lifetime(self) -> _Snapshot:
        """Every event since the tally was made, for counters that must never go down."""
        return self._result(self._ever())

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Tally is live and belongs to one process; pickle its snapshot(), and add snapshots"
        )

    def __repr__(self) -> str:
        return f"<Tally holding {self.snapshot()!r}>"


def lifetime(tally: Tally[_Snapshot]) -> _Snapshot:
    return tally._lifetime()


def _of_two_classes(verb: Verb, pos_label: Hashable, neg_label: Hashable, **options: Any) -> Spec:
    if (pos_label is None) != (neg_label is None):
        raise ValueError(
            f"pos_label={_labels.shown(pos_label)} and neg_label={_labels.shown(neg_label)} must "
            "come together, so that a mistyped label in one event is caught; give both or neither"
        )
    spec = checked(verb, pos_label=pos_label, neg_label=neg_label, **options)
    check_two_classes(spec, "a tally")
    return spec


def _slice_nanoseconds(window: timedelta | None) -> int:
    if window is None:
        return 0
    if not isinstance(window, timedelta):
        problem = "has no unit" if type(window) in (int, float) else "is not a datetime.timedelta"
        raise TypeError(f"window={window!r} {problem}; pass one such as timedelta(minutes=5)")
    microseconds = window // timedelta(microseconds=1)
    if microseconds <= 0:
        raise ValueError(f"window={window!r} could hold no event; pass a positive length of time")
    return min(microseconds * 1000 // _core.WINDOW_SLICES, 2**63)
