"""What every kind of result can do: be summed, stored and shown."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

import numpy as np

from fourfold._base.types import Array
from fourfold._storage import state as _state

if TYPE_CHECKING:
    from collections.abc import Iterator

    from fourfold._display.parts import Block
    from fourfold._results.describe import View

_ArrayT = TypeVar("_ArrayT", bound=Array)


class Result:
    __slots__ = ("__weakref__",)

    def _write(self) -> dict[str, Any]:
        """The fields of this result's stored state."""
        raise NotImplementedError

    def _read(self, state: _state.Reader) -> None:
        """Fills a new, empty instance from a stored state."""
        raise NotImplementedError

    def _describe(self, view: View) -> Iterator[Block]:
        """The tables and notes that print() and a notebook show."""
        raise NotImplementedError

    def to_json(self) -> str:
        """Strict JSON that `fourfold.from_json` opens, in this and every later version."""
        return _state.to_json(type(self).__name__, self._write())

    def __reduce__(self) -> tuple[Any, ...]:
        return _state.reduced(type(self), self._write())

    def __setstate__(self, state: object) -> None:
        # Damaged numbers may overflow in a cast or a sum, which the checks then refuse.
        with np.errstate(all="ignore"):
            self._read(_state.Reader(state))

    def __radd__(self, other: Literal[0]) -> Self:
        """`sum()` starts from 0."""
        return self if type(other) is int and other == 0 else NotImplemented

    def __str__(self) -> str:
        from fourfold._display import text
        from fourfold._results.describe import PRINT

        return text.fragment(self._describe(PRINT))

    def _repr_html_(self) -> str:
        from fourfold._display import html
        from fourfold._results.describe import NOTEBOOK

        return html.fragment(self._describe(NOTEBOOK))


def frozen(array: _ArrayT) -> _ArrayT:
    array.setflags(write=False)
    return array
