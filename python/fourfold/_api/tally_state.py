"""What a tally's pickle holds. `docs/storage.md` describes it."""

from __future__ import annotations

import time
from typing import TypeVar

import numpy as np

from fourfold import _core
from fourfold._api.tally_base import TallyBase
from fourfold._api.tally_groups import READING
from fourfold._api.tally_time import NO_STEP
from fourfold._base import floats as _floats
from fourfold._base.types import Integers
from fourfold._counted.stored import read_groups
from fourfold._storage import state as _state
from fourfold._storage import tables as _tables
from fourfold._storage.state import Fields

_PAST = ("retired", "retracted")
_Tally = TypeVar("_Tally", bound=TallyBase)


def written(tally: TallyBase) -> Fields:
    with READING:
        past = {events: tally._read(events) for events in _PAST}
        held, too_late = tally._read("held", period=1), tally.too_late
        groups, clock, newest = tally._groups, tally._clock(), tally._age()[0]
        labels = {0: None} if groups is None else dict(groups.labels)
    score_type = tally._score_type()
    position = {number: at for at, number in enumerate(labels)}

    def table(numbers: Integers, steps: Integers, cells: _core.Table) -> Fields:
        owners = [position[number] for number in numbers.tolist()]
        return _tables.write(cells) | {"groups": owners, "steps": steps.tolist()}

    return {
        "format": 3,
        "type": "Tally",
        "options": {"verb": tally._spec.verb} | tally._spec.arguments() | tally._own,
        "classes": tally._options.classes,
        "ignored": tally._options.ignored,
        "labels": groups and tuple(labels.values()),
        "orders": groups and list(groups.empty.orders),
        "score_types": [None if score_type is None else _floats.stored_name(score_type)]
        if len(held[2])
        else [],
        "clock": clock if tally._timing.step is None else 0,
        "newest": newest,
        "too_late": too_late,
        "saved": time.time_ns(),
        "held": [table(*held)],
    } | {events: table(*read) for events, read in past.items()}


def restored(kind: type[_Tally], state: Fields) -> _Tally:
    reader = _state.Reader(state)
    reader.choice("type", ("Tally",))
    try:
        state = _from_format_2(state) if state["format"] == 2 else state
        clock = state["clock"] + max(time.time_ns() - state["saved"], 0)
        tally, numbers = kind._of(**state["options"], clock=clock), [0]
        cuts = {"count": "threshold", "sweep": "thresholds", "calibration": "bins"}
        others = (name for verb, name in cuts.items() if verb != tally._spec.verb)
        if any(state["options"].get(name) is not None for name in others):
            raise ValueError("it has an option of another kind of tally")
        if classes := reader.values("classes"):
            ignored = reader.values("ignored")
            tally._options = tally._options._replace(classes=classes, ignored=ignored)
        if (groups := tally._groups) is not None:
            kept = {"labels": state["labels"], "orders": tuple(state["orders"])}
            kept |= {"format": 3, "rows": groups.empty.kind, "names": groups.empty.names}
            # Groups that had left the window may not have been removed yet.
            most, groups.most = groups.most, None
            numbers, groups.most = tally._admitted(read_groups(_state.Reader(kept))), most
        tally._score_types = frozenset(
            None if name is None else _floats.STORED[name] for name in state["score_types"]
        )
        for events in filter(state.__contains__, _PAST):
            owners = [numbers[at] for at in state[events]["groups"]]
            tally._restore(_tables.read(state[events]), owners, events)
        tally._resume(state["newest"], state["too_late"])
        for held in state["held"]:
            owners, steps = (
                [numbers[at] for at in held["groups"]],
                np.array(held["steps"], np.int64),
            )
            tally._record(_tables.read(held), owners, steps)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise _state.damaged(f"its tally cannot be read ({error})") from None
    return tally


def _from_format_2(state: Fields) -> Fields:
    """Format 2 has a table of every group for each step."""

    def table(cells: Fields, step: int) -> Fields:
        groups = range(cells["shape"][0])
        return cells | {"groups": groups, "steps": [step] * len(groups)}

    held = [table(cells, step) for step, cells in sorted(state["slices"].items())]
    absent = {"score_types": (), "newest": NO_STEP, "too_late": 0}
    return state | absent | {"retired": table(state["retired"], 0), "held": held}
