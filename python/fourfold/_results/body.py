"""What a result holds, and how results add."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, Self, TypeAlias, TypeVar

from fourfold import _core
from fourfold._base.types import Integers
from fourfold._results.result import Result

_Body = TypeVar("_Body", bound="Body")
_Result = TypeVar("_Result", bound="Additive[Any]")

#: The new position of each group, -1 for one that is left out; or None where they stay.
Places: TypeAlias = Integers | None

# A sum holds up to this many cells unadded, each part counting as at least the next.
_PENDING_CELLS = 1 << 18
_CELLS_A_PART = 256


class Body:
    """The counts of any number of groups. A result without groups holds one."""

    __slots__ = ()

    def size(self) -> int:
        """The cells held."""
        raise NotImplementedError

    def total(self) -> float:
        """The rows, or their weight, that must stay within the limit."""
        raise NotImplementedError

    def terms(self) -> Any:
        """The little that decides whether this adds to another."""
        return None

    @classmethod
    def agreed(cls, first: Any, second: Any) -> Any:
        """The terms of a sum. Raises if there can be none."""
        return first

    @classmethod
    def summed(cls, parts: Sequence[tuple[Self, Places]], groups: int) -> Self:
        """The one way to add, pool, pick and reorder groups."""
        raise NotImplementedError

    def group(self, position: int) -> Self:
        raise NotImplementedError

    def counted(self) -> _core.Table:
        """The table that this was read from, which a tally can take in."""
        raise NotImplementedError


class _Sum(Generic[_Body]):
    """Waits for more parts, so that adding many results costs what their cells cost."""

    __slots__ = ("kind", "parts", "size", "terms", "total")

    def __init__(self, first: _Body | _Sum[_Body], second: _Body | _Sum[_Body]) -> None:
        (kind, *own), (_, *other) = map(_outline, (first, second))
        self.kind: type[_Body] = kind
        self.terms = kind.agreed(own[0], other[0])
        self.total, self.size = own[1] + other[1], own[2] + other[2]
        _core.check_total(self.total)
        self.parts = first, second

    def settled(self) -> _Body:
        bodies, left = [], list(reversed(self.parts))
        while left:
            part = left.pop()
            if isinstance(part, _Sum):
                left += reversed(part.parts)
            else:
                bodies.append((part, None))
        return self.kind.summed(bodies, 1)


def _outline(part: Body | _Sum[Any]) -> tuple[Any, Any, float, float]:
    if isinstance(part, _Sum):
        return part.kind, part.terms, part.total, part.size
    return type(part), part.terms(), part.total(), max(part.size(), _CELLS_A_PART)


class Additive(Result, Generic[_Body]):
    """A result that holds a body."""

    __slots__ = ("_held", "_room")
    _held: _Body | _Sum[_Body]
    _room: int

    @property
    def _body(self) -> _Body:
        held = self._held
        if isinstance(held, _Sum):
            held = self._held = held.settled()
        return held

    def __add__(self, other: Self) -> Self:
        if type(other) is not type(self):
            return NotImplemented
        room = max(getattr(each, "_room", _PENDING_CELLS) for each in (self, other))
        total = object.__new__(type(self))
        total._held, total._room = (pending := _Sum(self._held, other._held)), room
        if pending.size > room:
            # Where adding saved little memory, the next time is far off.
            size = total._body.size()
            total._room = _PENDING_CELLS + size * (4 if 2 * size < pending.size else 64)
        return total

    def __eq__(self, other: object) -> bool:
        return self._body == other._body if isinstance(other, type(self)) else NotImplemented


def made(kind: type[_Result], body: Body) -> _Result:
    result = object.__new__(kind)
    result._held = body
    return result


def body_of(result: Additive[_Body]) -> _Body:
    return result._body
