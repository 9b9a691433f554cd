"""An alarm for a live model."""

from __future__ import annotations

import math
import os
import threading
from typing import final

import numpy as np

from fourfold._base.labels import shown
from fourfold._base.public import public
from fourfold._inputs.thresholds import number
from fourfold._results import checks
from fourfold._results.counts import Counts
from fourfold._stats.evidence import alternatives
from fourfold._storage import state as _state

# Waiting alone brings the evidence no nearer to an alarm than this factor, so rows without a fault
# never raise one.
_LEAST_EVIDENCE = 20
_MOST_PATIENCE = 1e100
# An update takes a few microseconds, so all monitors share one lock, which a fork then waits for.
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


@final
@public
class Monitor:
    """Raises an alarm when a rate has crossed its bound. It may be asked after every event.

    Args:
        metric: One count out of another, such as "recall", "precision" or "fpr".
        at_least: The lowest rate that is acceptable.
        at_most: The highest, in place of `at_least`.
        patience: While the rate meets its bound, false alarms are on average at least this many
            rows of the metric's denominator apart.

    >>> import fourfold as ff
    >>> watch = ff.Monitor("recall", at_least=0.9)
    >>> watch.update(ff.Counts(tp=450, fn=50, fp=20, tn=900))
    False
    >>> watch.update(ff.Counts(tp=400, fn=100, fp=20, tn=900))
    True
    """

    __slots__ = ("_alternatives", "_bound", "_evidence", "_metric", "_patience", "_side")
    _evidence: list[float]

    def __init__(
        self,
        metric: str,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        patience: float = 1_000_000,
    ) -> None:
        self._metric = checks.share(metric, "a Monitor watches")
        if (at_least is None) == (at_most is None):
            raise TypeError("a Monitor takes either at_least= or at_most=; for both, make two")
        self._side = "at_least" if at_most is None else "at_most"
        self._bound = checks.confidence(at_least if at_most is None else at_most, self._side)
        self._patience = number(patience, "patience")
        if not 1 <= self._patience <= _MOST_PATIENCE:
            raise ValueError(
                f"patience={patience!r} is not from 1 to {_MOST_PATIENCE:g}; pass how many rows "
                "should lie between false alarms, such as 1_000_000"
            )
        self._alternatives = alternatives(self._bound, above=at_least is None)
        self.reset()

    @property
    def alarm(self) -> bool:
        """Whether the alarm has been raised. It stays so until `reset()`."""
        return sum(self._evidence) >= self._patience * len(self._alternatives)

    def update(self, counts: Counts) -> bool:
        """Takes the counts of rows that it has not seen before, and returns `alarm`."""
        if not isinstance(counts, Counts):
            raise TypeError(
                f"counts={shown(counts)} is not a Counts; pass that of the new rows, such as "
                "count(), table[label] or sweep.at(threshold) gives"
            )
        checks.observations(isinstance(counts.tp, float), "cannot raise an alarm")
        hits, rows = self._metric.formula(counts.tn, counts.fp, counts.fn, counts.tp)
        most = self._patience / _LEAST_EVIDENCE
        with _LOCK:
            if not self.alarm:
                # This is the Shiryaev-Roberts sum: each row starts a bet that the fault began with
                # its batch. Without a fault, the sum grows on average by at most one for each row.
                self._evidence = [
                    max(each, min(each + rows, most))
                    * math.exp(min(hits * shift - rows * pull, 400))
                    for each, (shift, pull) in zip(self._evidence, self._alternatives, strict=True)
                ]
            return self.alarm

    def reset(self) -> None:
        """Clears the alarm, and forgets every row so far."""
        with _LOCK:
            self._evidence = [0.0] * len(self._alternatives)

    def __reduce__(self) -> tuple[object, ...]:
        rule = {"metric": self._metric.name, self._side: self._bound, "patience": self._patience}
        fields = {"format": 3, "rule": rule, "evidence": np.array(self._evidence)}
        return _state.reduced(type(self), fields)

    def __setstate__(self, state: dict[str, dict[str, object]]) -> None:
        reader = _state.Reader(state)
        evidence = reader.array("evidence", np.dtype(np.float64))
        reader.require(reader.has("rule"), '"rule" is missing')
        Monitor.__init__(self, **state["rule"])  # type: ignore[arg-type]
        is_sound = len(evidence) == len(self._evidence) and np.all(evidence >= 0)
        reader.require(is_sound, "its evidence does not fit its rule")
        self._evidence = evidence.tolist()

    def __repr__(self) -> str:
        rule = f"{self._metric.name} {self._side.replace('_', ' ')} {self._bound!r}"
        return f"<Monitor of {rule}: {'alarm' if self.alarm else 'no alarm'}>"
