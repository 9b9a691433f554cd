"""Scores: AUC, average precision, the best threshold, grids, and losses."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import fourfold as ff
import numpy as np

from . import data, peers
from .data import Array
from .harness import Call, Peer, Race
from .tables import speed_table

ROWS = 10**7


def auc(y: Array, s: Array, w: Array | None = None, *, sorts: float | None = None) -> Race:
    others = [
        Peer(module.split(".")[0], peers.function(module, "roc_auc", y, s, w), slow=True)
        for module in ("scors", "rapidstats.metrics")
    ]
    if w is None:
        others.insert(0, Peer("NumPy's two sorts", lambda: partial(peers.numpy_auc, y, s), sorts))
    if len(y) <= 10**6 and w is None:
        others.append(peers.torchmetrics("binary_auroc", y, s))
    others.append(peers.scikit_learn("roc_auc_score", y, s, sample_weight=w))
    return Race(lambda: ff.sweep(y, s, sample_weight=w).roc_auc, others)


def drop_in() -> Race:
    from fourfold.metrics import roc_auc_score

    y, s = data.model_scores(ROWS, 0.001)
    own = Peer("our own `sweep`", lambda: lambda: ff.sweep(y, s).roc_auc)
    return Race(lambda: roc_auc_score(y, s), [own, peers.read(y, s)])


def in_order() -> Race:
    y, s = data.scores(ROWS)
    order = s.argsort()
    return auc(y[order], s[order])


def tied() -> data.Pair:
    y, s = data.model_scores(ROWS, 0.3)
    return y, s.round(3)


def halves(name: str) -> data.Pair:
    return data.model_scores(ROWS, 0.3, getattr(import_module("ml_dtypes"), name, name))


def half_auc(name: str) -> Race:
    y, s = halves(name)

    def area(cells: Array) -> Any:
        # The bits of positive floats ascend as the floats do.
        negatives, positives = np.pad(cells, (0, len(cells) % 2)).reshape(-1, 2).T
        return positives @ (negatives.cumsum() - negatives / 2) / positives.sum() / negatives.sum()

    def bincount() -> Array:
        return np.bincount(2 * s.view(np.uint16).astype(np.intp) + y)

    peer = Peer("`np.bincount` of the bits and the truth", lambda: bincount, 3, answer=area)
    return Race(lambda: ff.sweep(y, s).roc_auc, [peer])


def average_precision(make: Callable[[], data.Pair]) -> Race:
    y, s = make()
    own = Peer("our own ROC AUC", lambda: lambda: ff.sweep(y, s).roc_auc, 0.8, answer=None)
    scors = peers.function("scors", "average_precision", y, s.astype(np.float64, copy=False))
    others = [own, Peer("scors", scors, slow=True)]
    return Race(lambda: ff.sweep(y, s).average_precision, others, budget=0.5)


def sum_of_batches() -> Race:
    y, z = data.logits((20 * 256, 300))
    p = np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)
    batches = zip(np.split(y, 20), np.split(p, 20), strict=True)
    first, *rest = (ff.sweep(*batch, class_axis=1) for batch in batches)
    whole = Peer(
        "one sweep of all the rows", lambda: lambda: ff.sweep(y, p, class_axis=1).macro.roc_auc, 0.4
    )
    return Race(lambda: sum(rest, first).macro.roc_auc, [whole])


def best_f1() -> Race:
    y, s = data.scores(ROWS)

    def curve_and_argmax() -> Call:
        curve = import_module("sklearn.metrics").precision_recall_curve

        def best() -> tuple[float, float]:
            precision, recall, thresholds = curve(y, s)
            f1 = 2 * precision * recall / (precision + recall)
            index = f1.argmax()
            return thresholds[index], f1[index]

        return best

    return Race(
        lambda: ff.sweep(y, s).best("f1"),
        [
            Peer("scikit-learn `precision_recall_curve`, argmax", curve_and_argmax, target=5),
            Peer("our own ROC AUC", lambda: lambda: ff.sweep(y, s).roc_auc, 0.8, answer=None),
        ],
        budget=1,
        answer=lambda point: (point.threshold, point.counts.f1),
    )


def grid() -> Race:
    (y, s), thresholds = data.scores(ROWS), data.uneven_grid(1000)

    def cells() -> tuple[Array, Array]:
        curve = ff.sweep(y, s, thresholds=thresholds)
        return curve.fp, curve.tp

    binned = partial(peers.numpy_grid, y, s, thresholds)
    return Race(
        cells,
        [Peer("`np.searchsorted`, `np.bincount`", lambda: binned, target=10), peers.read(y, s)],
    )


def single_probabilities() -> Race:
    y, s = data.model_scores(ROWS, 0.3, np.float32)

    def losses() -> tuple[float, float, float]:
        found = ff.calibration(y, s)
        return found.log_loss, found.brier, found.ece

    return Race(
        losses,
        [Peer("`np.log` alone", lambda: partial(np.log, s), 0.6, answer=None)],
        answer=lambda found: found[0],
        expected=-np.log(np.where(y, s, 1 - s.astype(np.float64))).mean(),
    )


#: Each kind of scores, with its target against NumPy's two sorts.
SCORES: dict[str, tuple[Callable[[], data.Pair], float]] = {
    "1e7 float64, 30% positive": (partial(data.model_scores, ROWS, 0.3), 7),
    "1e7 float64, 1% positive": (partial(data.model_scores, ROWS, 0.01), 3.5),
    "1e7 float64, 0.1% positive": (partial(data.model_scores, ROWS, 0.001), 4.5),
    "1e7 float32, 0.1% positive": (partial(data.model_scores, ROWS, 0.001, np.float32), 3),
    "1e7 float64, 30% positive, three decimals": (tied, 20),
}
HALVES = ("float16", "bfloat16")


def against_sorts(make: Callable[[], data.Pair], target: float) -> Race:
    return auc(*make(), sorts=target)


TABLES = [
    speed_table(
        "ROC AUC: `ff.sweep(y, s).roc_auc`",
        {name: partial(against_sorts, *case) for name, case in SCORES.items()}
        | {f"1e7 {name}": partial(half_auc, name) for name in HALVES}
        | {
            "1e7 float64, 0.1% negative": lambda: auc(*data.model_scores(ROWS, 0.999)),
            "1,000 even float64": lambda: auc(*data.scores(1000), sorts=1),
            "1e6 even float64": lambda: auc(*data.scores(10**6)),
            "1e7 even float64": lambda: auc(*data.scores(ROWS)),
            "1e7 weighted": lambda: auc(*data.model_scores(ROWS, 0.01), data.weights(ROWS)),
            "1e7 sorted": in_order,
            "`metrics.roc_auc_score`, 0.1% positive": drop_in,
        },
    ),
    speed_table(
        "Average precision: `ff.sweep(y, s).average_precision`",
        {name: partial(average_precision, make) for name, (make, _) in SCORES.items()}
        | {f"1e7 {name}": partial(average_precision, partial(halves, name)) for name in HALVES},
    ),
    speed_table(
        "Thresholds: `ff.sweep(y, s)`",
        {
            '`.best("f1")`, 1e7 rows': best_f1,
            "1,000 uneven thresholds, 1e7 rows": grid,
            "macro AUC of the sum of 20 exact sweeps of 256 x 300": sum_of_batches,
        },
    ),
    speed_table(
        "Probabilities: `ff.calibration(y, s)`",
        {"log loss, Brier and ECE of 1e7 float32": single_probabilities},
    ),
]
