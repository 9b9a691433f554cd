"""What a tally takes beyond its verb's options: its window, its keys, and results to merge."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sized
from datetime import timedelta
from typing import Any

from fourfold._api.tally_groups import TallyGroups
from fourfold._base import labels as _labels
from fourfold._base.arguments import whole
from fourfold._base.labels import shown
from fourfold._core import Counted
from fourfold._counted.groups import Groups, Outline
from fourfold._counted.options import agreed
from fourfold._counted.sums import replaced, with_classes
from fourfold._inputs.request import Single
from fourfold._inputs.spec import Spec, check_takes_keys
from fourfold._results.result import counted_of

#: A window moves in this many steps, and never holds an event older than itself.
STEPS_A_WINDOW = 60
_MOST_GROUPS = 10_000


def step_nanoseconds(window: timedelta | None) -> int:
    if window is None:
        return 0
    if not isinstance(window, timedelta):
        problem = "has no unit" if type(window) in (int, float) else "is not a datetime.timedelta"
        raise TypeError(f"window={window!r} {problem}; pass one such as timedelta(minutes=5)")
    microseconds = window // timedelta(microseconds=1)
    if microseconds <= 0:
        raise ValueError(f"window={window!r} could hold no event; pass a positive length of time")
    return min(microseconds * 1000 // STEPS_A_WINDOW, 2**63)


def groups(spec: Spec, by: object, max_groups: object) -> TallyGroups | None:
    if by is None:
        if max_groups is not None:
            raise ValueError(f"max_groups={shown(max_groups)} needs keys; name them with by=")
        if spec.verb == "sweep" and spec.class_axis is not None:
            return TallyGroups(Groups("classes", ()), None)
        return TallyGroups(Groups("columns", ()), None) if spec.axis == 0 else None
    check_takes_keys(spec)
    names = tuple(by) if isinstance(by, Iterable) and not isinstance(by, str) else (by,)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f'by={shown(by)} is not the names of keys; pass such as ("model", "shop")')
    if not names or len(set(names)) < len(names):
        raise ValueError(f"by={shown(by)} names no key, or one twice; name each key once")
    most = _MOST_GROUPS if max_groups is None else max_groups
    most = whole(most, "max_groups", "pass how many to hold", least=1)
    return TallyGroups(Groups("groups", (), names), most)


def check_columns(rows: Groups, known: Groups, thresholds: int) -> None:
    """Columns add by name, and meet a threshold each by position."""
    if rows.labels and (len(rows.labels) != thresholds or (known.labels and rows != known)):
        order = f", for {_labels.listed(known.labels)}" if known.labels else ""
        raise ValueError(
            f"the columns are {_labels.listed(rows.labels)}, and this tally has {thresholds:,} "
            f"thresholds{order}; give every batch the same columns in the same order"
        )


def named_keys(names: tuple[Hashable, ...], by: Any, *, is_event: bool) -> dict[Any, Any] | None:
    """`by` as a verb takes it: a column or a single key for each name."""
    if not names:
        if by is not None:
            raise ValueError("by needs a tally that has keys; name them with by= when you make it")
        return None
    if hasattr(by, "columns") and not is_event:
        by = {name: by[name] for name in getattr(by, "column_names", by.columns)}
    elif len(names) > 1 and (hasattr(by, "_asdict") or (is_event and hasattr(by, "to_dict"))):
        by = by._asdict() if hasattr(by, "_asdict") else by.to_dict()
    elif _has_one_for_each(by, len(names), is_event):
        _check_key_names(by, names)
        by = dict(zip(names, by, strict=True))
    elif len(names) == 1 and by is not None and not isinstance(by, Mapping):
        by = {names[0]: by}
    if not isinstance(by, Mapping) or set(by) != set(names):
        given = (
            f"names {_labels.listed(list(by))}" if isinstance(by, Mapping) else f"is {shown(by)}"
        )
        raise ValueError(
            f"by {given}, and this tally's keys are {_labels.listed(names)}; pass one for each: by "
            "name, or as a tuple in that order"
        )
    return {name: Single(by[name]) if is_event or _is_one(by[name]) else by[name] for name in names}


def _has_one_for_each(by: Any, names: int, is_event: bool) -> bool:
    if names == 1:
        return False
    if is_event:
        return isinstance(by, tuple | list) and len(by) == names
    # A list, or a tuple of tuples, may as well hold the keys of each row.
    return isinstance(by, tuple) and len(by) == names and tuple not in map(type, by)


def _check_key_names(columns: Iterable[object], names: tuple[Hashable, ...]) -> None:
    for column, name in zip(columns, names, strict=True):
        own = getattr(column, "name", name) if isinstance(column, Sized) else name
        if own != name and own in names:
            raise ValueError(
                f"by has the column {shown(own)} where this tally's keys, {_labels.listed(names)}, "
                f"have {shown(name)}; pass the columns in that order, or by name"
            )


def _is_one(key: object) -> bool:
    """A tuple is one key, as it is in `add`."""
    if isinstance(key, str | bytes | tuple) or getattr(key, "ndim", 1) == 0:
        return True
    return not (isinstance(key, Sized) or hasattr(key, "__arrow_c_stream__"))


def merged(result: Any, empty: Any, spec: Spec) -> Counted:
    """Turns a result into a batch, if the tally whose result is `empty` could have made it."""
    if type(result) is not type(empty):
        way = "its snapshot()" if hasattr(result, "snapshot") else "a result with the same options"
        raise TypeError(
            f"result is a {type(result).__name__}, and this tally makes a {type(empty).__name__}; "
            f"pass {way}"
        )
    counted, own = counted_of(result), counted_of(empty)
    if counted.groups is not None:
        Outline(own.groups).agreed(Outline(counted.groups))
        if spec.missing_key != "keep" and any(None in key for key in counted.groups.keys()):  # noqa: SIM118
            raise ValueError('result has a missing key; make the tally with missing_key="keep"')
    both = agreed(own.options, counted.options)
    for name in "threshold", "pos_label":
        if len(getattr(both, name)) > 1 and getattr(own.options, name):
            raise ValueError(
                f"result was counted with {name}={_labels.listed(getattr(counted.options, name))}, "
                f"and this tally has {name}={_labels.listed(getattr(own.options, name))}; count "
                "it with the tally's options"
            )
    if (is_weighted := counted.cells.is_weighted) != own.cells.is_weighted:
        raise ValueError(
            f"result is {'' if is_weighted else 'not '}weighted, unlike this tally; merge it into "
            f"one made with weighted={is_weighted}"
        )
    if spec.verb == "confusion":
        if _labels.positions(counted.classes).keys() != _labels.positions(own.classes).keys():
            raise ValueError(
                f"result has the classes {_labels.listed(counted.classes)}, and this tally "
                f"{_labels.listed(own.classes)}; count it with the tally's labels="
            )
        counted = with_classes(counted, own.classes)
    cells = counted.cells if spec.grid is None else counted.cells.to_grid(spec.grid)
    return replaced(counted, cells=cells, options=own.options._replace(classes=both.classes))
