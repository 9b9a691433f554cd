"""Tallies as Prometheus counters, on prometheus_client."""

# Parts of prometheus_client have no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

import collections
import logging
import math
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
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
from fourfold.prometheus._growth import TallyGrowth, check_label, check_name
from fourfold.prometheus._series import HELP, Series

__all__ = ["Collector"]

# A series that comes back after this many others have ended starts from 0, as after a restart.
_MOST_ENDED = 4096
# Each worker keeps its own copy of a shared counter, so two in one would overwrite each other.
_sharing: dict[tuple[int, str], TallyGrowth] = {}


class Collector(registry.Collector):
    """Exports a tally's cells as the counter `<name>_events_total{cell="tp"}`, and so on.

    `tallies` is one `Tally`, or a mapping that may keep changing, whose keys become the values of
    `label`. A multiclass tally adds the label `class`, and a tally of scores adds `threshold`.
    Each name in a tally's `by` is a label too. A calibration has `bin` in place of `cell`, and
    counters of its sums. None ever goes down, even when a tally is windowed, reset or replaced:
    a relabel raises `<name>_retracted_total` for the old cell. `from_zero` leaves out the events
    that the tallies hold already, as one that was rebuilt from a log does.

    In a single process, register the collector. When workers share a port, use `share`.

    >>> from prometheus_client import CollectorRegistry
    >>> CollectorRegistry().register(Collector(Tally.binary(by="shop"), name="fraud"))
    """

    def __init__(
        self,
        tallies: Tally[Any] | Mapping[Any, Tally[Any]],
        *,
        name: str,
        label: str | None = None,
        from_zero: bool = False,
    ) -> None:
        check_name("name", name)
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
            check_label("label", label)
        self._name = name
        self._tallies = tallies
        self._label = label
        self._scraping = threading.Lock()
        self._growth = TallyGrowth(tallies, label)
        self._totals = self._growth.read()
        if from_zero:
            self._totals = collections.Counter(dict.fromkeys(self._totals, 0))
        #: This keeps the last totals of the series that have ended, the oldest first.
        self._ended: dict[Series, float] = {}

    def _metrics(self, series: Iterable[Series]) -> dict[str, Metric]:
        counters = dict.fromkeys(["events", *(counter for counter, _ in series)])
        return {each: Metric(f"{self._name}_{each}", HELP[each], "counter") for each in counters}

    def describe(self) -> list[Metric]:
        """The metrics without samples, by which a registry finds a name used twice."""
        with self._scraping:
            return list(self._metrics(self._totals).values())

    def collect(self) -> list[Metric]:
        """The counters as they stand. A registry calls this at each scrape."""
        with self._scraping:
            totals, known = self._growth.read(), self._ended | self._totals
            totals.update({series: known.pop(series, 0) for series in totals})
            self._totals, self._ended = totals, dict(list(known.items())[-_MOST_ENDED:])
            metrics = self._metrics(totals)
            for (counter, labels), total in totals.items():
                metrics[counter].add_sample(f"{metrics[counter].name}_total", dict(labels), total)
        return list(metrics.values())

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
            labels = dict(series[1])
            made = Counter(f"{self._name}_{series[0]}", HELP[series[0]], labels, registry=None)
            return made.labels(*labels.values()) if labels else made

        def write() -> None:
            for series, events in growth.read(only_changed=True).items():
                counter(series).inc(events)

        def keep_writing() -> None:
            while not leaving.wait(seconds):
                try:
                    write()
                except Exception:
                    logging.getLogger(__name__).exception("could not share %s", self._name)

        # Earlier events are left out: after a fork, every worker holds a copy of them.
        earlier = growth.read()
        leaving = threading.Event()
        writer = threading.Thread(target=keep_writing, name="fourfold-share", daemon=True)
        with _sole_writer(f"{self._name}_events", growth):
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
