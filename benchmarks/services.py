"""Tallies, threads and clusters."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import fourfold as ff
import numpy as np

from . import data, resident
from .data import Array
from .harness import Call, Peer, Race, require_agreement, timed
from .startup import python
from .tables import Reading, duration, limit_table, megabytes, speed_table

WINDOW = timedelta(minutes=5)
CHUNK_ROWS = 5 * 10**6
IDLE_SHARE = """
import time, fourfold as ff
from fourfold.prometheus import Collector
with Collector({key: ff.Tally.binary() for key in range(3000)}, name="idle", label="key").share():
    start = time.process_time()
    time.sleep(5)
    print((time.process_time() - start) / 5)
"""


def cells(y: Array, p: Array) -> Array:
    both, true, predicted = (np.count_nonzero(side) for side in (y & p, y, p))
    return np.array([[len(y) - true - predicted + both, predicted - both], [true - both, both]])


def feed(take: Callable[[Any, Any], object], events: list[tuple[Any, Any]]) -> None:
    for truth, prediction in events:
        take(truth, prediction)


def add(window: timedelta | None, target: float | None) -> Race:
    y, p = data.labels(10**4)
    events = list(zip(y.tolist(), p.tolist(), strict=True))

    def ours() -> float:
        tally = ff.Tally.binary(window=window)
        feed(tally.add, events)
        return tally.snapshot().f1

    def river() -> Call:
        new_metric = import_module("river.metrics").F1

        def f1() -> Any:
            metric = new_metric()
            feed(metric.update, events)
            return metric.get()

        return f1

    return Race(ours, [Peer("`river.metrics.F1().update`", river, target)])


def keyed_add() -> Race:
    rows = 10**5
    (y, p), (model, shop) = data.labels(rows), np.divmod(data.groups(rows, 1000), 500)
    keys = [(f"v{one}", f"m{other}") for one, other in zip(model, shop, strict=True)]
    events = list(zip(y.tolist(), p.tolist(), keys, strict=True))
    tally = ff.Tally.binary(by=("model", "merchant"))

    def ours() -> None:
        for truth, prediction, key in events:
            tally.add(truth, prediction, by=key)

    def river() -> Call:
        metrics: dict[Any, Any] = defaultdict(import_module("river.metrics").F1)

        def theirs() -> Any:
            for truth, prediction, key in events:
                metrics[key].update(truth, prediction)
            return metrics

        return theirs

    def in_order(metrics: Any) -> list[float]:
        return [metrics[key].get() for key in sorted(metrics)]

    peer = Peer("a dict of river's `F1`", river, 3, answer=in_order)
    return Race(ours, [peer], answer=lambda _: tally.snapshot().f1, budget=1)


def idle_share() -> list[Reading]:
    """The processor time of a process that shares 3,000 tallies and counts nothing."""
    import_module("prometheus_client")
    with (
        TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, PROMETHEUS_MULTIPROC_DIR=folder),
    ):
        share = float(python("-c", IDLE_SHARE))
    return [Reading("of one core", share, "{:.2%}".format, 0.005)]


def update() -> Race:
    y, p = data.labels(128)
    tally = ff.Tally.binary()
    count = Peer("`ff.count`", lambda: lambda: ff.count(y, p), 0.8, answer=lambda c: c.matrix)
    return Race(lambda: tally.update(y, p), [count], answer=lambda _: tally.snapshot().matrix)


def two_threads(*, shared_tally: bool) -> Race:
    batches = [data.labels(10**6) for _ in range(2)]

    def work(threads: int) -> ff.Counts:
        tally = ff.Tally.binary()

        def count(batch: data.Pair) -> Any:
            take = tally.update if shared_tally else ff.count
            return [take(*batch) for _ in range(500)]

        ff.set_threads(1)
        try:
            with ThreadPoolExecutor(threads) as pool:
                first, second = pool.map(count, batches)
        finally:
            ff.set_threads(None)
        return tally.snapshot() if shared_tally else first[-1] + second[-1]

    one = Peer("one thread", lambda: partial(work, 1), 1.5, answer=lambda c: c.matrix)
    return Race(partial(work, 2), [one], answer=lambda c: c.matrix, budget=1)


def long_stream(method: str, window: timedelta | None, events: int = 10**8) -> list[Reading]:
    y, p = data.labels(10**5)
    if method == "add":
        calls = list(zip(y.tolist(), p.tolist(), strict=True))
    else:
        calls = list(zip(y.reshape(-1, 100), p.reshape(-1, 100), strict=True))
    tally = ff.Tally.binary(window=window)
    take, passes = getattr(tally, method), events // len(y)
    feed(take, calls)
    before = resident.reset_peak()
    start = time.perf_counter()
    for _ in range(passes - 1):
        feed(take, calls)
    seconds = time.perf_counter() - start
    growth = max(0, resident.peak() - before)
    require_agreement("NumPy", passes * cells(y, p), tally.snapshot().matrix)
    return [Reading("memory growth", growth, megabytes, 1e6), Reading("time", seconds, duration)]


def generated_chunk(block_id: tuple[int, int]) -> Array:
    return np.stack(data.labels(CHUNK_ROWS, seed=block_id[1]))


def cluster(rows: int = 10**9) -> list[Reading]:
    import dask.array as da
    from distributed import Client, LocalCluster
    from fourfold.dask import count

    chunks = rows // CHUNK_ROWS
    y, p = da.map_blocks(
        generated_chunk, chunks=((2,), (CHUNK_ROWS,) * chunks), meta=np.empty((0, 0), bool)
    )
    with (
        # Dask sets variables of the allocator, which would slow every later child process.
        mock.patch.dict(os.environ),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as workers,
        Client(workers) as client,
    ):
        # The workers import their libraries before their memory is watched.
        count(y[: 4 * CHUNK_ROWS], p[: 4 * CHUNK_ROWS]).compute()
        before, client_before = client.run(resident.reset_peak), resident.reset_peak()
        counts, seconds = timed(lambda: count(y, p).compute())
        client_growth = resident.peak() - client_before
        growth = max(peak - before[worker] for worker, peak in client.run(resident.peak).items())
    expected = sum(cells(*data.labels(CHUNK_ROWS, seed=chunk)) for chunk in range(chunks))
    require_agreement("NumPy", expected, counts.matrix)
    ten_chunks = 10 * 2 * CHUNK_ROWS
    return [
        Reading("memory growth of a worker", growth, megabytes, ten_chunks),
        Reading("of the client and scheduler", client_growth, megabytes, ten_chunks),
        Reading("time, with generating", seconds, duration),
    ]


def latency(*, busy: bool) -> list[Reading]:
    small, large = data.labels(128), data.labels(10**7, np.int64)
    tally, stop = ff.Tally.binary(), threading.Event()

    def count_large_batches() -> int:
        batches = 0
        while busy and not stop.is_set():
            tally.update(*large)
            batches += 1
        return batches

    waits = []
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(count_large_batches)
        try:
            for _ in range(3000):
                # In a tight loop, a stall would touch too few calls to reach the 99th percentile.
                time.sleep(2e-4)
                waits.append(timed(lambda: tally.update(*small))[1])
        finally:
            stop.set()
    expected = len(waits) * cells(*small) + other.result() * cells(*large)
    require_agreement("NumPy", expected, tally.snapshot().matrix)
    return [
        Reading(name, float(np.percentile(waits, rank)), duration)
        for name, rank in (("median", 50), ("99th percentile", 99))
    ]


TABLES = [
    limit_table("An idle `Collector.share()`", {"3,000 tallies": idle_share}),
    speed_table(
        "Tallies",
        {
            "`add`, 1e4 events from a Python loop": partial(add, None, 5),
            "`add`, the same with a window": partial(add, WINDOW, None),
            "`add` with two keys, 1,000 groups, 1e5 events": keyed_add,
            "`update`, 128 rows": update,
        },
    ),
    speed_table(
        "Two threads, each with 500 batches of 1e6 bool, under `set_threads(1)`",
        {
            "`ff.count`": partial(two_threads, shared_tally=False),
            "one shared `Tally`": partial(two_threads, shared_tally=True),
        },
    ),
    limit_table(
        "Latency of `Tally.update`, 128 rows, with a pause between calls",
        {
            "alone": partial(latency, busy=False),
            "while another thread adds batches of 1e7 int64": partial(latency, busy=True),
        },
    ),
    limit_table(
        "Long streams, each checked for exact totals",
        {
            f"1e8 events by {how}{note}": partial(
                resident.in_new_process, long_stream, method, window
            )
            for method, how in (("add", "`add`"), ("update", "`update` of 100"))
            for window, note in ((None, ""), (WINDOW, ", with a window"))
        }
        | {"Dask, 1e9 rows in chunks of 10 MB, two workers": cluster},
    ),
]
