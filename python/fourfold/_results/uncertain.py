"""The confidence intervals of every result, and the comparison of two that follows from them."""

from __future__ import annotations

from collections.abc import Hashable
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeVar, Unpack

from fourfold._base.labels import shown
from fourfold._core import Counted
from fourfold._counted.options import Options
from fourfold._results import checks
from fourfold._results.checks import Method, Methods
from fourfold._results.comparison import Comparison, comparison_of
from fourfold._results.table import Table
from fourfold._stats import separate
from fourfold._stats.intervals import Question
from fourfold._stats.level import ByLevel

_Row = TypeVar("_Row", bound="Uncertain")


class Uncertain:
    """A result whose metrics are single numbers."""

    __slots__ = ()
    #: These metrics have an interval.
    _MEASURED: ClassVar[tuple[str, ...]]

    @property
    def _counted(self) -> Counted:
        raise NotImplementedError

    @property
    def _options(self) -> Options:
        return self._counted.options

    @property
    def _is_weighted(self) -> bool:
        return bool(self._counted.cells.is_weighted)

    def _intervals(self, asked: Question) -> ByLevel:
        raise NotImplementedError

    def interval(
        self,
        metric: str,
        *,
        level: float = 0.95,
        method: Method = None,
        draws: int = 10_000,
        seed: int | None = 0,
    ) -> tuple[float, float]:
        """The low and the high end of a metric's confidence interval, if the rows are independent.

        Args:
            metric: Such as "recall" of counts, "macro.f1" of a confusion, "roc_auc" of a sweep or
                "log_loss" of a calibration.
            level: The share of samples in which the interval should hold the truth.
            method: "wilson" is the default for one count out of another and for F1, which also
                take "exact". Every other metric of counts gets a "bootstrap".
            draws: How often a bootstrap draws.
            seed: Fixes those draws; `None` gives new ones each time.
        """
        wanted = checks.measure(metric, self._MEASURED)
        asked = checks.question(wanted, level, method, draws, seed, weighted=self._is_weighted)
        checks.rows_are_apart(self._options)
        return self._intervals(asked)(asked.level)

    def versus(self, other: Self, metric: str, **options: Unpack[Methods]) -> Comparison:
        """This result's metric minus that of a result of other rows, such as yesterday's.

        It takes `method`, `draws` and `seed` as `interval` does. For two models on the same rows,
        use `compare`.
        """
        check_alike(self, other)
        wanted, weighted = checks.measure(metric, self._MEASURED), self._is_weighted
        asked = checks.question(wanted, **options, weighted=weighted or other._is_weighted)
        for each in self, other:
            checks.rows_are_apart(each._options)
        sides = [each._intervals(asked) for each in (self, other)]
        values = [attrgetter(wanted.name)(each) for each in (self, other)]
        most = max(1 - 2 / asked.draws, 0.951) if asked.method == "bootstrap" else 1
        method = "MOVER, from the two results' own intervals"
        return comparison_of(method, values, separate.difference(values, sides, most))


class UncertainRows(Table[_Row]):
    """A table whose rows have intervals."""

    __slots__ = ()

    def versus(self, other: Self, metric: str, **options: Unpack[Methods]) -> dict[Any, Comparison]:
        """Compares each row with that of a table of other rows, for the labels that both have.

        The p-values are not adjusted for their number.
        """
        check_alike(self, other)
        if self.names != other.names:
            raise ValueError(
                f"tables whose keys are named {self.names} and {other.names} do not compare; give "
                "by= the same names, in the same order"
            )
        shared: list[Hashable] = [label for label in self if label in other]
        return {label: self[label].versus(other[label], metric, **options) for label in shared}


def check_alike(result: object, other: object) -> None:
    if type(other) is not type(result):
        raise TypeError(
            f"other={shown(other)} is not a {type(result).__name__}; versus takes the same kind "
            "of result, counted from other rows"
        )
