"""Two classes."""

from functools import partial
from importlib import import_module

import fourfold as ff
import numpy as np

from . import data, peers
from .data import Array
from .harness import Peer, Race
from .tables import speed_table


def count_nonzero(y: Array, p: Array, target: float | None = None) -> Peer:
    def f1() -> float:
        return 2 * np.count_nonzero(y & p) / (np.count_nonzero(y) + np.count_nonzero(p))

    return Peer("three `np.count_nonzero`", lambda: f1, target)


def libraries(y: Array, p: Array) -> list[Peer]:
    return [
        peers.python_loop(y, p),
        peers.fast_stats("binary_f1_score", y, p),
        peers.torchmetrics("binary_f1_score", y, p),
    ]


def small(dtype: type) -> Race:
    y, p = data.labels(128, dtype)
    return Race(
        lambda: ff.count(y, p).f1,
        [
            peers.scikit_learn("f1_score", y, p, target=1000),
            count_nonzero(y, p, target=1),
            peers.numba_loop(y, p),
            *libraries(y, p),
        ],
    )


def large(rows: int, dtype: type, *, read: float, numba: float | None = None) -> Race:
    y, p = data.labels(rows, dtype)
    others = [peers.read(y, p, target=read), peers.numba_loop(y, p, numba), count_nonzero(y, p)]
    if rows <= 10**6:
        others += libraries(y, p)
    if rows <= 10**7:
        others.append(peers.scikit_learn("f1_score", y, p))
    return Race(lambda: ff.count(y, p).f1, others, budget=0.5)


def thresholded() -> Race:
    y, s = data.scores(10**7, np.float32)
    return Race(
        lambda: ff.count(y, s, threshold=0.5).f1,
        [
            peers.read(y, s, target=0.9),
            Peer("`>=`, three `np.count_nonzero`", lambda: lambda: peers.numpy_f1(y, s >= 0.5)),
            peers.scikit_learn("f1_score", y, s >= 0.5),
        ],
    )


def weighted() -> Race:
    (y, p), w = data.labels(10**7), data.weights(10**7)
    return Race(
        lambda: ff.count(y, p, sample_weight=w).f1,
        [
            Peer(
                "`np.bincount(2*y + p, w)`",
                lambda: lambda: np.bincount(2 * y + p, w),
                target=4,
                answer=peers.cells_f1,
            ),
            peers.read(y, p, w),
            peers.scikit_learn("f1_score", y, p, sample_weight=w),
        ],
    )


def awkward(y: Array, p: Array) -> Race:
    return Race(
        lambda: ff.count(y, p).f1,
        [peers.read(y, p), count_nonzero(y, p), peers.scikit_learn("f1_score", y, p)],
    )


def mixed() -> Race:
    y, p = data.labels(10**7)
    return awkward(y.astype(np.int64), p)


def strided(dtype: type) -> Race:
    return awkward(*map(data.strided, data.labels(10**7, dtype)))


def column(module: str, maker: str, dtype: type, target: float) -> Race:
    y, p = data.labels(10**6, dtype)
    truth, predicted = map(getattr(import_module(module), maker), (y, p))
    arrays = Peer("our own, on NumPy's arrays", lambda: lambda: ff.count(y, p).f1, target)
    return Race(lambda: ff.count(truth, predicted).f1, [arrays])


def text(container: str) -> Race:
    y, p = (data.text(side, data.MAIL, container) for side in data.labels(10**6))
    return Race(
        lambda: ff.count(y, p, pos_label="spam").f1,
        [
            Peer(
                "`==`, three `np.count_nonzero`",
                lambda: lambda: peers.numpy_f1(y == "spam", p == "spam"),
            ),
            peers.scikit_learn("f1_score", y, p, pos_label="spam"),
        ],
    )


TABLES = [
    speed_table(
        "Two classes: `ff.count(y, p).f1`",
        {
            "128 bool": partial(small, bool),
            "128 int64": partial(small, np.int64),
            "1e6 bool": partial(large, 10**6, bool, read=0.8, numba=3),
            "1e6 int64": partial(large, 10**6, np.int64, read=0.9),
            "1e7 int64": partial(large, 10**7, np.int64, read=1.2),
            "1e8 bool": partial(large, 10**8, bool, read=1.1),
            "1e7 bool, float32 scores, `threshold=`": thresholded,
            "1e7 bool, float64 weights": weighted,
            "1e7 mixed: int64 against bool": mixed,
            "1e7 strided bool": partial(strided, bool),
            "1e7 strided int64": partial(strided, np.int64),
            "1e6 Polars bool": partial(column, "polars", "Series", bool, 1),
            "1e6 Arrow bool": partial(column, "pyarrow", "array", bool, 1),
            "1e6 Polars int64": partial(column, "polars", "Series", np.int64, 0.8),
            "1e6 text, `U` array": partial(text, "U"),
            "1e6 text, object array": partial(text, "object"),
        },
    )
]
