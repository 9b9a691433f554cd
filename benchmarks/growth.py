"""Awkward data for each verb: time at ten times the rows, and beside ordinary data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import fourfold as ff
import numpy as np

from . import data
from .data import Array
from .harness import Call, Peer, Race, run
from .tables import Reading, duration, figure, limit_table

ROWS = 400_000
# Ten times the rows leave the cache, and a sort has its logarithm.
MOST_GROWTH = 25


def long_texts(codes: Array) -> Any:
    return data.text(codes, [f"{'/shop/garden' * 8}/{at}" for at in range(100)], "Polars")


SCORES: dict[str, Callable[[Array, Array], tuple[Array, Array]]] = {
    "ordinary": lambda y, s: (y, s),
    "sorted": lambda y, s: (y[s.argsort()], np.sort(s)),
    "heavy ties": lambda y, s: (y, s.round(1)),
    "one positive": lambda y, s: (np.arange(len(y)) == 7, s),
    "crowded near 0": lambda y, s: (y, s**60),
}
LABELS: dict[str, Callable[[Array], Any]] = {
    "ordinary": lambda codes: codes,
    "sorted": np.sort,
    "descending": lambda codes: -np.sort(codes),
    "one class but for one row": lambda codes: (np.arange(len(codes)) == 7).astype(np.int64),
    "ids with a stride": lambda codes: codes << 32,
    "long texts with one prefix": long_texts,
}
OF_SCORES: dict[str, Callable[..., Any]] = {
    "exact sweep": lambda y, s: ff.sweep(y, s).average_precision,
    "grid": partial(ff.sweep, thresholds=1001),
    "calibration": ff.calibration,
    "compare AUC": lambda y, s: ff.compare(y, s, s[::-1], "roc_auc"),
}
OF_LABELS: dict[str, Callable[..., Any]] = {
    "confusion": lambda y, s, labels: ff.confusion(labels, labels).macro.f1,
    "count by": lambda y, s, labels: ff.count(y, s, threshold=0.5, by=labels).f1,
    "exact sweep by": lambda y, s, labels: ff.sweep(y, s, by=labels).roc_auc,
    "calibration by": lambda y, s, labels: ff.calibration(y, s, by=labels).ece,
}


def of_scores(verb: str, kind: str, rows: int) -> Call:
    return partial(OF_SCORES[verb], *SCORES[kind](*data.scores(rows)))


def of_labels(verb: str, kind: str, rows: int) -> Call:
    return partial(OF_LABELS[verb], *data.scores(rows), LABELS[kind](data.groups(rows, 100)))


def grown(make: Callable[[int], Call]) -> list[Reading]:
    smaller = Peer("", partial(make, ROWS), target=1, answer=None)
    times = run(Race(make(10 * ROWS), [smaller], rounds=5))
    ratio = times.ours / float(times.peers[0])
    what = f"{duration(times.ours / (10 * ROWS))} a row"
    return [Reading(what, ratio, lambda ratio: f"{figure(ratio)}x", MOST_GROWTH)]


TABLES = [
    limit_table(
        "From 400,000 rows to ten times as many",
        {
            f"{verb}, {kind}": partial(grown, partial(make, verb, kind))
            for make, verbs, kinds in (
                (of_scores, OF_SCORES, SCORES),
                (of_labels, OF_LABELS, LABELS),
            )
            for verb in verbs
            for kind in kinds
        },
    )
]
