"""What a tally's pickle holds. `docs/storage.md` describes it."""

from __future__ import annotations

import time
from typing import Any, TypeVar

import numpy as np

from fourfold._api.tally_base import TallyBase
from fourfold._api.tally_groups import READING
from fourfold._counted.groups import Groups
from fourfold._storage import state as _state
from fourfold._storage import tables as _tables

_Tally = TypeVar("_Tally", bound=TallyBase[Any])


def written(tally: TallyBase[Any]) -> dict[str, Any]:
    with READING:
        retired, held = tally._read(held=False, retired=True), tally._read(period=1)
        groups, clock = tally._groups, tally._clock()
        labels = {0: None} if groups is None else dict(groups.labels)
    position = {number: at for at, number in enumerate(labels)}

    def table(numbers: Any, steps: Any, cells: Any) -> dict[str, Any]:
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
        "clock": clock,
        "saved": time.time_ns(),
        "retired": table(*retired),
        "held": [table(*held)],
    }


def restored(kind: type[_Tally], state: dict[str, Any]) -> _Tally:
    _state.Reader(state).choice("type", ("Tally",))
    try:
        state = _from_format_2(state) if state["format"] == 2 else state
        clock = state["clock"] + max(time.time_ns() - state["saved"], 0)
        tally, numbers = kind._of(**state["options"], clock=clock), [0]
        if state["classes"]:
            tally._options = tally._options._replace(
                classes=state["classes"], ignored=state["ignored"]
            )
        if (groups := tally._groups) is not None:
            empty = groups.empty
            numbers = tally._admitted(
                Groups(empty.kind, state["labels"], empty.names, state["orders"])
            )
        retired = state["retired"]
        tally._record(_tables.read(retired), [numbers[at] for at in retired["groups"]])
        tally._take(READING, None, lambda *_: None)
        for held in state["held"]:
            owners, steps = (
                [numbers[at] for at in held["groups"]],
                np.array(held["steps"], np.int64),
            )
            tally._record(_tables.read(held), owners, steps)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise _state.damaged(f"its tally cannot be read ({error})") from None
    return tally


def _from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    """Format 2 has a table of every group for each step."""

    def table(cells: dict[str, Any], step: int) -> dict[str, Any]:
        groups = range(cells["shape"][0])
        return cells | {"groups": groups, "steps": [step] * len(groups)}

    held = [table(cells, step) for step, cells in sorted(state["slices"].items())]
    return state | {"classes": (), "retired": table(state["retired"], 0), "held": held}
