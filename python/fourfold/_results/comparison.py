"""The difference in one metric between two models, or between two sets of rows."""

from __future__ import annotations

import math
from typing import NoReturn, TypeAlias, final

import numpy as np

from fourfold._base.public import public
from fourfold._display.words import rate_text
from fourfold._results import checks
from fourfold._stats.bootstrap import Draws
from fourfold._stats.influence import Estimate
from fourfold._stats.metrics import SIGNED
from fourfold._stats.proportions import Disagreements
from fourfold._stats.separate import Separate
from fourfold._storage import state as _state
from fourfold._storage.state import Fields

#: The evidence gives the interval and the p-value. It is None where the difference is undefined.
Evidence: TypeAlias = Disagreements | Estimate | Draws | Separate | None

MCNEMAR, DELONG = "McNemar's exact test", "DeLong's test"


@final
@public
class Comparison:
    """A against B: two models from `compare`, or two results from `a.versus(b, metric)`."""

    __slots__ = ("_a", "_b", "_evidence", "_method")
    _a: float
    _b: float
    _evidence: Evidence
    _method: str

    def __init__(self, *_: NoReturn, **__: NoReturn) -> None:
        raise TypeError(
            "a Comparison comes from versus(), compare(), compare_accuracy() or compare_auc()"
        )

    @property
    def a(self) -> float:
        """A's metric."""
        return self._a

    @property
    def b(self) -> float:
        """B's metric."""
        return self._b

    @property
    def method(self) -> str:
        """The name of the method behind the p-value and the interval."""
        return self._method

    @property
    def difference(self) -> float:
        """A's metric minus B's."""
        return self._a - self._b if self._evidence is None else self._evidence.value

    @property
    def p_value(self) -> float:
        """The chance of a difference this large, either way, if A and B are equally good."""
        return math.nan if self._evidence is None else self._evidence.p_value()

    def interval(self, *, level: float = 0.95) -> tuple[float, float]:
        """A confidence interval of the difference."""
        level = checks.confidence(level)
        if isinstance(self._evidence, Draws):
            checks.drawing(len(self._evidence.draws), None, level)
        return (math.nan, math.nan) if self._evidence is None else self._evidence.interval(level)

    def to_dict(self) -> dict[str, float | str]:
        """Every figure by name. "low" and "high" are the ends of the 95% interval."""
        (low, high), values = self.interval(), {"a": self._a, "b": self._b}
        difference = {"difference": self.difference, "low": low, "high": high}
        return {**values, **difference, "p_value": self.p_value, "method": self._method}

    def __eq__(self, other: object) -> bool:
        """Two comparisons that are undefined in the same way are equal."""
        if not isinstance(other, Comparison):
            return NotImplemented
        own, others = (
            np.hstack([each._a, each._b, *(x for x in each._evidence or () if x is not None)])
            for each in (self, other)
        )
        return self._method == other._method and np.array_equal(own, others, equal_nan=True)

    def __hash__(self) -> int:
        return hash((self._method, *np.nan_to_num([self._a, self._b])))

    def __reduce__(self) -> tuple[object, ...]:
        evidence = self._evidence
        fields: dict[str, object] = {
            "test": None,
            "a": self._a,
            "b": self._b,
            "method": self._method,
        }
        if isinstance(evidence, Draws):
            numbers = evidence.value, evidence.limits
            fields |= {"format": 2, "test": "draws", "evidence": numbers, "draws": evidence.draws}
        elif isinstance(evidence, Separate):
            fields |= {"format": 3, "test": "separate", "evidence": evidence[:1]}
            fields |= {"below": evidence.below, "above": evidence.above}
        elif isinstance(evidence, Disagreements):
            fields |= {"test": "mcnemar", "evidence": tuple(evidence)}
        elif evidence is not None and evidence.freedom is None:
            fields |= {"test": "delong", "evidence": evidence[:3]}
        elif evidence is not None:
            fields |= {"format": 2, "test": "student", "evidence": tuple(evidence)}
        return _state.reduced(type(self), fields)

    def __setstate__(self, state: Fields) -> None:
        reader = _state.Reader(state)
        test = reader.choice("test", (None, "mcnemar", "delong", "student", "draws", "separate"))
        # The first release kept the evidence alone.
        self._a, self._b = state.get("a", math.nan), state.get("b", math.nan)
        self._method = state.get("method", DELONG if test == "delong" else MCNEMAR)
        self._evidence, numbers = None, state.get("evidence", ())
        if test == "mcnemar":
            self._evidence = Disagreements(*numbers)
        elif test == "draws":
            self._evidence = Draws(numbers[0], reader.array("draws", np.dtype(float)), numbers[1])
        elif test == "separate":
            below, above = (reader.array(side, np.dtype(float)) for side in ("below", "above"))
            self._evidence = Separate(numbers[0], below, above)
        elif test is not None:
            self._evidence = Estimate(*(*numbers, SIGNED) if test == "delong" else numbers)

    def __repr__(self) -> str:
        difference, p = (rate_text(value, 4, "g") for value in (self.difference, self.p_value))
        return f"<Comparison: A minus B is {difference}, p = {p}>"


def comparison_of(method: str, values: list[float], evidence: Evidence) -> Comparison:
    made = object.__new__(Comparison)
    made._method, (made._a, made._b), made._evidence = method, values, evidence
    return made
