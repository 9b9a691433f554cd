"""Running counts that many threads add to."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar, final

import numpy as np

from fourfold import _core, _counting, _labels, _rules, _sweeping, _thresholds
from fourfold._confusion import Confusion
from fourfold._counts import Counts
from fourfold._curve import FP, TP
from fourfold._faults import Role
from fourfold._request import Request
from fourfold._rules import Rules
from fourfold._state import public
from fourfold._sweep import Sweep
from fourfold._types import Floats, Integers, Missing, Rows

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

    _predicts: Role
    _rules: Rules
    _is_plain = False
    # Adds a batch to a tally, and turns numbered cells with their counts into a result.
    _absorb: Callable[[Tally[Any], Request], None]
    _result: Callable[[Integers, Integers], _Snapshot]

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
        rules = _two_class_rules(pos_label, neg_label, ignore_label, missing)
        cut = None if threshold is None else _thresholds.number(threshold, "threshold")

        def absorb(tally: Tally[Any], batch: Request) -> None:
            tally._add_four(_counting.four_cells(batch, cut)[0])

        def result(cells: Integers, counts: Integers) -> Counts:
            held = dict(zip(cells.tolist(), counts.tolist(), strict=True))
            return Counts._of((held.get(0, 0), held.get(1, 0), held.get(2, 0), held.get(3, 0)))

        tally = _make(rules, None if cut is None else np.array([cut]), window, absorb, result)
        tally._is_plain = rules.are_plain()
        return tally

    @staticmethod
    def multiclass(
        labels: Iterable[Hashable],
        *,
        window: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
    ) -> Tally[Confusion]:
        """For these classes. Any other label is an error, which keeps memory bounded."""
        rules = _rules.checked(labels=labels, ignore_label=ignore_label, missing=missing)
        classes = rules.allowed
        if not classes:
            raise ValueError(f"labels={labels!r} names no class; list every class that can occur")

        def absorb(tally: Tally[Any], batch: Request) -> None:
            truth, predicted, counts = _counting.matrix(batch, classes)._occupied
            tally._add_cells(truth * len(classes) + predicted, counts)

        def result(cells: Integers, counts: Integers) -> Confusion:
            return Confusion._from_pairs(classes, *np.divmod(cells, len(classes)), counts)

        return _make(rules, None, window, absorb, result)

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
        rules = _two_class_rules(pos_label, neg_label, ignore_label, missing)
        grid = _thresholds.grid(thresholds)

        # Within a class, a cell is numbered by how many thresholds its scores reach.
        def absorb(tally: Tally[Any], batch: Request) -> None:
            flagged = _sweeping.grid_cells(batch, grid)[0]
            counts = np.diff([flagged[FP], flagged[TP]], prepend=0)[:, ::-1].ravel()
            cells = np.flatnonzero(counts).astype(np.int64)
            tally._add_cells(cells, counts[cells])

        def result(cells: Integers, counts: Integers) -> Sweep:
            reached = np.zeros((2, len(grid) + 1), np.int64)
            reached.put(cells, counts)
            fp, tp = reached[:, ::-1].cumsum(axis=1)
            return _sweeping.on_grid(grid, (fp[-1] - fp, fp, tp[-1] - tp, tp))

        return _make(rules, grid, window, absorb, result)

    def update(self, y_true: Rows, y_pred: Rows) -> None:
        """Count a batch. Other threads go on while a large one is counted."""
        if not (self._is_plain and self._add_plain(y_true, y_pred)):
            self._absorb(self, Request(y_true, y_pred, self._predicts, self._rules, is_tally=True))

    def _add_unusual(self, truth: object, prediction: object) -> None:
        """`add` calls this for an event that is not a known label with a label or a float."""
        rows = [np.empty(1, object), np.empty(1, object)]
        rows[0][0], rows[1][0] = truth, prediction
        names = ("truth", "prediction")
        event = Request(rows[0], rows[1], self._predicts, self._rules, names=names, is_tally=True)
        self._absorb(self, event)

    def snapshot(self) -> _Snapshot:
        """What the tally holds now. Later events do not change it."""
        return self._result(*self._held_cells())

    def reset(self) -> _Snapshot:
        """Return what the tally holds and start again, with no event lost in between."""
        return self._result(*self._take_cells())

    def _lifetime(self) -> _Snapshot:
        """Every event since the tally was made, for counters that must never go down."""
        return self._result(*self._lifetime_cells())

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Tally is live and belongs to one process; pickle its snapshot(), and add snapshots"
        )

    def __repr__(self) -> str:
        return f"<Tally holding {self.snapshot()!r}>"


def _two_class_rules(
    pos_label: Hashable, neg_label: Hashable, ignore_label: Hashable, missing: Missing
) -> Rules:
    if (pos_label is None) != (neg_label is None):
        raise ValueError(
            f"pos_label={_labels.shown(pos_label)} and neg_label={_labels.shown(neg_label)} must "
            "come together, so that a mistyped label in one event is caught; give both or neither"
        )
    rules = _rules.checked(
        pos_label=pos_label, neg_label=neg_label, ignore_label=ignore_label, missing=missing
    )
    _rules.check_two_classes(rules, "a tally")
    return rules


def _make(
    rules: Rules,
    thresholds: Floats | None,
    window: timedelta | None,
    absorb: Callable[[Tally[Any], Request], None],
    result: Callable[[Integers, Integers], _Snapshot],
) -> Tally[_Snapshot]:
    two_classes = (0, 1) if rules.positive is None else (rules.negative, rules.positive)
    classes = rules.allowed or two_classes
    positions = _labels.positions(classes)
    positions.pop(_labels.key(rules.ignored), None)
    width = len(classes) if thresholds is None else len(thresholds) + 1
    tally: Tally[_Snapshot] = _core.Tally.__new__(
        Tally, positions, thresholds, width, _slice_nanoseconds(window)
    )
    tally._predicts = "class" if rules.allowed else "binary" if thresholds is None else "score"
    tally._rules, tally._absorb, tally._result = rules, absorb, result
    return tally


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
