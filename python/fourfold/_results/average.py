"""A metric averaged over the classes, labels or groups of a result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, NoReturn, Unpack, final, overload

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.public import public
from fourfold._base.types import Array, Floats, Integers, Labels
from fourfold._display.words import rate_text
from fourfold._results import checks
from fourfold._results.attributes import Metrics
from fourfold._results.checks import Methods
from fourfold._results.comparison import Comparison
from fourfold._results.uncertain import check_alike
from fourfold._stats.averages import Kind
from fourfold._stats.metrics import MAIN, Metric

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Value = TypeVar("Value", float, Floats, default=float)
else:
    from fourfold._results.attributes import Value


class Averaged(Generic[Value]):
    """A result that has each kind of average."""

    __slots__ = ()

    def _average(self, kind: Kind, metric: Metric) -> Value:
        raise NotImplementedError

    def _measured(self) -> Any:
        """Gives the result whose `interval` and `versus` take such a name as "macro.f1"."""
        return self

    @property
    def macro(self) -> Average[Value]:
        """The plain mean of each metric over the classes, or over the rows of a `CountsTable`."""
        return _average_of(self, "macro")

    @property
    def micro(self) -> Average[Value]:
        """Each metric of the summed cells of all the classes or rows."""
        return _average_of(self, "micro")

    @property
    def weighted(self) -> Average[Value]:
        """The mean of each metric, where each class or row weighs as much as its true rows."""
        return _average_of(self, "weighted")


@final
@public
class Average(Metrics[Value]):
    """Every metric as a macro, micro or weighted average.

    A macro average is the plain mean, and a weighted one goes by the true rows. Both leave out a
    `nan` only where there are no true rows. A micro average pools the cells first. A class that
    cannot be true, such as the `ignore_label`, is in none of them.
    """

    __slots__ = ("_kind", "_owner")
    _kind: Kind
    _owner: Averaged[Value]

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError("an Average comes from .macro, .micro or .weighted of a result")

    def _evaluate(self, metric: Metric) -> Value:
        return self._owner._average(self._kind, metric)

    def interval(
        self, metric: str, *, level: float = 0.95, draws: int = 10_000, seed: int | None = 0
    ) -> tuple[Value, Value]:
        """The low and the high end of the confidence interval of one metric's average."""
        name = f"{self._kind}.{checks.metric(metric).name}"
        ends: tuple[Value, Value] = self._owner._measured().interval(
            name, level=level, draws=draws, seed=seed
        )
        return ends

    @overload
    def versus(
        self: Average[float], other: Average[float], metric: str, **options: Unpack[Methods]
    ) -> Comparison: ...
    @overload
    def versus(
        self: Average[Floats], other: Average[Floats], metric: str, **options: Unpack[Methods]
    ) -> dict[Any, Comparison]: ...
    def versus(self, other: Average[Any], metric: str, **options: Unpack[Methods]) -> object:
        """This average's metric minus that of the same average of other rows."""
        check_alike(self, other)
        own, others = self._owner._measured(), other._owner._measured()
        if other._kind != self._kind or type(own) is not type(others):
            raise ValueError(
                f"other={other!r} is another kind of average; pass the .{self._kind} of a "
                f"{type(self._owner).__name__} like this one's"
            )
        return own.versus(others, f"{self._kind}.{checks.metric(metric).name}", **options)

    def __reduce__(self) -> tuple[object, ...]:
        # It is stored as `result.macro`, so that a pickle holds no private name.
        return getattr, (self._owner, self._kind)

    def __repr__(self) -> str:
        if isinstance(self.f1, np.ndarray):
            return f"<{self._kind} averages of {len(self.f1):,} groups>"
        values = ", ".join(f"{metric}={rate_text(getattr(self, metric), 4)}" for metric in MAIN)
        return f"<{self._kind} average: {values}>"


def _average_of(owner: Averaged[Value], kind: Kind) -> Average[Value]:
    average = object.__new__(Average)
    average._owner, average._kind = owner, kind
    return average


def left_out(classes: Labels, ignored: Labels, cells: Array, each: Integers | None = None) -> Array:
    """Marks the rows of four cells whose class is in no average.

    `each` has each row's position among the classes, where they are not one row each.
    """
    keys = set(map(_labels.key, ignored))
    is_ignored = np.array([_labels.key(label) in keys for label in classes], bool)
    # A sum with a result that ignored another label may have true rows of this one.
    is_left_out: Array = (is_ignored if each is None else is_ignored[each]) & ~cells[:, 2:].any(1)
    return is_left_out
