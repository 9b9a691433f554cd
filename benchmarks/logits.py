"""Straight from a model: the highest score, the top k, losses, and a curve for each class."""

from functools import partial
from importlib import import_module
from typing import Any

import fourfold as ff
import numpy as np

from . import data, peers
from .data import Array
from .harness import Call, Peer, Race
from .tables import speed_table

BATCH = 256


def argmax(z: Array, target: float, answer: Any = None) -> Peer:
    return Peer("NumPy's `argmax` alone", lambda: partial(z.argmax, 1), target, answer=answer)


def macro_f1(*shape: int, target: float) -> Race:
    (y, z), kinds = data.logits(shape), shape[1]
    peer = argmax(z, target, lambda p: peers.macro_f1(np.bincount(y * kinds + p), kinds))
    return Race(lambda: ff.confusion(y, z, class_axis=1).macro.f1, [peer, peers.read(z)])


def top_five() -> Race:
    y, z = data.logits((20_000, 1000))
    ahead = (z > np.take_along_axis(z, y[:, None], 1)).sum(axis=1)
    return Race(
        lambda: ff.confusion(y, z, class_axis=1, top_k=5).accuracy,
        [argmax(z, 1)],
        expected=np.mean(ahead < 5),
    )


def mean_iou() -> Race:
    y, z = data.logits((4, 19, 256, 512))

    def iou(p: Array) -> Any:
        return np.mean(
            [np.sum((y == c) & (p == c)) / np.sum((y == c) | (p == c)) for c in range(19)]
        )

    return Race(lambda: ff.confusion(y, z, class_axis=1).macro.iou, [argmax(z, 10, iou)])


def losses(k: ff.Calibration) -> tuple[float, float, float]:
    return k.log_loss, k.brier, k.ece


def of_logits() -> Race:
    y, z = data.logits((20_000, 1000))

    def log_loss(odds: Array) -> Any:
        return np.mean(np.log(odds.sum(axis=1, dtype=np.float64)) - z[np.arange(len(y)), y])

    return Race(
        lambda: losses(ff.calibration(y, z, class_axis=1, logits=True)),
        [Peer("`np.exp` alone", lambda: partial(np.exp, z), 1, answer=log_loss, tolerance=1e-6)],
        answer=lambda found: found[0],
    )


def of_probabilities() -> Race:
    y, s = data.scores(10**7)

    def prepare() -> Call:
        frame = import_module("polars").DataFrame({"y": y, "s": s})
        return partial(frame.select, import_module("polarbearings").log_loss("y", "s"))

    return Race(
        lambda: losses(ff.calibration(y, s)),
        [Peer("polarbearings' log loss alone", prepare, 6, answer=lambda table: table.item())],
        answer=lambda found: found[0],
    )


def one_vs_rest() -> Race:
    y, z = data.logits((10_000, 300))
    p = np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)
    peer = peers.scikit_learn("roc_auc_score", y, p, multi_class="ovr", target=40)
    return Race(lambda: ff.sweep(y, p, class_axis=1).macro.roc_auc, [peer], budget=1)


def small_update() -> Race:
    y, z = data.logits((BATCH, 10))
    tally, cells = ff.Tally.multiclass(range(10), class_axis=1), np.zeros(100, np.int64)

    def numpy() -> Array:
        return np.add(cells, np.bincount(10 * y + z.argmax(1), minlength=100), out=cells)

    return Race(
        partial(tally.update, y, z),
        [Peer("NumPy's `argmax`, then `bincount`", lambda: numpy, 1)],
        answer=lambda _: tally.snapshot().matrix.ravel(),
    )


def vocabulary() -> Race:
    torch = import_module("torch")
    y, z = map(torch.from_numpy, data.logits((1024, 32_000)))
    z = z.bfloat16()
    peer = Peer(
        "PyTorch's `argmax`",
        lambda: partial(z.argmax, 1),
        answer=lambda p: (p == y).double().mean().item(),
    )
    read = peers.read(z.view(torch.int16).numpy(), target=0.8)
    return Race(lambda: ff.confusion(y, z, class_axis=1).accuracy, [read, peer])


def loop_update(top_k: int) -> Race:
    y, z = map(import_module("torch").from_numpy, data.logits((BATCH, 1000)))
    tally = ff.Tally.multiclass(range(1000), class_axis=1, top_k=top_k)
    kind = import_module("torchmetrics.classification").MulticlassAccuracy
    metric = kind(1000, top_k=top_k, average="micro")
    peer = Peer(
        "torchmetrics",
        lambda: partial(metric.update, z, y),
        20 if top_k > 1 else None,
        answer=lambda _: metric.compute().item(),
        tolerance=1e-6,
    )
    others = [peer] if top_k > 1 else [peers.read(z.numpy(), target=0.8), peer]
    return Race(partial(tally.update, y, z), others, answer=lambda _: tally.snapshot().accuracy)


def epoch(classes: int, target: float) -> Race:
    y, z = map(import_module("torch").from_numpy, data.logits((40 * BATCH, classes)))
    batches = list(zip(z.split(BATCH), y.split(BATCH), strict=True))
    names = ["accuracy", "macro.f1", "macro.roc_auc", "ece"]
    ours = import_module("fourfold.torch").Metrics(names, classes=classes, logits=True)
    kinds = import_module("torchmetrics.classification")
    members = [
        kinds.MulticlassAccuracy(classes, average="micro"),
        kinds.MulticlassF1Score(classes),
        kinds.MulticlassAUROC(classes),
        kinds.MulticlassCalibrationError(classes),
    ]
    theirs = import_module("torchmetrics").MetricCollection(members)

    def run(metrics: Any) -> list[float]:
        metrics.reset()
        for batch in batches:
            metrics.update(*batch)
        return [value.item() for value in metrics.compute().values()]

    peer = Peer("a `MetricCollection`", lambda: partial(run, theirs), target, tolerance=1e-4)
    return Race(partial(run, ours), [peer], budget=1)


TABLES = [
    speed_table(
        "A score for each class, in float32",
        {
            "macro F1 from 1,000,000 x 10": partial(macro_f1, 10**6, 10, target=6),
            "macro F1 from 20,000 x 1,000": partial(macro_f1, 20_000, 1000, target=1.2),
            "top-5 accuracy from 20,000 x 1,000": top_five,
            "mean IoU from 4 x 19 x 256 x 512": mean_iou,
            "log loss, Brier and ECE from 20,000 x 1,000 logits": of_logits,
            "the same from 1e7 float64 probabilities": of_probabilities,
            "one-vs-rest macro AUC, 10,000 x 300": one_vs_rest,
            "`Tally.update` of 256 x 10 logits": small_update,
        },
    )
]
TORCH_TABLES = [
    speed_table(
        "PyTorch's tensors",
        {
            "accuracy from 1,024 x 32,000 bfloat16": vocabulary,
            "`Tally.update` of 256 x 1,000 logits, top-1": partial(loop_update, 1),
            "`Tally.update` of 256 x 1,000 logits, top-5": partial(loop_update, 5),
            "accuracy, macro F1, macro AUC and ECE of 40 batches of 256 x 1,000": partial(
                epoch, 1000, 3
            ),
            "the same of 40 batches of 256 x 10": partial(epoch, 10, 5),
        },
    )
]
