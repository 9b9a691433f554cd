"""The ways out of a tally: its results, and what a collector exports."""

from __future__ import annotations

from collections.abc import Hashable
from datetime import timedelta
from typing import Any, Generic, NamedTuple, TypeVar

from fourfold import _core
from fourfold._api.tally_base import TallyBase
from fourfold._api.tally_groups import READING
from fourfold._base import labels as _labels
from fourfold._base.types import Integers

_Snapshot = TypeVar("_Snapshot")


class GivesResults(TallyBase, Generic[_Snapshot]):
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
        """The snapshot as a table whose first key, "time", is the start of each period in UTC.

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

    def _lifetime(self) -> Any:
        """Every event of the present groups, held or not, with its final truth."""
        with READING:
            return self._result(*self._read("ever"))

    def _remove_popped(self) -> None:
        with READING:
            if self._popped:
                self._remove_empty(set(self._popped))
                self._popped.clear()


class Lifetime(NamedTuple):
    """What counters that never fall need. Each pair is of events, and of those retracted."""

    #: Every event of the present groups, with its final truth.
    present: tuple[Any, Any]
    #: The same for the groups that went since the reader last asked.
    departed: list[tuple[Any, Any]]
    keeps_time: bool


def lifetime(tally: GivesResults[Any], reader: object) -> Lifetime:
    if tally._spec.is_auto:
        raise ValueError(
            'a tally with thresholds="auto" changes its thresholds, and Prometheus needs fixed '
            "series; give it a grid, such as Tally.scores([0.01, 0.1, 0.5, 0.9])"
        )
    with READING:
        tally._remove_popped()
        present = tally._lifetime(), tally._result(*tally._read("retracted"))
        departed, tally._departed[reader] = tally._departed.get(reader, []), []
    return Lifetime(present, departed, tally._timing.step is not None)


changes = _core.Tally._changes
