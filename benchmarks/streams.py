"""Curves without a grid, the events' own time, and what large tables cost."""

import threading
import time
from datetime import timedelta
from functools import partial
from typing import Any

import fourfold as ff
import numpy as np

from . import data, resident
from .harness import Peer, Race, require_agreement, timed
from .tables import Reading, duration, limit_table, megabytes, speed_table

HOUR = timedelta(hours=1)
START = 1_700_002_800


def auto_auc() -> Race:
    y, s = data.scores(10**7)
    s = s.astype(np.float32)
    grid = Peer(
        "our grid of 1,001",
        lambda: lambda: ff.sweep(y, s, thresholds=1001).roc_auc,
        0.7,
        tolerance=1e-4,
    )
    return Race(lambda: ff.sweep(y, s, thresholds="auto").roc_auc, [grid], budget=1)


def auto_add() -> Race:
    """Each round has new scores, as a service does."""
    y, s = data.scores(4 * 10**6)

    def feeder(tally: ff.Tally[ff.Sweep]) -> Any:
        starts = iter(np.resize(np.arange(0, len(y), 50_000), 10**4))

        def feed() -> None:
            rows = slice(start := next(starts), start + 50_000)
            for truth, score in zip(y[rows].tolist(), s[rows].tolist(), strict=True):
                tally.add(truth, score)

        return feed

    grid = Peer("`Tally.scores(1001)`", lambda: feeder(ff.Tally.scores(1001)), 0.7, answer=None)
    return Race(
        feeder(tally := ff.Tally.scores()), [grid], lambda _: tally.snapshot().total[0], 50_000
    )


def times(rows: int) -> data.Array:
    return START + 3600 * (data.groups(rows, 168) + data.weights(rows) % 1)


def timed_add() -> Race:
    y, p = data.labels(10**4)
    events = list(zip(y.tolist(), p.tolist(), np.sort(times(len(y))).tolist(), strict=True))

    def ours() -> float:
        tally = ff.Tally.binary(window=168 * HOUR, step=HOUR)
        for truth, prediction, at in events:
            tally.add(truth, prediction, at=at)
        return tally.snapshot().f1

    def untimed() -> float:
        tally = ff.Tally.binary()
        for truth, prediction, _ in events:
            tally.add(truth, prediction)
        return tally.snapshot().f1

    return Race(ours, [Peer("a tally without time", lambda: untimed, 0.5)])


def timed_update(dtype: str) -> Race:
    (y, p), seconds = data.labels(10**6), times(10**6)
    at = seconds if dtype == "float64" else (seconds * 1e9).astype(dtype)
    key, tally = ((seconds - START) // 3600).astype(np.int64), ff.Tally.binary(step=HOUR)
    peer = Peer(
        "`count` by an integer key",
        lambda: partial(ff.count, y, p, by=key),
        0.5,
        answer=lambda table: table.tp,
    )
    return Race(partial(tally.update, y, p, at=at), [peer], answer=lambda _: tally.history().tp)


def many_groups(groups: int) -> ff.Tally[ff.CountsTable]:
    (y, p), (model, shop) = data.labels(4 * groups), np.divmod(np.arange(4 * groups) // 4, 10_000)
    tally = ff.Tally.binary(by=("model", "shop"), max_groups=groups)
    tally.update(y, p, by={"model": model, "shop": shop})
    return tally


def rollup() -> Race:
    tally = many_groups(200_000)
    table = tally.snapshot()
    peer = Peer("one snapshot of them", lambda: tally.snapshot, 0.8, answer=lambda t: t.overall.tp)
    return Race(lambda: table.rollup("model"), [peer], answer=lambda t: t.overall.tp, budget=1)


def wait_during_snapshots() -> list[Reading]:
    tally, waits = many_groups(50_000), []
    reader = threading.Thread(target=lambda: [tally.snapshot() for _ in range(5)])
    reader.start()
    while reader.is_alive():
        waits.append(timed(lambda: (time.sleep(1e-4), tally.add(1, 1, by=(0, 0))))[1])
    require_agreement("the events", 200_000 + len(waits), tally.snapshot().overall.total)
    return [Reading("the longest `add`", max(waits), duration, 0.05)]


def printed_table() -> list[Reading]:
    y, p = data.classes(5000, 20_000)
    before = resident.reset_peak()
    text = str(ff.confusion(y, p, labels=range(20_000), by=data.groups(5000, 250)))
    require_agreement("the print", True, "and 150 more" in text)
    return [Reading("memory", resident.peak() - before, megabytes, 60e6)]


TABLES = [
    speed_table(
        "Streams",
        {
            '"auto" ROC AUC of 1e7 float32': auto_auc,
            "`add` to `Tally.scores()`": auto_add,
            "`add` with `at` in seconds": timed_add,
            "`update` of 1e6 rows over 168 steps, in seconds": partial(timed_update, "float64"),
            "the same with timestamps": partial(timed_update, "M8[ns]"),
            "`rollup` of 200,000 groups": rollup,
        },
    ),
    limit_table(
        "Large tables",
        {
            "while another thread takes snapshots of 50,000 groups": wait_during_snapshots,
            "printing 5,000 rows in 250 groups, with 20,000 labels": partial(
                resident.in_new_process, printed_table
            ),
        },
    ),
]
