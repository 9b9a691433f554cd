"""Running counts that many threads add to."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, final, overload

from fourfold._api.tally_events import TakesEvents
from fourfold._api.tally_reads import GivesResults
from fourfold._api.tally_state import restored, written
from fourfold._base.public import public
from fourfold._base.types import Axis, Missing, MissingKey, Rows

if TYPE_CHECKING:
    from typing import TypedDict, Unpack

    import fourfold as ff

    class _Options(TypedDict, total=False):
        window: timedelta | None
        step: timedelta | None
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

    class _Scores(_Two, total=False):
        logits: bool | None

    class _Multiclass(_Options, total=False):
        class_axis: int | None
        top_k: int | None
        other: Hashable

    class _Calibration(_Two, total=False):
        class_axis: int | None
        labels: Iterable[Hashable] | None
        logits: bool
        bins: int | Rows


_Snapshot = TypeVar("_Snapshot")
_Names: TypeAlias = str | Iterable[str]


@final
@public
class Tally(TakesEvents[_Snapshot], GivesResults[_Snapshot]):
    """Counts events as they come, exactly, from any number of threads and in bounded memory.

    Make one with `binary`, `multiclass`, `scores` or `calibration`. Its snapshot is what `count`,
    `confusion`, `sweep` or `calibration` gives on the rows that it holds. A call that raises
    changes nothing. A copy or a pickle counts on its own. Each of the four takes the options of
    that function, and these:

    Args:
        step: Keeps time by the events' own `at`, in steps of this length from 1970 in UTC.
        window: Holds the recent past only. With `step`, that is its last steps up to the newest
            event's. Without, it goes by arrival: it holds no event older than this, and always
            those of its last 59/60.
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

    def __new__(cls, state: object = None, /, *_: object, **__: object) -> Tally[Any]:
        if not (isinstance(state, dict) and "format" in state):
            raise TypeError(
                "make a Tally with Tally.binary(), .multiclass(), .scores() or .calibration()"
            )
        return restored(Tally, state)

    @overload
    @staticmethod
    def binary(
        *, axis: None = None, by: None = None, **options: Unpack[_Binary]
    ) -> Tally[ff.Counts]: ...
    @overload
    @staticmethod
    def binary(
        *, axis: Axis | None = None, by: _Names | None = None, **options: Unpack[_Binary]
    ) -> Tally[ff.CountsTable]: ...
    @staticmethod
    def binary(
        *,
        pos_label: Hashable = None,
        neg_label: Hashable = None,
        threshold: float | Rows | None = None,
        axis: Axis | None = None,
        by: _Names | None = None,
        max_groups: int | None = None,
        weighted: bool = False,
        window: timedelta | None = None,
        step: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
        missing_key: MissingKey = None,
    ) -> object:
        """For two classes, as `count`. `pos_label` and `neg_label` name both, or neither is given.

        >>> import fourfold as ff
        >>> tally = ff.Tally.binary(threshold=0.5, by="shop")
        >>> tally.add(1, 0.9, by="north")
        >>> tally.snapshot()["north"]
        Counts(tp=1, fp=0, fn=0, tn=0)
        """
        return Tally._of("count", **locals())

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
        other: Hashable = None,
        by: _Names | None = None,
        max_groups: int | None = None,
        weighted: bool = False,
        window: timedelta | None = None,
        step: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
        missing_key: MissingKey = None,
    ) -> object:
        """For these classes, as `confusion`. Any other is an error, which keeps memory bounded.

        >>> import fourfold as ff
        >>> tally = ff.Tally.multiclass(range(3), class_axis=1)
        >>> tally.update([0, 2], [[2.0, 1.0, 0.0], [0.0, 3.0, 1.0]])
        >>> tally.snapshot().accuracy
        0.5
        """
        return Tally._of("confusion", **locals())

    @overload
    @staticmethod
    def scores(
        thresholds: int | Rows = "auto",
        *,
        axis: None = None,
        class_axis: None = None,
        by: None = None,
        **options: Unpack[_Scores],
    ) -> Tally[ff.Sweep]: ...
    @overload
    @staticmethod
    def scores(
        thresholds: int | Rows = "auto",
        *,
        axis: Axis | None = None,
        class_axis: int | None = None,
        labels: Iterable[Hashable] | None = None,
        by: _Names | None = None,
        **options: Unpack[_Scores],
    ) -> Tally[ff.SweepTable]: ...
    @staticmethod
    def scores(
        thresholds: int | Rows = "auto",
        *,
        pos_label: Hashable = None,
        neg_label: Hashable = None,
        axis: Axis | None = None,
        class_axis: int | None = None,
        labels: Iterable[Hashable] | None = None,
        logits: bool | None = None,
        by: _Names | None = None,
        max_groups: int | None = None,
        weighted: bool = False,
        window: timedelta | None = None,
        step: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
        missing_key: MissingKey = None,
    ) -> object:
        """For scores, as `sweep`: in bins that they choose, or at the thresholds of a grid.

        >>> import fourfold as ff
        >>> tally = ff.Tally.scores()
        >>> tally.update([1, 0], [0.7, 0.4])
        >>> tally.snapshot().at(0.5)
        Counts(tp=1, fp=0, fn=0, tn=1)
        """
        return Tally._of("sweep", **locals())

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
        step: timedelta | None = None,
        ignore_label: Hashable = None,
        missing: Missing = "raise",
        missing_key: MissingKey = None,
    ) -> object:
        """For probabilities or logits, as `calibration`.

        >>> import fourfold as ff
        >>> tally = ff.Tally.calibration()
        >>> tally.add(1, 0.5)
        >>> tally.snapshot().brier
        0.25
        """
        return Tally._of("calibration", **locals())

    def __reduce__(self) -> tuple[object, ...]:
        return Tally, (written(self),)

    def __repr__(self) -> str:
        return f"<Tally holding {self.snapshot()!r}>"
