"""Every common kind of input at every size, to find any that is out of line."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import fourfold as ff
import numpy as np
from numpy.typing import DTypeLike

from . import data, peers
from .data import Array
from .harness import Call, Peer, Race, run
from .tables import Line, Table, compare, duration

SIZES = {"1e2": 10**2, "1e4": 10**4, "1e6": 10**6, "1e8": 10**8}
# Past this, scikit-learn, and NumPy on Python objects, take ten seconds or more.
SLOW_PEER_ROWS = 10**6

Case = tuple[int, Race]


def race(ours: Call, numpy: Call, scikit_learn: Peer, expected: Any = None) -> Race:
    others = [Peer("NumPy", lambda: numpy), replace(scikit_learn, target=1)]
    return Race(ours, others, expected=expected, rounds=5, budget=0.1)


def numbers(rows: int, dtype: DTypeLike, layout: Callable[[Array], Any] = np.asarray) -> Race:
    y, p = map(layout, data.labels(rows, dtype))
    return race(
        lambda: ff.count(y, p).f1,
        lambda: peers.numpy_f1(np.asarray(y, bool), np.asarray(p, bool)),
        peers.scikit_learn("f1_score", y, p),
    )


def column(rows: int, dtype: DTypeLike, module: str, maker: str, *args: Any) -> Race:
    make = getattr(import_module(module), maker)
    return numbers(rows, dtype, lambda side: make(side, *args))


def mixed(rows: int) -> Race:
    y, p = data.labels(rows)
    y = y.astype(np.int64)
    return race(
        lambda: ff.count(y, p).f1,
        lambda: peers.numpy_f1(y == 1, p),
        peers.scikit_learn("f1_score", y, p),
    )


def two_orders(rows: int) -> Race:
    y, p = data.labels(rows)
    side = round(rows**0.5)
    y, p = y.reshape(side, side), p.reshape(side, side, order="F")
    return race(
        lambda: ff.count(y, p).f1,
        lambda: peers.numpy_f1(y, p),
        peers.scikit_learn("f1_score", y, p, average="micro"),
    )


def text(rows: int, container: str) -> Race:
    codes = data.labels(rows)
    y, p = (data.text(side, data.MAIL, container) for side in codes)
    # scikit-learn refuses these two, so it gets the same text as a `U` array, untimed.
    refused = container in ("S", "StringDType") and rows <= SLOW_PEER_ROWS
    theirs = [data.text(side, data.MAIL, "U") for side in codes] if refused else [y, p]
    spam = b"spam" if container == "S" else "spam"
    return race(
        lambda: ff.count(y, p, pos_label=spam).f1,
        lambda: peers.numpy_f1(np.asarray(y) == spam, np.asarray(p) == spam),
        peers.scikit_learn("f1_score", *theirs, pos_label="spam"),
        expected=peers.numpy_f1(*codes),
    )


def signs(rows: int) -> Race:
    y, p = (2 * side - 1 for side in data.labels(rows, np.int8))
    return race(
        lambda: ff.count(y, p, pos_label=1).f1,
        lambda: peers.numpy_f1(y == 1, p == 1),
        peers.scikit_learn("f1_score", y, p),
    )


def thresholded(rows: int) -> Race:
    y, s = data.scores(rows)
    return race(
        lambda: ff.count(y, s, threshold=0.5).f1,
        lambda: peers.numpy_f1(y, s >= 0.5),
        peers.scikit_learn("f1_score", y, s >= 0.5),
    )


def weighted(rows: int) -> Race:
    (y, p), w = data.labels(rows), data.weights(rows)
    return race(
        lambda: ff.count(y, p, sample_weight=w).f1,
        lambda: peers.cells_f1(np.bincount(2 * y + p, w)),
        peers.scikit_learn("f1_score", y, p, sample_weight=w),
    )


def skipping(rows: int, dtype: DTypeLike, marker: float, **option: Any) -> Race:
    """A tenth of the truths are `marker`. scikit-learn gets the other rows, untimed."""
    (y, p), skipped = data.labels(rows, dtype), data.groups(rows, 10) == 0
    y[skipped] = marker

    def numpy() -> Any:
        kept = y <= 1
        return peers.numpy_f1(y == 1, kept & (p == 1))

    return race(
        lambda: ff.count(y, p, **option).f1,
        numpy,
        peers.scikit_learn("f1_score", y[~skipped], p[~skipped]),
    )


def grouped(rows: int) -> Race:
    (y, p), by = data.labels(rows), data.groups(rows, 4)

    def each_group() -> Call:
        f1_score = import_module("sklearn.metrics").f1_score
        return lambda: [f1_score(y[by == group], p[by == group]) for group in range(4)]

    return race(
        lambda: ff.count(y, p, by=by).f1,
        lambda: peers.cells_f1(np.bincount(4 * by + 2 * y + p, minlength=16)),
        Peer("scikit-learn", each_group, slow=True),
    )


def multilabel(rows: int) -> Race:
    y, p = data.labels((rows // 4, 4))
    return race(
        lambda: ff.count(y, p, axis=0).f1,
        lambda: peers.numpy_f1(y, p, 0),
        peers.scikit_learn("f1_score", y, p, average=None),
    )


def classes(rows: int, dtype: DTypeLike, step: int = 1, *, weigh: bool = False) -> Race:
    y, p = (side * step for side in data.classes(rows, 10, dtype))
    w = data.weights(rows) if weigh else None

    def numpy() -> Any:
        cells = y * 10 + p
        return peers.macro_f1(np.bincount(cells if step == 1 else cells // step, w), 10)

    return race(
        lambda: ff.confusion(y, p, sample_weight=w).macro.f1,
        numpy,
        peers.scikit_learn("f1_score", y, p, average="macro", sample_weight=w),
    )


def text_classes(rows: int, container: str) -> Race:
    codes = data.classes(rows, 10, np.uint8)
    y, p = (data.text(side, data.ANIMALS, container) for side in codes)

    def numpy() -> Any:
        names = np.array(data.ANIMALS)
        truth, predicted = (names.searchsorted(np.asarray(side, names.dtype)) for side in (y, p))
        return peers.macro_f1(np.bincount(truth * 10 + predicted), 10)

    return race(
        lambda: ff.confusion(y, p).macro.f1,
        numpy,
        peers.scikit_learn("f1_score", y, p, average="macro"),
        expected=peers.macro_f1(np.bincount(codes[0] * 10 + codes[1]), 10),
    )


def auc(rows: int, dtype: DTypeLike) -> Race:
    y, s = data.scores(rows, dtype)

    def numpy() -> Any:
        positives, negatives = np.sort(s[y]), np.sort(s[~y])
        below = negatives.searchsorted(positives, "left").sum()
        not_above = negatives.searchsorted(positives, "right").sum()
        return (below + not_above) / (2 * len(positives) * len(negatives))

    return race(lambda: ff.sweep(y, s).roc_auc, numpy, peers.scikit_learn("roc_auc_score", y, s))


def grid(rows: int) -> Race:
    (y, s), points = data.scores(rows), np.linspace(0, 1, 101)
    # scikit-learn has no grid, so its whole curve stands in.
    curve = replace(peers.scikit_learn("confusion_matrix_at_thresholds", y, s), answer=None)
    return race(
        lambda: ff.sweep(y, s, thresholds=points).tp,
        lambda: peers.numpy_grid(y, s, points)[1],
        curve,
    )


INPUTS: dict[str, Callable[[int], Race]] = {
    **{
        dtype: partial(numbers, dtype=dtype)
        for dtype in ("bool", "uint8", "int32", "int64", "float32", "float64")
    },
    "int64 against bool": mixed,
    "strided int32": partial(numbers, dtype=np.int32, layout=data.strided),
    "byte-swapped int32": partial(numbers, dtype=np.dtype(np.int32).newbyteorder()),
    "C against Fortran order": two_orders,
    "list of int": partial(numbers, dtype=np.int8, layout=np.ndarray.tolist),
    "masked array": partial(numbers, dtype=np.int8, layout=partial(np.ma.array, mask=False)),
    "pandas int64": lambda rows: column(rows, np.int64, "pandas", "Series"),
    "pandas nullable bool": lambda rows: column(rows, bool, "pandas", "Series", None, "boolean"),
    "Polars bool": lambda rows: column(rows, bool, "polars", "Series"),
    "PyArrow int64": lambda rows: column(rows, np.int64, "pyarrow", "array"),
    **{
        f"text, {container}": partial(text, container=container)
        for container in ("U", "S", "StringDType", "object", "list", "pandas", "Polars", "PyArrow")
    },
    "-1 and 1, `pos_label=`": signs,
    "`threshold=`": thresholded,
    "`sample_weight=`": weighted,
    "`ignore_label=`": partial(skipping, dtype=np.uint8, marker=255, ignore_label=255),
    '`missing="drop"`': partial(skipping, dtype=np.float32, marker=np.nan, missing="drop"),
    "`by=`": grouped,
    "`axis=0`, 4 columns": multilabel,
    "10 classes, uint8": partial(classes, dtype=np.uint8),
    "10 classes, int64": partial(classes, dtype=np.int64),
    "10 classes, far-apart ids": partial(classes, dtype=np.int64, step=10**12),
    "10 classes, weighted": partial(classes, dtype=np.int32, weigh=True),
    **{
        f"10 classes, {container}": partial(text_classes, container=container)
        for container in ("Polars", "pandas categorical")
    },
    "AUC, float32": partial(auc, dtype=np.float32),
    "AUC, float64": partial(auc, dtype=np.float64),
    "grid of 101": grid,
}


def sized(build: Callable[[int], Race], rows: int) -> Case:
    return rows, build(rows)


def beside_peers(case: Case, skip_slow: bool) -> list[Line]:
    rows, whole = case
    running = 2 if rows <= SLOW_PEER_ROWS else 1 if whole.expected is None else 0
    times = run(replace(whole, peers=whole.peers[:running]), skip_slow=skip_slow)
    numpy, scikit_learn = [*times.peers, "too slow", "too slow"][:2]
    return [
        [
            duration(times.ours),
            duration(times.ours / rows),
            *compare(times.ours, numpy, None)[:2],
            *compare(times.ours, scikit_learn, 1 if running == 2 else None),
        ]
    ]


def beside_one_thread(case: Case, _skip_slow: bool) -> list[Line]:
    rows, whole = case

    def on(threads: int) -> Any:
        ff.set_threads(threads)
        return whole.ours()

    allowed = ff.build_info()["threads"]
    one = Peer("one thread", lambda: partial(on, 1))
    times = run(Race(partial(on, allowed), [one], rounds=11, budget=0.1))
    ff.set_threads(None)
    # Starting threads too early would show as a loss against one thread; a tenth is noise.
    row_time = times.ours / rows
    return [[duration(times.ours), duration(row_time), *compare(times.ours, times.peers[0], 0.9)]]


TABLES = [
    Table(
        "Kinds of input",
        ("fourfold", "a row", "NumPy", "ratio", "scikit-learn", "ratio", "target"),
        {
            f"{name}, {size} rows": partial(sized, build, rows)
            for name, build in INPUTS.items()
            for size, rows in SIZES.items()
        },
        beside_peers,
    ),
    Table(
        "Where threads begin",
        ("fourfold", "a row", "one thread", "ratio", "target"),
        {
            f"{name}, 2^{power} rows": partial(sized, INPUTS[name], 2**power)
            for name, powers in (
                ("bool", range(18, 26)),
                ("int64", range(15, 23)),
                ("`sample_weight=`", range(15, 23)),
                ("10 classes, int64", range(14, 22)),
                ("text, Polars", range(13, 21)),
                ("AUC, float64", range(11, 21)),
                ("grid of 101", range(13, 22)),
            )
            for power in powers
        },
        beside_one_thread,
    ),
]
