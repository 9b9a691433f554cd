"""Opens a stored result of any kind."""

from __future__ import annotations

import json
from typing import TypeAlias, TypeVar, get_args, overload

from fourfold._base.public import public
from fourfold._results.calibration import Calibration, CalibrationTable
from fourfold._results.confusion import Confusion, ConfusionTable
from fourfold._results.counts import Counts
from fourfold._results.counts_table import CountsTable
from fourfold._results.sweep import Sweep
from fourfold._results.sweep_table import SweepTable
from fourfold._storage import state as _state

_Stored: TypeAlias = (
    Counts
    | CountsTable
    | Confusion
    | ConfusionTable
    | Sweep
    | SweepTable
    | Calibration
    | CalibrationTable
)
_Result = TypeVar("_Result", bound=_Stored)
_KINDS = {kind.__name__: kind for kind in get_args(_Stored)}


@overload
def from_json(text: str | bytes) -> _Stored: ...
@overload
def from_json(text: str | bytes, kind: type[_Result]) -> _Result: ...
@public
def from_json(text: str | bytes, kind: type | None = None) -> object:
    """The result that `to_json()` wrote.

    Args:
        text: The JSON, from this or any earlier version.
        kind: The class that it must hold. Any other is a `ValueError`.

    >>> import fourfold as ff
    >>> ff.from_json(ff.Counts(tp=2, fp=0, fn=1, tn=5).to_json(), ff.Counts)
    Counts(tp=2, fp=0, fn=1, tn=5)
    """
    if not isinstance(text, str | bytes | bytearray):
        raise TypeError(f"text is a {type(text).__name__}; pass the text that to_json() returned")
    if kind is not None and kind not in _KINDS.values():
        raise TypeError(f"kind={kind!r} is not one of the classes {', '.join(_KINDS)}")
    try:
        document = json.loads(text)
    except (RecursionError, ValueError) as error:
        raise _state.damaged(f"it is not JSON ({error})") from None
    stored = _KINDS[_state.Reader(document).choice("type", tuple(_KINDS))]
    if kind not in (None, stored):
        raise ValueError(f"text holds a {stored.__name__}, which is not kind={kind!r}")
    result = object.__new__(stored)
    result.__setstate__(document)
    return result
