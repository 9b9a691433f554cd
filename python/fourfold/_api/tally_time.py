"""A tally's time: its window and steps, and the step that each event belongs to."""

from __future__ import annotations

import math
import time
from collections.abc import Sized
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from fourfold import _core
from fourfold._base import floats as _floats
from fourfold._base.labels import shown
from fourfold._base.types import Integers, Labels
from fourfold._core import Counted
from fourfold._counted.groups import LAST_KEYS, Groups
from fourfold._counted.sums import replaced
from fourfold._inputs import dense as _dense
from fourfold._inputs import moments as _moments
from fourfold._inputs.column import Column
from fourfold._inputs.containers import counts_column, name_axes
from fourfold._inputs.moments import EPOCH, MICROSECOND

#: The core gives this step to a time that is missing or out of range.
NO_STEP = -(2**63)
_LAST_STEP = 2**63 - 1
_EARLIEST = (datetime(1, 1, 1, tzinfo=UTC) - EPOCH) // MICROSECOND
# A window without a step moves in this many, and never holds an event older than itself.
_STEPS_BY_ARRIVAL = 60
_MOST_STEPS = 100_000
_SHORTEST_STEP, _LONGEST_STEP = timedelta(milliseconds=1), timedelta(days=36_500)


class Timing(NamedTuple):
    #: None where the tally goes by arrival.
    step: timedelta | None
    step_nanoseconds: int
    #: The number of steps in the window.
    window: int

    def require_step(self, what: str) -> timedelta:
        if self.step is None:
            raise ValueError(
                f"{what} needs a tally that keeps time by its events; make it with a step, such "
                "as step=timedelta(hours=1)"
            )
        return self.step

    def steps_in(self, length: object, argument: str) -> int:
        step = self.require_step(argument)
        steps, rest = divmod(_length(length, argument), step)
        if rest:
            raise ValueError(
                f"{argument}={length!r} is not a whole number of steps of {step}; pass a multiple"
            )
        return min(steps, _LAST_STEP)

    def between(self, since: object, until: object) -> tuple[int, int]:
        """The first step from `since` on, and the first from `until` on."""
        first = NO_STEP if since is None else self._boundary(since, "since")
        end = _LAST_STEP if until is None else self._boundary(until, "until")
        if end < first:
            raise ValueError(f"since={shown(since)} lies after until={shown(until)}; swap them")
        return first, end

    def _boundary(self, moment: object, argument: str) -> int:
        step = self.require_step(argument)
        microseconds = _moments.microseconds(moment, argument)
        if not _EARLIEST <= microseconds < 2e17:
            raise ValueError(f"{argument}={shown(moment)} is not a time; pass one, or leave it out")
        steps, rest = divmod(round(microseconds), step // MICROSECOND)
        if rest:
            raise ValueError(
                f"{argument}={shown(moment)} lies inside a step of {step}, whose events cannot be "
                f"told apart; pass the start of one, such as {self.starts([steps])[0]}"
            )
        return steps

    def starts(self, steps: list[int]) -> Labels:
        step = self.require_step("history")
        # A period may start before Python's first day.
        start = {each: EPOCH + max(each * step, _EARLIEST * MICROSECOND) for each in set(steps)}
        return tuple(map(start.__getitem__, steps))


def timing(window: object, step: object) -> Timing:
    if step is None:
        microseconds = 0 if window is None else _length(window, "window") // MICROSECOND
        return Timing(None, min(microseconds * 1000 // _STEPS_BY_ARRIVAL, 2**63), _STEPS_BY_ARRIVAL)
    step = _length(step, "step")
    if not _SHORTEST_STEP <= step <= _LONGEST_STEP:
        raise ValueError(f"step={step!r} is not from a millisecond to a century; pass one that is")
    endless = Timing(step, step // MICROSECOND * 1000, _LAST_STEP)
    if window is None:
        return endless
    if (steps := endless.steps_in(window, "window")) > _MOST_STEPS:
        raise ValueError(
            f"window={window!r} has {steps:,} steps of {step}, and the limit is {_MOST_STEPS:,}; "
            "pass a longer step, or a shorter window"
        )
    return endless._replace(window=steps)


def _length(length: object, argument: str) -> timedelta:
    if not isinstance(length, timedelta):
        problem = "has no unit" if type(length) in (int, float) else "is not a datetime.timedelta"
        raise TypeError(f"{argument}={length!r} {problem}; pass one such as timedelta(minutes=5)")
    if length < MICROSECOND:
        raise ValueError(
            f"{argument}={length!r} could hold no event; pass a positive length of time"
        )
    # A pickle of the tally then needs no pandas.
    return length // MICROSECOND * MICROSECOND


def step_of(tally: _core.Tally, at: object, *, drops_missing: bool) -> int:
    """The step of one time, or `NO_STEP` for one that is missing and may be dropped."""
    microseconds = time.time() * 1e6 if at is None else _moments.microseconds(at, "at")
    step = tally._step(microseconds)
    if step == NO_STEP and not (drops_missing and math.isnan(microseconds)):
        raise _refusal(microseconds, "")
    return step


def steps_of(tally: _core.Tally, at: object, *, drops_missing: bool) -> Column | int:
    """As `step_of`, for one time or for a column of them."""
    if isinstance(at, str | bytes) or not isinstance(at, Sized) or getattr(at, "ndim", 1) == 0:
        return step_of(tally, at, drops_missing=drops_missing)
    ticks, nanoseconds = _moments.ticks(at, "at")
    flat, steps = ticks.reshape(-1), np.empty(ticks.size, np.int64)
    if not tally._steps(flat, nanoseconds, steps):
        is_missing = np.isnan(flat) if flat.dtype.kind == "f" else flat == NO_STEP
        for row in np.flatnonzero((steps == NO_STEP) & ~(is_missing & drops_missing))[:1]:
            microseconds = math.nan if is_missing[row] else flat[row].item() * nanoseconds / 1000
            raise _refusal(microseconds, f" at row {row}")
    column = Column(steps.reshape(ticks.shape), ticks.shape, steps.dtype)
    name_axes(column, at)
    if hasattr(at, "iloc") and ticks.ndim == 1:
        column.keys = (at.index,)  # type: ignore[attr-defined]
    return column


def _refusal(microseconds: float, where: str) -> ValueError:
    if math.isnan(microseconds):
        return ValueError(
            f'at has a missing value{where}; fill it in, or pass missing="drop" to skip such rows'
        )
    seconds = microseconds / 1e6
    problem = "before the year 2"
    if seconds > 0:
        problem = f"{seconds - time.time():,.0f} seconds ahead of this machine's clock"
    return ValueError(
        f"at has a time{where} that lies {problem} ({seconds:.0f} seconds since 1970), and "
        "nothing was counted; check its zone, and that numbers are seconds and not milliseconds"
    )


def split(counted: Counted, when: Column | int) -> tuple[Counted, Integers]:
    """The step of each of a batch's groups, which is their first key if it had a column of them."""
    groups: Groups | None = counted.groups
    if isinstance(when, int) or groups is None:
        size = len(groups.labels) if groups is not None else 1
        return counted, np.full(size, when if len(counted.cells) else NO_STEP, np.int64)
    others = groups.only(range(1, len(groups.names))) if len(groups.names) > 1 else None
    return replaced(counted, groups=others), np.array(groups.keys()[0], np.int64)


def joined(starts: Labels, groups: Groups | None) -> Groups:
    """The reverse of `split`, with times in place of steps."""
    if groups is None:
        return Groups("groups", starts, ("time",))
    names = "time", *(groups.names or [LAST_KEYS[groups.kind]])
    return Groups.of_keys(groups.kind, [starts, *groups.keys()], names, [None, *groups.orders])


def from_step(first: int, counted: Counted, steps: Integers) -> tuple[Counted, Integers]:
    """The groups of a batch whose step is no earlier than this."""
    kept, groups = np.flatnonzero(steps >= first).astype(np.int64), counted.groups
    if groups is not None:
        groups = groups.with_labels([groups.labels[at] for at in kept.tolist()])
    return replaced(counted, cells=counted.cells.picked(kept), groups=groups), steps[kept]


def rows_before(first: int, steps: Integers | int, rows: int, frequency: object) -> int:
    """How many of a batch's rows have a time, and one before this step."""
    is_late = np.broadcast_to((steps < first) & (steps != NO_STEP), np.shape(steps) or rows)
    if frequency is None or not is_late.any():
        return int(is_late.sum())
    times, mask = _dense.numbers(counts_column(frequency, "frequency"), "frequency")
    times = _floats.converted(times, _floats.holder(times.dtype))
    # Frequencies are whole numbers, and a sum in a float type would round or overflow.
    whole = np.nan_to_num(times if mask is None else np.where(mask, 0, times)).astype(np.int64)
    each = whole.reshape(len(is_late), -1)
    return int(np.sum(each * is_late.reshape(len(is_late), -1)))
