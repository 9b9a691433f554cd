"""Check that contenders agree, then time them in turns."""

import math
import statistics
import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Call = Callable[[], Any]

SAMPLE_SECONDS = 0.002  # Quicker calls are timed in batches this long.
WARM_SECONDS = 0.02  # Quicker calls get an untimed call first: the last contender took the cache.
ONCE_SECONDS = 2.0  # Slower peers run once, even with a target.


class Disagreement(Exception):
    """Two contenders gave different answers, so their times cannot be compared."""


def _itself(result: Any) -> Any:
    return result


@dataclass(frozen=True)
class Peer:
    name: str
    prepare: Callable[[], Call]
    """Imports and converts, untimed, and returns the call to time."""
    target: float | None = None
    """How many times as fast as this peer fourfold must be."""
    slow: bool = False
    answer: Callable[[Any], Any] | None = _itself
    """Turns the call's result into fourfold's answer, untimed. None if it does other work."""
    tolerance: float = 1e-9


@dataclass(frozen=True)
class Race:
    ours: Call
    peers: Sequence[Peer]
    answer: Callable[[Any], Any] = _itself
    expected: Any = None
    """The right answer, for races in which no peer may be there to give it."""
    rounds: int = 21
    budget: float = 0.3
    """Seconds of timing for each contender."""


@dataclass(frozen=True)
class Times:
    ours: float
    peers: list[float | str]
    """Median seconds, or why the peer did not run."""


def require_agreement(name: str, theirs: Any, ours: Any, tolerance: float = 0.0) -> None:
    if np.shape(theirs) != np.shape(ours) or not np.allclose(theirs, ours, rtol=tolerance, atol=0):
        raise Disagreement(f"{name} gives {theirs}, but fourfold gives {ours}")


def absence(error: ModuleNotFoundError) -> str:
    """Say which optional package is missing. A missing part of fourfold is a fault."""
    package = (error.name or "fourfold").partition(".")[0]
    if package == "fourfold":
        raise error
    return f"absent: {package}"


def timed(call: Call) -> tuple[Any, float]:
    start = time.perf_counter()
    result = call()
    return result, time.perf_counter() - start


class _Runner:
    """One contender's samples, spread evenly over a race's rounds."""

    def __init__(self, call: Call, first_seconds: float, race: Race, *, least: int) -> None:
        self._timer = timeit.Timer(call)
        # A long first call is too dear to discard; a short one is mostly warm-up.
        self.samples = [first_seconds] if first_seconds > race.budget else []
        seconds = first_seconds if self.samples else self._timer.timeit(1)
        if seconds < SAMPLE_SECONDS / 10:
            seconds = self._timer.timeit(10) / 10
        self._warm = seconds < WARM_SECONDS
        self._batch = math.ceil(SAMPLE_SECONDS / seconds)
        affordable = int(race.budget / (seconds * (self._batch + self._warm)))
        turns = min(race.rounds, max(least, affordable)) - len(self.samples)
        self._rounds = {turn * race.rounds // turns for turn in range(turns)}

    def run(self, round_: int) -> None:
        if round_ in self._rounds:
            if self._warm:
                self._timer.timeit(1)
            self.samples.append(self._timer.timeit(self._batch) / self._batch)


def _enter(peer: Peer, answer: Any, race: Race) -> _Runner | str:
    try:
        call = peer.prepare()
    except ModuleNotFoundError as error:
        return absence(error)
    result, seconds = timed(call)
    if peer.answer is not None:
        require_agreement(peer.name, peer.answer(result), answer, peer.tolerance)
    repeat = peer.target is not None and not peer.slow and seconds < ONCE_SECONDS
    return _Runner(call, seconds, race, least=3 if repeat else 1)


def run(race: Race, *, skip_slow: bool = False) -> Times:
    result, seconds = timed(race.ours)
    answer = race.answer(result)
    if race.expected is not None:
        require_agreement("the known answer", race.expected, answer, 1e-9)
    ours = _Runner(race.ours, seconds, race, least=5 if seconds < ONCE_SECONDS else 2)
    peers = ["skipped" if skip_slow and p.slow else _enter(p, answer, race) for p in race.peers]

    runners = [ours, *(peer for peer in peers if isinstance(peer, _Runner))]
    for round_ in range(race.rounds):
        for runner in runners:
            runner.run(round_)
        runners.reverse()
    return Times(
        statistics.median(ours.samples),
        [peer if isinstance(peer, str) else statistics.median(peer.samples) for peer in peers],
    )
