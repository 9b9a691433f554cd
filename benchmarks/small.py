"""Small calls: their fixed cost, and that their time follows their rows."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import fourfold as ff
import numpy as np
from fourfold import metrics

from . import data, peers
from .data import Array
from .harness import Call, Peer, Race, require_agreement, run
from .tables import Reading, duration, figure, limit_table, speed_table

ROWS = 128
BATCH_ROWS = 256
BINCOUNT = "`np.bincount` and the formula"
ARGSORT = "`argsort` and `cumsum`, blind to ties"


def numpy(name: str, call: Call, target: float = 1) -> list[Peer]:
    return [Peer(name, lambda: call, target)]


def f1(y: Any, p: Any, target: float) -> Race:
    asarray, logical_and, nonzero = np.asarray, np.logical_and, np.count_nonzero

    def theirs() -> float:
        truth, predicted = asarray(y), asarray(p)
        return 2 * nonzero(logical_and(truth, predicted)) / (nonzero(truth) + nonzero(predicted))

    return Race(lambda: ff.count(y, p).f1, numpy("`np.asarray`, `count_nonzero`", theirs, target))


def mixed(true_type: str, predicted_type: str) -> Race:
    y, p = data.labels(ROWS)
    return f1(y.astype(true_type), p.astype(predicted_type), 1)


def lists(dtype: str) -> Race:
    y, p = data.labels(ROWS, dtype)
    return f1(y.tolist(), p.tolist(), 3)


def series(library: str, dtype: str) -> Race:
    y, p = map(import_module(library).Series, data.labels(ROWS, dtype))
    return f1(y, p, 3)


def weighted() -> Race:
    (y, p), w = data.labels(ROWS, np.int64), data.weights(ROWS)

    def theirs() -> Any:
        _, fp, fn, tp = np.bincount(2 * y + p, w, 4).tolist()
        return 2 * tp / (2 * tp + fp + fn)

    return Race(lambda: ff.count(y, p, sample_weight=w).f1, numpy(BINCOUNT, theirs))


def by_group() -> Race:
    (y, p), g = data.labels(ROWS, np.int64), data.groups(ROWS, 8)

    def theirs() -> Array:
        cells = np.bincount(4 * g + 2 * y + p, minlength=32)
        twice = 2 * cells[3::4]
        return twice / (twice + cells[1::4] + cells[2::4])

    return Race(lambda: ff.count(y, p, by=g).f1, numpy(BINCOUNT, theirs))


def numpy_macro_f1() -> Call:
    y, p = data.classes(ROWS, 10)

    def theirs() -> Any:
        matrix = np.bincount(10 * y + p, minlength=100).reshape(10, 10)
        return (matrix.diagonal() / (matrix.sum(0) + matrix.sum(1))).sum() / 5

    return theirs


def macro() -> Race:
    y, p = data.classes(ROWS, 10)
    return Race(lambda: ff.confusion(y, p).macro.f1, numpy(BINCOUNT, numpy_macro_f1()))


def with_options(name: str, target: float) -> Race:
    """NumPy has no short way to these, so its macro F1 is the yardstick, and checks nothing."""
    (y, s), (true, predicted) = data.scores(ROWS), data.classes(ROWS, 10)
    flagged, ten, shop = s >= 0.5, list(range(10)), data.groups(ROWS, 4)
    void, logits = np.where(shop == 0, 255, true), np.eye(10, dtype=np.float32)[predicted]
    texts = [np.where(side, "spam", "ham").tolist() for side in (y, flagged)]
    keys, f1_score = {"shop": shop, "day": true % 2}, ff.count(y, flagged).f1
    frame = import_module("pandas").DataFrame({"y": y, "s": s, "key": np.array(list("abcd"))[shop]})
    columns, matrix = [frame[name] for name in frame], ff.confusion(true, predicted)
    calls: dict[str, tuple[Call, Any]] = {
        "listed": (
            lambda: ff.confusion(void, predicted, labels=ten, ignore_label=255).macro.f1,
            ff.confusion(true[shop != 0], predicted[shop != 0]).macro.f1,
        ),
        "log loss": (lambda: ff.calibration(y, s).log_loss, -np.log(np.where(y, s, 1 - s)).mean()),
        "text": (lambda: ff.count(texts[0], texts[1], pos_label="spam").f1, f1_score),
        "logits": (lambda: ff.confusion(true, logits, class_axis=1).macro.f1, matrix.macro.f1),
        "grid": (lambda: ff.sweep(y, s, thresholds=101).at(0.5).f1, f1_score),
        "keys": (
            lambda: ff.count(y, s, threshold=0.5, by=keys).f1,
            ff.count(y, flagged, by=2 * shop + true % 2).f1,
        ),
        "best": (lambda: ff.sweep(y, s).best("f1").counts.f1, ff.sweep(y, s).f1.max()),
        "pandas": (
            lambda: ff.count(columns[0], columns[1], threshold=0.5, by=columns[2]).f1,
            ff.count(y, flagged, by=shop).f1,
        ),
    }
    yardstick = Peer("NumPy's macro F1 of 10 classes", numpy_macro_f1, target, answer=None)
    return Race(calls[name][0], [yardstick], expected=calls[name][1])


def roc_auc() -> Race:
    y, s = data.scores(ROWS)

    def theirs() -> Any:
        ranked = y[s.argsort()[::-1]]
        found = ranked.cumsum()
        positives = int(found[-1])
        # The positives' own entries are 1 to their number; the rest are the pairs in order.
        in_order = int(found.sum()) - positives * (positives + 1) // 2
        return in_order / (positives * (len(y) - positives))

    return Race(lambda: ff.sweep(y, s).roc_auc, numpy(ARGSORT, theirs))


def average_precision() -> Race:
    y, s = data.scores(ROWS)

    def theirs() -> Any:
        ranked = y[s.argsort()[::-1]]
        found = ranked.cumsum()
        return (found / np.arange(1, len(y) + 1))[ranked].sum() / found[-1]

    return Race(lambda: ff.sweep(y, s).average_precision, numpy(ARGSORT, theirs))


def f1_score() -> Race:
    y, p = data.classes(ROWS, 10)
    peer = peers.scikit_learn("f1_score", y, p, average="macro", target=100)
    return Race(lambda: metrics.f1_score(y, p, average="macro"), [peer])


def growth(make: Callable[[int], Call], few: int, many: int, limit: float) -> list[Reading]:
    """How much longer the call takes at the larger size. `make` checks each call's answer."""
    smaller = Peer("", partial(make, few), target=1 / limit, answer=None)
    times = run(Race(make(many), [smaller], budget=1))
    base = float(times.peers[0])
    return [
        Reading(f"{few:,}", base, duration),
        Reading(f"{many:,}", times.ours, duration),
        Reading("ratio", times.ours / base, lambda ratio: f"{figure(ratio)}x", limit),
    ]


def update(classes: int) -> Call:
    y, p = data.classes(BATCH_ROWS, classes)
    tally = ff.Tally.multiclass(range(classes))
    tally.update(y, p)
    require_agreement("NumPy", np.mean(y == p), tally.snapshot().accuracy, 1e-9)
    return partial(tally.update, y, p)


def summed(
    verb: Callable[..., Any], columns: tuple[Array, ...], metric: Callable[..., Any]
) -> Call:
    batches = zip(*(column.reshape(-1, BATCH_ROWS) for column in columns), strict=True)
    results = [verb(*batch) for batch in batches]
    require_agreement("one call", metric(verb(*columns)), metric(sum(results)), 1e-9)
    return lambda: metric(sum(results))


def sweeps(results: int) -> Call:
    return summed(ff.sweep, data.scores(results * BATCH_ROWS), lambda total: total.roc_auc)


def new_groups(results: int) -> Call:
    rows = results * BATCH_ROWS
    columns = (*data.labels(rows), np.arange(rows) // 16)
    return summed(lambda y, p, g: ff.count(y, p, by=g), columns, lambda total: total.macro.f1)


def confusions(labels: range | None, results: int) -> Call:
    columns = data.classes(results * BATCH_ROWS, 1000)
    return summed(partial(ff.confusion, labels=labels), columns, lambda total: total.macro.f1)


TABLES = [
    speed_table(
        "128 rows, to the metric's value",
        {
            f"F1, {true} against {predicted}": partial(mixed, true, predicted)
            for true, predicted in (("int64", "bool"), ("int64", "int32"), ("float32", "int64"))
        }
        | {f"F1, lists of {dtype}": partial(lists, dtype) for dtype in ("int", "bool")}
        | {
            f"F1, {library} {dtype}": partial(series, library.lower(), dtype)
            for library in ("pandas", "Polars")
            for dtype in ("int64", "bool")
        }
        | {
            "weighted F1": weighted,
            "F1 for 8 groups": by_group,
            "macro F1 of 10 classes": macro,
            "ROC AUC": roc_auc,
            "average precision": average_precision,
            '`metrics.f1_score(average="macro")`': f1_score,
        },
    ),
    speed_table(
        "128 rows with options, to the metric's value",
        {
            title: partial(with_options, name, target)
            for name, title, target in [
                ("listed", "`confusion` with `labels=` and `ignore_label=`", 0.8),
                ("log loss", "`calibration(...).log_loss`", 0.8),
                ("text", "F1 of lists of text with `pos_label`", 0.6),
                ("logits", "macro F1 from logits", 0.6),
                ("grid", "a grid of 101, then `at`", 0.6),
                ("keys", "F1 with `threshold=` and two named keys", 0.5),
                ("best", '`sweep(...).best("f1")`', 0.5),
                ("pandas", "F1 of pandas columns with `threshold=` and a text key", 0.25),
            ]
        },
    ),
    limit_table(
        "`Tally.update` of 256 rows, by the number of classes",
        {"int64": partial(growth, update, 10, 128_256, 3)},
    ),
    limit_table(
        "`sum()` and a metric of it, by the number of results of 256 rows",
        {
            name: partial(growth, make, 100, 1000, 15)
            for name, make in {
                "exact sweeps": sweeps,
                "tables that each bring 16 new groups": new_groups,
                "`Confusion` of 1,000 classes, as found": partial(confusions, None),
                "`Confusion` of 1,000 classes, as listed": partial(confusions, range(1000)),
            }.items()
        },
    ),
]
