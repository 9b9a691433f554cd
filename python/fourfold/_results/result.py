"""What every kind of result can do: be summed, compared, stored and shown."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, Literal, NoReturn, Self, TypeVar

import numpy as np

from fourfold._base.types import Array
from fourfold._core import Counted
from fourfold._counted import stored
from fourfold._counted.options import Verb
from fourfold._counted.sums import Sum
from fourfold._display import html, text
from fourfold._display.parts import Block
from fourfold._results import logged
from fourfold._results.describe import NOTEBOOK, PRINT, View
from fourfold._storage import state as _state

_T = TypeVar("_T")
_ArrayT = TypeVar("_ArrayT", bound=Array)

_new = object.__new__
#: For each verb, this has what makes its result without groups, and with them.
VIEWS: dict[str, dict[bool, Callable[[Counted], Any]]] = {}


class Result:
    """A view of a `Counted`, which derives what it shows when it is asked."""

    __slots__ = ("__weakref__", "_derived", "_held")
    _held: Counted | Sum
    _derived: dict[str, Any]
    _VERB: ClassVar[Verb]
    _HAS_GROUPS: ClassVar[bool] = False
    #: The calls that give such a result.
    _SOURCES: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "_VERB" in vars(cls):
            VIEWS.setdefault(cls._VERB, {})[cls._HAS_GROUPS] = cls._of
        super().__init_subclass__()

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError(f"a {type(self).__name__} comes from {self._SOURCES}")

    @classmethod
    def _of(cls, held: Counted | Sum) -> Self:
        result = _new(cls)
        result._held, result._derived = held, {}
        return result

    @property
    def _counted(self) -> Counted:
        held = self._held
        return held if type(held) is Counted else held.counted()

    def _once(self, name: str, derive: Callable[[], _T]) -> _T:
        """Unlike `functools.cached_property` this takes no lock, which a fork could leave held."""
        derived = self._derived
        value: _T = derived[name] if name in derived else derived.setdefault(name, derive())
        return value

    def _given(self, values: Array) -> Any:
        """What users get of an array whose first axis is the groups."""
        if self._HAS_GROUPS:
            return values
        return values.item() if values.ndim == 1 else values[0]

    def _facts(self) -> list[Any]:
        """The labels and the arrays that equal results share."""
        raise NotImplementedError

    def _describe(self, view: View) -> Iterator[Block]:
        """The tables and notes that print() and a notebook show."""
        raise NotImplementedError

    def summary(
        self,
        names: str | Iterable[str] | None = None,
        *,
        prefix: str = "",
        undefined: float = math.nan,
    ) -> dict[str, float]:
        """Metrics as plain floats, for any logger. A table gives each row's as "recall/north".

        Args:
            names: Such as "accuracy" or "macro.f1"; by default the main ones.
            prefix: Stands before each key.
            undefined: Stands in place of `nan`, which would stop a booster at its first round.

        >>> import fourfold as ff
        >>> ff.count([1, 0], [0, 0]).summary(["accuracy", "precision"], prefix="val_", undefined=0)
        {'val_accuracy': 0.5, 'val_precision': 0.0}
        """
        groups = self._counted.groups if self._HAS_GROUPS else None
        return logged.summary(self, self._VERB, groups, names, prefix, undefined)

    def _write(self) -> _state.Fields:
        return stored.write(self._counted)

    def _read(self, state: _state.Reader) -> None:
        self._held, self._derived = stored.read(self._VERB, state, has_groups=self._HAS_GROUPS), {}

    def to_json(self) -> str:
        """Strict JSON that `fourfold.from_json` opens, in this and every later version."""
        return _state.to_json(type(self).__name__, self._write())

    def __reduce__(self) -> tuple[object, ...]:
        return _state.reduced(type(self), self._write())

    def __setstate__(self, state: object) -> None:
        # Damaged numbers may overflow in a cast or a sum, which the checks then refuse.
        with np.errstate(all="ignore"):
            self._read(_state.Reader(state))

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            return NotImplemented
        first, second = (
            held if isinstance(held, Sum) else Sum(held) for held in (self._held, other._held)
        )
        return self._of(first + second)

    def __radd__(self, other: Literal[0]) -> Self:
        """`sum()` starts from 0."""
        return self if type(other) is int and other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        pairs = zip(self._facts(), other._facts(), strict=True)
        return self._counted.groups == other._counted.groups and all(
            np.array_equal(own, theirs) if isinstance(own, np.ndarray) else own == theirs
            for own, theirs in pairs
        )

    def __str__(self) -> str:
        return text.fragment(self._describe(PRINT))

    def _repr_html_(self) -> str:
        return html.fragment(self._describe(NOTEBOOK))


def view(counted: Counted) -> Any:
    """The public result that shows these counts."""
    return VIEWS[counted.options.verb][counted.groups is not None](counted)


def counted_of(result: Result) -> Counted:
    return result._counted


def frozen(array: _ArrayT) -> _ArrayT:
    array.setflags(write=False)
    return array
