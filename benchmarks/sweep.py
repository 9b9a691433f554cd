"""Scores: AUC, the best threshold, and grids."""

from functools import partial
from importlib import import_module

import fourfold as ff
import numpy as np

from . import data, peers
from .data import Array
from .harness import Call, Peer, Race
from .tables import speed_table


def auc(
    y: Array,
    s: Array,
    w: Array | None = None,
    *,
    scors: float | None = None,
    rapidstats: float | None = None,
) -> Race:
    from fourfold.metrics import roc_auc_score

    others = [
        Peer(name, peers.function(module, "roc_auc", y, s, w), target, slow=scors is None)
        for name, module, target in (
            ("scors", "scors", scors),
            ("rapidstats", "rapidstats.metrics", rapidstats),
        )
    ]
    if len(y) <= 10**6 and w is None:
        others.append(peers.torchmetrics("binary_auroc", y, s))
    others.append(peers.scikit_learn("roc_auc_score", y, s, sample_weight=w))
    return Race(lambda: roc_auc_score(y, s, sample_weight=w), others)


def in_order() -> Race:
    y, s = data.scores(10**7)
    order = s.argsort()
    return auc(y[order], s[order])


def tied() -> Race:
    y, s = data.scores(10**7)
    return auc(y, s.round(2))


def average_precision() -> Race:
    y, s = data.scores(10**7)
    others = [
        Peer(module.split(".")[0], peers.function(module, "average_precision", y, s), 10)
        for module in ("scors", "rapidstats.metrics")
    ]
    return Race(lambda: ff.sweep(y, s).average_precision, others, budget=1)


def best_f1() -> Race:
    y, s = data.scores(10**7)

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
    (y, s), thresholds = data.scores(10**7), data.uneven_grid(1000)

    def cells() -> tuple[Array, Array]:
        curve = ff.sweep(y, s, thresholds=thresholds)
        return curve.fp, curve.tp

    binned = partial(peers.numpy_grid, y, s, thresholds)
    return Race(
        cells,
        [Peer("`np.searchsorted`, `np.bincount`", lambda: binned, target=10), peers.read(y, s)],
    )


TABLES = [
    speed_table(
        "ROC AUC: `metrics.roc_auc_score(y, s)`",
        {
            "1,000 float64": lambda: auc(*data.scores(1000), scors=1),
            "1e6 float64": lambda: auc(*data.scores(10**6), scors=4, rapidstats=4),
            "1e7 float64": lambda: auc(*data.scores(10**7), scors=12, rapidstats=12),
            "1e7 float32": lambda: auc(*data.scores(10**7, np.float32)),
            "1e7 weighted": lambda: auc(*data.scores(10**7), data.weights(10**7)),
            "1e7 sorted": in_order,
            "1e7 with heavy ties: 101 values": tied,
        },
    ),
    speed_table(
        "Thresholds: `ff.sweep(y, s)`",
        {
            "average precision, 1e7 rows": average_precision,
            '`.best("f1")`, 1e7 rows': best_f1,
            "1,000 uneven thresholds, 1e7 rows": grid,
        },
    ),
]
