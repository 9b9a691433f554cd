"""Tallies as Prometheus counters, on prometheus_client."""

# Parts of prometheus_client have no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

import logging
import math
import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

try:
    from prometheus_client import Counter, Metric, registry, values
except ModuleNotFoundError as error:
    error.add_note(
        "fourfold.prometheus needs the `prometheus` extra: pip install prometheus-client"
    )
    raise

from fourfold import Tally
from fourfold.prometheus._growth import Series, TallyGrowth

__all__ = ["Collector"]

_HELP = "Events in each cell of the confusion matrix."
# What every version of Prometheus accepts, and PromQL takes without quotes.
_NAME = re.compile(r"(?!__)[A-Za-z_][A-Za-z0-9_]*")
_TAKEN_LABELS = ("cell", "class", "threshold", "instance", "job")

# Each worker keeps its own copy of a shared counter, so two in one would overwrite each other.
_sharing: dict[tuple[int, str], TallyGrowth] = {}


class Collector(registry.Collector):
    """Exports a tally's cells as the counter `<name>_events_total{cell="tp"}`, and so on.

    `tallies` is one `Tally`, or a mapping that may keep changing, whose keys become the values of
    `label`. A multiclass tally adds the label `class`, and a tally of scores adds `threshold`. The
    counters never go down, even when a tally is windowed, reset or replaced.

    In a single process, register the collector. When workers share a port, use `share`.
    """

    def __init__(
        self, tallies: Tally[Any] | Mapping[Any, Tally[Any]], *, name: str, label: str | None = None
    ) -> None:
        _check_name("name", name)
        if isinstance(tallies, Tally):
            if label is not None:
                raise ValueError(f"label={label!r} needs a mapping: pass {{key: tally}}")
            tallies = {None: tallies}
        elif not isinstance(tallies, Mapping):
            kind = type(tallies).__name__
            raise TypeError(f"tallies must be a Tally or a mapping of them, not {kind}")
        elif label is None:
            raise ValueError('a mapping of tallies needs a name for its keys, as in label="model"')
        else:
            _check_name("label", label)
            if label in _TAKEN_LABELS:
                raise ValueError(f"label={label!r} is taken: avoid {', '.join(_TAKEN_LABELS)}")
        self._metric = f"{name}_events"
        self._tallies = tallies
        self._label = label
        self._scraping = threading.Lock()
        self._growth = TallyGrowth(tallies, label)
        self._totals = self._growth.read()

    def describe(self) -> list[Metric]:
        """The metric without samples, by which a registry finds a name used twice."""
        return [Metric(self._metric, _HELP, "counter")]

    def collect(self) -> list[Metric]:
        """The counters as they stand. A registry calls this at each scrape."""
        (metric,) = self.describe()
        with self._scraping:
            growth = self._growth.read()
            self._totals.update(growth)
            for series in growth:
                metric.add_sample(f"{self._metric}_total", dict(series), self._totals[series])
        return [metric]

    @contextmanager
    def share(self, *, seconds: float = 1.0) -> Iterator[None]:
        """Add the events counted inside the block to counters that all workers share.

        Enter it in each worker, instead of registering the collector, and serve prometheus_client's
        `MultiProcessCollector`. A thread writes the new events every `seconds`, and so does leaving
        the block.
        """
        if not 0 < seconds < math.inf:
            raise ValueError(f"seconds must be a positive number, not {seconds!r}")
        if values.ValueClass is values.MutexValue:
            raise RuntimeError(
                "share() needs prometheus_client's multiprocess mode: set PROMETHEUS_MULTIPROC_DIR "
                "to an empty directory before the program starts"
            )
        growth = TallyGrowth(self._tallies, self._label)

        @cache
        def counter(series: Series) -> Counter:
            labels = dict(series)
            return Counter(self._metric, _HELP, labels, registry=None).labels(*labels.values())

        def write() -> None:
            for series, events in growth.read().items():
                counter(series).inc(events)

        def keep_writing() -> None:
            while not leaving.wait(seconds):
                try:
                    write()
                except Exception:
                    logging.getLogger(__name__).exception("could not share %s", self._metric)

        # Earlier events are left out: after a fork, every worker holds a copy of them.
        earlier = growth.read()
        leaving = threading.Event()
        writer = threading.Thread(target=keep_writing, name="fourfold-share", daemon=True)
        with _sole_writer(self._metric, growth):
            for series in earlier:
                counter(series)
            writer.start()
            try:
                yield
            finally:
                leaving.set()
                writer.join()
                write()


@contextmanager
def _sole_writer(metric: str, growth: TallyGrowth) -> Iterator[None]:
    key = os.getpid(), metric
    if _sharing.setdefault(key, growth) is not growth:
        raise ValueError(
            f"this process already shares {metric}_total; give each collector its own name=, or "
            "one collector a mapping of the tallies"
        )
    try:
        yield
    finally:
        del _sharing[key]


def _check_name(argument: str, name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"{argument} must be text, not {name!r}")
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"{argument}={name!r} is not a Prometheus name: use ASCII letters, digits and "
            "underscores, and start with a letter"
        )
