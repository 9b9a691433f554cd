"""Running counts that many threads add to."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar, final, overload
from weakref import WeakKeyDictionary

import numpy as np

from fourfold import _core
from fourfold._api import tally_options as _options
from fourfold._api.counting import body_for, result_for, rows_for
from fourfold._api.tally_groups import LOCK, Groups
from fourfold._base import labels as _labels
from fourfold._base.arguments import flag
from fourfold._base.public import public
from fourfold._base.types import Missing, MissingKey, Rows
from fourfold._inputs import flat
from fourfold._inputs import thresholds as _thresholds
from fourfold._inputs.request import Request, needs_exact_scores
from fourfold._inputs.spec import Spec, Verb, check_two_classes, checked
from fourfold._results.rows import Rows as TableRows
from fourfold._storage import state as _state
from fourfold._storage import tables as _tables

if TYPE_CHECKING:
    from typing import TypedDict, Unpack

    import fourfold as ff

    class _Options(TypedDict, total=False):
        window: timedelta | None
        weighted: bool
        max_groups: int | None
        ignore_label: Hashable
        missing: Missing
        missing_key: MissingKey

    class _Two(_Options, total=False):
        pos_label: Hashable
        neg_label: Hashable

    class _Binary(_Two, total=False):
        threshold: float | Rows | None

    class _Multiclass(_Options, total=False):
        class_axis: int | None
        top_k: int | None

    class _Calibration(_Two, total=False):
        class_axis: int | None
        labels: Iterable[Hashable] | None
        logits: bool
        bins: int | Rows


_Snapshot = TypeVar("_Snapshot")
_Names: TypeAlias = str | Iterable[str]
_ONLY_GROUP = [0]


@final
@public
class Tally(_core.Tally, Generic[_Snapshot]):
    """Counts events as they come, exactly, from any number of threads and in bounded memory.

    Make one with `binary`, `multiclass`, `scores` or `calibration`. Its snapshot is what their verb
    gives on the rows that it holds. A call that raises changes nothing. A copy or a pickle counts
    on its own. Each of the four takes its verb's options, and these:

    Args:
        window: Holds the recent past only: never an event older than this, and always those of its
            last 59/60.
        weighted: Takes `sample_weight`, and gives float cells.
        by: The names of the keys that come with each event. Snapshots are then tables.
        max_groups: Refuses a new key past this many groups that hold events; 10,000 by default.

    >>> import fourfold as ff
    >>> tally = ff.Tally.binary()
    >>> tally.add(True, True)
    >>> tally.update([1, 0, 0], [0, 0, 1])
    >>> tally.snapshot()
    Counts(tp=1, fp=1, fn=1, tn=1)
    """

    _spec: Spec
    _own_options: dict[str, Any]
    _groups: Groups | None
    # For each reader of all events ever: the groups that went since it last asked.
    _departed: WeakKeyDictionary[object, Any]

    def __new__(cls, state: Any = None, /, *_: object, **__: object) -> Tally[Any]:
        if not (isinstance(state, dict) and "format" in state):
            raise TypeError(
                "make a Tally with Tally.binary(), .multiclass(), .scores() or .calibration()"
            )
        return Tally._restored(state)

    @overload
    @staticmethod
    def binary(
        *, axis: None = None, by: None = None, **options: Unpack[_Binary]
    ) -> Tally[ff.Counts]: ...
    @overload
    @staticmethod
    def binary(
        *, axis: Literal[0] | None = None, by: _Names | None = None, **options: Unpack[_Binary]
    ) -> Tally[ff.CountsTable]: ...
    @staticmethod
    def binary(
        *,
        pos_label: Hashable = None,
        neg_label: Hashable = None,
        threshold: float | Rows | None = None,
        axis: Literal[0] | None = None,
        by: _Names | None = None,
        max_groups: int | None = None,
        weighted: bool = False,
        window: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
        missing_key: MissingKey = None,
    ) -> Tally[Any]:
        """For two classes, as `count`. `pos_label` and `neg_label` name both, or neither is given.

        >>> import fourfold as ff
        >>> tally = ff.Tally.binary(threshold=0.5, by="shop")
        >>> tally.add(1, 0.9, by="north")
        >>> tally.snapshot()["north"]
        Counts(tp=1, fp=0, fn=0, tn=0)
        """
        return Tally._made("count", **locals())

    @overload
    @staticmethod
    def multiclass(
        labels: Iterable[Hashable], *, by: None = None, **options: Unpack[_Multiclass]
    ) -> Tally[ff.Confusion]: ...
    @overload
    @staticmethod
    def multiclass(
        labels: Iterable[Hashable], *, by: _Names, **options: Unpack[_Multiclass]
    ) -> Tally[ff.ConfusionTable]: ...
    @staticmethod
    def multiclass(
        labels: Iterable[Hashable],
        *,
        class_axis: int | None = None,
        top_k: int | None = None,
        by: _Names | None = None,
        max_groups: int | None = None,
        weighted: bool = False,
        window: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
        missing_key: MissingKey = None,
    ) -> Tally[Any]:
        """For these classes, as `confusion`. Any other is an error, which keeps memory bounded.

        >>> import fourfold as ff
        >>> tally = ff.Tally.multiclass(range(3), class_axis=1)
        >>> tally.update([0, 2], [[2.0, 1.0, 0.0], [0.0, 3.0, 1.0]])
        >>> tally.snapshot().accuracy
        0.5
        """
        return Tally._made("confusion", **locals())

    @overload
    @staticmethod
    def scores(
        thresholds: int | Rows,
        *,
        axis: None = None,
        class_axis: None = None,
        by: None = None,
        **options: Unpack[_Two],
    ) -> Tally[ff.Sweep]: ...
    @overload
    @staticmethod
    def scores(
        thresholds: int | Rows,
        *,
        axis: Literal[0] | None = None,
        class_axis: int | None = None,
        labels: Iterable[Hashable] | None = None,
        by: _Names | None = None,
        **options: Unpack[_Two],
    ) -> Tally[ff.SweepTable]: ...
    @staticmethod
    def scores(
        thresholds: int | Rows,
        *,
        pos_label: Hashable = None,
        neg_label: Hashable = None,
        axis: Literal[0] | None = None,
        class_axis: int | None = None,
        labels: Iterable[Hashable] | None = None,
        by: _Names | None = None,
        max_groups: int | None = None,
        weighted: bool = False,
        window: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
        missing_key: MissingKey = None,
    ) -> Tally[Any]:
        """For scores, as `sweep`: at each of these thresholds, or at this many from 0 to 1.

        >>> import fourfold as ff
        >>> tally = ff.Tally.scores(101)
        >>> tally.update([1, 0], [0.7, 0.4])
        >>> tally.snapshot().at(0.5)
        Counts(tp=1, fp=0, fn=0, tn=1)
        """
        thresholds = _thresholds.grid(thresholds)
        return Tally._made("sweep", **locals())

    @overload
    @staticmethod
    def calibration(
        *, by: None = None, **options: Unpack[_Calibration]
    ) -> Tally[ff.Calibration]: ...
    @overload
    @staticmethod
    def calibration(
        *, by: _Names, **options: Unpack[_Calibration]
    ) -> Tally[ff.CalibrationTable]: ...
    @staticmethod
    def calibration(
        *,
        pos_label: Hashable = None,
        neg_label: Hashable = None,
        class_axis: int | None = None,
        labels: Iterable[Hashable] | None = None,
        logits: bool = False,
        bins: int | Rows = 15,
        by: _Names | None = None,
        max_groups: int | None = None,
        weighted: bool = False,
        window: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
        missing_key: MissingKey = None,
    ) -> Tally[Any]:
        """For probabilities or logits, as `calibration`.

        >>> import fourfold as ff
        >>> tally = ff.Tally.calibration()
        >>> tally.add(1, 0.5)
        >>> tally.snapshot().brier
        0.25
        """
        return Tally._made("calibration", **locals())

    @staticmethod
    def _made(verb: Verb, *, clock: int = 0, **options: Any) -> Tally[Any]:
        own = {name: options.pop(name) for name in ("window", "weighted", "by", "max_groups")}
        positive, negative = options.get("pos_label"), options.get("neg_label")
        if (positive is None) != (negative is None):
            raise ValueError(
                f"pos_label={_labels.shown(positive)} and neg_label={_labels.shown(negative)} must "
                "come together, so that a mistyped label in one event is caught; give both or "
                "neither"
            )
        spec = checked(verb, **options)
        check_two_classes(spec, "a tally")
        if not spec.labels and (verb == "confusion" or spec.labels == ()):
            raise ValueError(
                f"labels={options['labels']!r} names no class; list every class that can occur"
            )
        groups = _options.groups(spec, own["by"], own["max_groups"])
        own |= {
            "weighted": flag(own["weighted"], "weighted"),
            "by": (groups and groups.names) or None,
        }
        # The labels of the events that the core takes by itself.
        two_classes = (0, 1) if positive is None else (spec.neg_label, spec.pos_label)
        is_plain = spec.axis is spec.class_axis is None and not needs_exact_scores(spec)
        positions = _labels.positions(spec.labels or two_classes) if is_plain else {}
        positions.pop(_labels.key(spec.ignore_label), None)
        timing = _options.slice_nanoseconds(own["window"]), clock
        tally: Tally[Any] = _core.Tally.__new__(
            Tally, spec.core, positions, groups.ids if groups else None, own["weighted"], *timing
        )
        tally._spec, tally._own_options, tally._groups = spec, own, groups
        tally._departed = WeakKeyDictionary()
        return tally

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
                row: as a mapping, a data frame, or a tuple in the names' order.
            sample_weight: Each row's weight, in a tally made with `weighted=True`.
            frequency: How many rows each row stands for, a whole number.
        """
        if by is sample_weight is frequency is None and self._groups is None:
            if self._add_fast(y_true, y_pred):
                return
            if sources := flat.sources(self._spec, y_true, y_pred, None, None, None):
                try:
                    if not self._add_few(sources):
                        self._record(self._spec.core.cells(sources)[0], _ONLY_GROUP)
                    return
                except (_core.Fault, _labels.NotALabelError):
                    # The full path finds it again, and knows the names for its message.
                    pass
        keys = _options.named_keys(self._names, by, is_event=False)
        self._add_rows(
            self._spec, (y_true, y_pred, sample_weight, frequency, keys), "y_true", "y_pred"
        )

    def _add_unusual(self, truth: object, prediction: object, by: object, weight: object) -> None:
        """`add` calls this for an event that it cannot place by itself."""

        def row(value: object, has_many: bool = False) -> Any:
            if has_many:
                return [value]
            column = np.empty(1, object)
            column[0] = value
            return column

        spec, keys = self._spec, _options.named_keys(self._names, by, is_event=True)
        if spec.class_axis is not None:
            spec = spec._replace(class_axis=-1)
        sides = row(truth, spec.axis == 0), row(prediction, spec.axis == 0 or bool(spec.class_axis))
        weights = None if weight is None else row(weight)
        self._add_rows(spec, (*sides, weights, None, keys), "truth", "prediction")

    def _add_rows(self, spec: Spec, inputs: tuple[Any, ...], truth: str, prediction: str) -> None:
        if inputs[2] is not None and not self._own_options["weighted"]:
            raise ValueError("sample_weight needs a tally of weights; make it with weighted=True")
        request = Request(spec, *inputs, names=(truth, prediction), is_tally=True)
        table, _, keys, _, are_simple = request.run(request.spec.core.cells)
        if self._groups is None:
            return self._record(table, _ONLY_GROUP)
        if not keys:
            return self._record_groups(table, self._groups.rows(request.spec.labels or ()))
        self._record_groups(table, *rows_for(request, keys, are_simple))
        for at, column in enumerate(request.keys):
            self._groups.declare(at, column.order)
        return None

    def _record_groups(self, table: _core.Table, rows: TableRows, places: Any = None) -> None:
        assert self._groups is not None
        with LOCK:
            groups = self._groups
            if isinstance(self._spec.threshold, np.ndarray):
                _options.check_columns(rows, groups.listed()[0], len(self._spec.threshold))
            if groups.is_full(len(rows.labels)) and groups.is_full(len(groups.unknown(rows))):
                self._drop_empty(None)
            known = len(groups.ids)
            ids = groups.admit(rows)
            try:
                self._record(table, ids if places is None else [ids[at] for at in places.tolist()])
            finally:
                if len(groups.ids) > known and groups.kind == "groups":
                    self._drop_empty(ids)

    def _drop_empty(self, among: list[int] | None) -> None:
        assert self._groups is not None
        ids, cells = self._evict(among)
        if ids:
            rows = self._groups.remove(ids)
            for reader, earlier in list(self._departed.items()):
                self._departed[reader] = earlier + self._result(cells, rows)

    @property
    def _names(self) -> tuple[Hashable, ...]:
        return self._groups.names if self._groups else ()

    def _result(self, cells: Any, rows: TableRows | None) -> Any:
        return result_for(self._spec, body_for(self._spec, cells), rows)

    def _events(self, which: str) -> Any:
        if self._groups is None:
            return self._result(self._read(None, which, False)[1], None)
        with LOCK:
            rows, ids = self._groups.listed()
            kept, cells = self._read(ids, which, rows.kind == "groups")
        return self._result(
            cells, rows if kept is None else self._groups.rows([rows.labels[at] for at in kept])
        )

    def snapshot(self) -> _Snapshot:
        """What the tally holds now. Later events do not change it."""
        result: _Snapshot = self._events("held")
        return result

    def reset(self) -> _Snapshot:
        """Return what the tally holds and start again, with no event lost in between."""
        result: _Snapshot = self._events("taken")
        return result

    def pop(self, key: Hashable) -> Any:
        """Return one group's result and remove the group, which frees its place.

        Args:
            key: The group's label, as in a snapshot. One without events is a `KeyError`.
        """
        if not self._names or self._groups is None:
            raise ValueError(
                "pop needs a tally that has keys; reset() takes all that this one holds"
            )
        with LOCK:
            ids = self._groups.find(key)
            kept, cells = self._read(ids, "taken", True)
            if kept:
                self._drop_empty(ids)
                return self._result(cells, TableRows("groups", (0,)))[0]
        raise KeyError(f"{_labels.shown(key)} is not among the groups that hold events")

    def merge(self, result: _Snapshot) -> None:
        """Add a result, such as a checkpoint or another worker's snapshot, as arriving now.

        Args:
            result: One that this tally could have made. Any other is refused.
        """
        rows = self._groups.rows([]) if self._groups else None
        empty = self._result(self._read([] if rows else None, "held", False)[1], rows)
        table, rows = _options.merged(result, empty, self._spec)
        if rows is None or self._groups is None:
            self._record(table, _ONLY_GROUP)
            return
        self._record_groups(table, rows)
        # The order that the result's key declared.
        is_unordered = len(self._names) == 1 and not self._groups.orders[0]
        if is_unordered and rows.labels != _labels.ordered(rows.labels):
            self._groups.declare(0, [label for label in rows.labels if label is not None])

    def _lifetime(self) -> Any:
        """Every event of the present groups, for counters that must never go down."""
        return self._events("ever")

    def __reduce__(self) -> tuple[Any, ...]:
        with LOCK:
            rows, ids = self._groups.listed() if self._groups else (None, _ONLY_GROUP)
            clock, retired, slices = self._slices(ids)
        state = {
            "format": 2,
            "type": "Tally",
            "options": self._spec.options() | self._own_options,
            "labels": rows and rows.labels,
            "orders": self._groups and [order and tuple(order) for order in self._groups.orders],
            "clock": clock,
            "saved": time.time_ns(),
            "retired": _tables.write(retired),
            "slices": {at: _tables.write(table) for at, table in slices if len(table)},
        }
        return Tally, (state,)

    @staticmethod
    def _restored(state: dict[str, Any]) -> Tally[Any]:
        _state.Reader(state).choice("type", ("Tally",))
        try:
            clock = state["clock"] + max(time.time_ns() - state["saved"], 0)
            tally, ids = Tally._made(**state["options"], clock=clock), _ONLY_GROUP
            if (groups := tally._groups) is not None:
                groups.orders, ids = (
                    list(state["orders"]),
                    groups.admit(groups.rows(state["labels"])),
                )
            tally._record(_tables.read(state["retired"]), ids, 0)
            tally._retire(ids)
            for at, table in sorted(state["slices"].items()):
                tally._record(_tables.read(table), ids, at)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise _state.damaged(f"its tally cannot be read ({error})") from None
        return tally

    def __repr__(self) -> str:
        return f"<Tally holding {self.snapshot()!r}>"


def lifetime(tally: Tally[Any], reader: object) -> tuple[Any, Any]:
    """Every event of the present groups; and of those that went since `reader` last asked, or 0."""
    with LOCK:
        departed, tally._departed[reader] = tally._departed.get(reader, 0), 0
        return tally._lifetime(), departed


changes = _core.Tally._changes
