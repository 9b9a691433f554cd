"""Peak memory beyond the input's own, each case in a process of its own."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import fourfold as ff
import numpy as np

from . import data, resident
from .data import Array
from .harness import Call
from .tables import Reading, limit_table, megabytes

ROWS = 10**8
SORTED_ROWS = 10**7
FLAT = 8e6


def count(dtype: Any = bool, layout: Callable[[Array], Any] = np.asarray, **options: Any) -> Call:
    y, p = map(layout, data.labels(ROWS, dtype))
    return lambda: ff.count(y, p, **options).f1


def mixed() -> Call:
    y, p = data.labels(ROWS)
    return partial(ff.count, y.astype(np.int64), p)


def two_orders() -> Call:
    y, p = data.labels(ROWS)
    return partial(ff.count, y.reshape(1000, -1), p.reshape(1000, -1, order="F"))


def thresholded() -> Call:
    return partial(ff.count, *data.scores(ROWS, np.float32), threshold=0.5)


def multilabel() -> Call:
    return partial(ff.count, *data.labels((ROWS // 100, 100)), axis=0)


def text(container: str) -> Call:
    return count(layout=partial(data.text, names=data.MAIL, container=container), pos_label="spam")


def confusion(rows: int, kinds: int, container: str | None = None) -> Call:
    y, p = data.classes(rows, kinds)
    if container:
        y, p = (data.text(side, data.ANIMALS, container) for side in (y, p))
    return lambda: ff.confusion(y, p).macro.f1


def auc(dtype: type, weights: Array | None = None) -> Call:
    from fourfold.metrics import roc_auc_score

    return partial(roc_auc_score, *data.scores(SORTED_ROWS, dtype), sample_weight=weights)


def sweep(thresholds: Array | None = None) -> Call:
    y, s = data.scores(SORTED_ROWS)
    return lambda: ff.sweep(y, s, thresholds=thresholds).roc_auc


def class_scores(verb: Any, shape: tuple[int, ...], order: Any = "C", **options: Any) -> Call:
    y, z = data.logits(shape)
    return partial(verb, y, np.asarray(z, order=order), class_axis=1, **options)


def bincount() -> Call:
    y, p = data.labels(ROWS)
    return lambda: np.bincount(2 * y + p)


CASES: dict[str, tuple[Callable[[], Call], float | None]] = {
    "for scale: `np.bincount(2*y + p)`, 1e8 bool": (bincount, None),
    "`count`, 1e8 bool": (count, FLAT),
    "`count`, 1e8 int64": (partial(count, np.int64), FLAT),
    "`count`, 1e8 float16": (partial(count, np.float16), FLAT),
    "`count`, 1e8 mixed types": (mixed, FLAT),
    "`count`, 1e8 strided": (partial(count, np.int16, data.strided), FLAT),
    "`count`, 1e8 reversed": (partial(count, bool, np.flip), FLAT),
    "`count`, 1e8 C against Fortran order": (two_orders, FLAT),
    "`count`, 1e8 read-only": (partial(count, bool, data.read_only), FLAT),
    "`count`, 1e8 unaligned": (partial(count, np.int32, data.unaligned), FLAT),
    "`count`, 1e8 byte-swapped": (partial(count, np.dtype(np.int32).newbyteorder()), FLAT),
    "`count`, 1e8 masked": (partial(count, bool, partial(np.ma.array, mask=False)), FLAT),
    "`count`, 1e8 Polars bool": (lambda: count(bool, import_module("polars").Series), FLAT),
    "`count`, 1e8 text, `S` array": (partial(text, "S"), FLAT),
    "`count`, 1e8 text, pandas": (partial(text, "pandas"), FLAT),
    "`count`, 1e8 with `threshold=`": (thresholded, FLAT),
    "`count`, 1e8 with weights": (lambda: count(sample_weight=data.weights(ROWS)), FLAT),
    "`count`, 1e8 in 1,000 groups": (lambda: count(by=data.groups(ROWS, 1000)), FLAT),
    "`count`, 1e6 by 100 multilabel": (multilabel, FLAT),
    "`confusion`, 1e6 int64, 10 classes": (partial(confusion, 10**6, 10), FLAT),
    "`confusion`, 1e8 int64, 10 classes": (partial(confusion, ROWS, 10), FLAT),
    "`confusion`, 1e8 text, Polars": (partial(confusion, ROWS, 10, "Polars"), FLAT),
    "`confusion`, 1e6 int64, 100,000 classes": (partial(confusion, 10**6, 10**5), 100e6),
    **{
        f"`{verb.__name__}`, 1 GB of logits, {shape}, {order} order": (
            partial(class_scores, verb, shape, order, **options),
            FLAT,
        )
        for verb, options in ((ff.confusion, {"top_k": 5}), (ff.calibration, {"logits": True}))
        for shape, order in (
            ((8192, 32_000), "C"),
            ((2_500_000, 100), "F"),
            ((26, 19, 512, 1024), "C"),
        )
    },
    "`sweep` on a grid, 1 GB of logits": (
        partial(class_scores, ff.sweep, (2_500_000, 100), thresholds=101, logits=True),
        FLAT,
    ),
    "`roc_auc_score`, 1e7 float64": (partial(auc, np.float64), 2 * 8 * SORTED_ROWS),
    "`roc_auc_score`, 1e7 float32": (partial(auc, np.float32), 2 * 4 * SORTED_ROWS),
    "`roc_auc_score`, 1e7 weighted": (
        lambda: auc(np.float64, data.weights(SORTED_ROWS)),
        3 * 8 * SORTED_ROWS,
    ),
    "`sweep(y, s).roc_auc`, 1e7 float64": (sweep, 2 * 8 * SORTED_ROWS),
    "`sweep`, 1e7 on a grid of 1,000": (lambda: sweep(data.uneven_grid(1000)), FLAT),
}


def measure(name: str) -> list[Reading]:
    prepare, limit = CASES[name]
    return [Reading("extra peak", resident.extra_peak(prepare()), megabytes, limit)]


#: How to make each tally, its classes, its cells, and the bytes a cell that the manual allows.
TALLIES: dict[str, tuple[Callable[..., Any], int, int, int]] = {
    "two classes": (ff.Tally.binary, 2, 4, 256),
    "17 classes": (partial(ff.Tally.multiclass, range(17)), 17, 17**2, 256),
    "33 classes": (partial(ff.Tally.multiclass, range(33)), 33, 33**2, 256),
    "a grid of 17": (partial(ff.Tally.scores, 17), 2, 2 * 18, 256),
    "a calibration of 17 bins": (partial(ff.Tally.calibration, bins=17), 2, 17, 512),
}


def held_by_tally(name: str, groups: int = 2000) -> list[Reading]:
    """Every cell has weights, before and after a reset, so both of a group's tables are full."""
    make, classes, cells, cell_bytes = TALLIES[name]
    rng, rows = np.random.default_rng(0), 4 * groups * cells
    truth, keys = rng.integers(classes, size=rows), rng.integers(groups, size=rows)
    predictions = rng.permutation(truth) if "classes" in name else rng.random(rows)
    tally = make(by="key", max_groups=groups, weighted=True)
    update = partial(tally.update, truth, predictions, by=keys, sample_weight=rng.random(rows))
    before = resident.reset_peak()
    for step in (update, tally.reset, update, update):
        step()
    limit = groups * (2 * cells * cell_bytes + 2000)
    return [Reading("held", resident.reset_peak() - before, megabytes, limit)]


TABLES = [
    limit_table(
        "Memory beyond the input",
        {name: partial(resident.in_new_process, measure, name) for name in CASES},
    ),
    limit_table(
        "A full tally of 2,000 groups",
        {name: partial(resident.in_new_process, held_by_tally, name) for name in TALLIES},
    ),
]
