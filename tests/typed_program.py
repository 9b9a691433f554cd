"""A user's program that touches every public name. Strict mypy reads it; nothing runs it."""

from datetime import timedelta
from typing import Any, assert_type

import dask.array as da
import fourfold as ff
import fourfold.dask
import numpy as np
import polars as pl
from fourfold import metrics, plot
from fourfold.prometheus import Collector
from matplotlib.axes import Axes
from numpy.typing import NDArray
from prometheus_client import CollectorRegistry

Floats = NDArray[np.float64]
Interval = tuple[float, float]
y, s = [0, 1], np.array([0.2, 0.7])

c = assert_type(ff.count(y, s, threshold=0.5, missing="drop"), ff.Counts)
t = assert_type(ff.count(y, pl.Series(y), by=["a", "b"]), ff.CountsTable)
m = assert_type(ff.confusion(y, y, labels=range(2)), ff.Confusion)
w = assert_type(ff.sweep(y, s, thresholds=[0.5]), ff.Sweep)
assert_type(ff.count([y], [y], axis=0), ff.CountsTable)
assert_type(ff.from_json(c.to_json(), ff.Counts), ff.Counts)
assert_type(ff.build_info()["threads"], int)
assert_type(ff.__version__, str)
ff.set_threads(None)
ff.count(y, y, missing="skip")  # type: ignore[call-overload]

assert_type([c.precision, c.recall, c.sensitivity, c.f1, c.specificity, c.npv, c.fpr], list[float])
assert_type([c.fnr, c.fdr, c.false_omission_rate, c.prevalence, c.accuracy, c.mcc], list[float])
assert_type([c.balanced_accuracy, c.kappa, c.jaccard, c.informedness, c.markedness], list[float])
assert_type([c.lr_plus, c.lr_minus, c.odds_ratio, c.fbeta(2)], list[float])
cells: list[float] = [c.tp, c.fp, c.fn, c.tn, c.total, m.total]
assert_type(c + ff.Counts(tp=1, fp=2, fn=3, tn=4).at_prevalence(0.1), ff.Counts)
assert_type(sum([c, c], c), ff.Counts)
assert_type(c.to_dict(), dict[str, float])
assert_type(c.explain(), str)
assert_type(m.summary(["accuracy"], prefix="val_", undefined=0), dict[str, float])
assert_type(c.interval("recall", method="exact"), Interval)

arrays: list[Floats] = [t.recall, t.fbeta(2), w.precision, m.per_class.f1]
shapes: list[tuple[int, ...]] = [c.matrix.shape, m.matrix.shape, t.tp.shape, w.thresholds.shape]
assert_type([t["a"], m[0], w.at(0.5)], list[ff.Counts])
assert_type([t.macro, t.micro, m.weighted], list[ff.Average])
assert_type([m.macro.f1, m.mcc, w.roc_auc, w.average_precision, w.ks], list[float])
assert_type([m.macro.interval("f1"), w.interval("roc_auc"), w.roc_auc_bounds], list[Interval])
assert_type([w.average_precision_bounds, w.ks_bounds], list[Interval])
assert_type(m.labels, tuple[Any, ...])
worst: float = m.most_confused(1)[0][2]
assert_type((t + t, m + m, w + w), tuple[ff.CountsTable, ff.Confusion, ff.Sweep])
point = assert_type(w.best("recall", at_least={"precision": 0.9}), ff.OperatingPoint)
assert_type((point.threshold, w.cheapest(fp=1, fn=20).counts), tuple[float, ff.Counts])

r = assert_type(ff.compare_accuracy(y, y, y), ff.Comparison)
assert_type([r.difference, ff.compare_auc(y, s, s).p_value], list[float])
assert_type(r.interval(level=0.9), Interval)

assert_type([c.dice, c.iou, c.lift, c.selection_rate, r.a, r.b], list[float])
cells = [c.flagged, ff.Confusion.from_matrix([[1]], ["a"]).total]
assert_type(ff.compare(y, y, y, "f1", cluster=y).method, str)
assert_type(ff.compare(y, s, s, "f1", threshold=(0.5, 0.6), by=y), dict[Any, ff.Comparison])
gap = assert_type(t.select(exclude=["a"]).gap("fpr"), ff.Gap)
assert_type([gap.difference, gap.ratio], list[float])
labels: list[Any] = [gap.lowest, gap.highest, *gap.undefined, *t.names]
assert_type((t.overall, t.clustered_interval("recall")), tuple[ff.Counts, Interval])
folds = assert_type(ff.confusion(y, np.eye(2), class_axis=1, top_k=1, by=y), ff.ConfusionTable)
curves = assert_type(ff.sweep(y, np.eye(2), class_axis=1), ff.SweepTable)
k = assert_type(ff.calibration(y, s, logits=True, bins=10), ff.Calibration)
by_shop = assert_type(ff.calibration(y, s, by={"shop": y}), ff.CalibrationTable)
assert_type([k.log_loss, k.brier, k.ece, k.mce, curves.macro.roc_auc], list[float])
assert_type((folds[0], folds.classes), tuple[ff.Confusion, tuple[Any, ...]])
arrays = [
    folds.macro.f1,
    curves.best("f1").threshold,
    by_shop.ece,
    k.edges,
    k.predicted,
    k.observed,
]
shapes = [k.rows.shape, curves.positives.shape, curves.negatives.shape]

keyed = assert_type(ff.Tally.calibration(by=("model", "shop")), ff.Tally[ff.CalibrationTable])
keyed.add(True, 0.5, by=("v2", "north"))
keyed.merge(by_shop)
keyed.pop(("v2", "north"))

tally = ff.Tally.binary(window=timedelta(minutes=5))
tally.add(True, False)
tally.update(y, y)
assert_type(tally.snapshot(), ff.Counts)
assert_type(ff.Tally.multiclass(["a", "b"]).reset(), ff.Confusion)
assert_type(ff.Tally.scores([0.5]).snapshot(), ff.Sweep)
collector = Collector({"shop": tally}, name="fraud", label="merchant")
CollectorRegistry().register(collector)
names: list[str] = [family.name for family in (*collector.collect(), *collector.describe())]
with collector.share(seconds=2):
    pass


def on_a_cluster(rows: da.Array) -> None:
    assert_type(fourfold.dask.count(rows, rows).compute(), ff.Counts)
    assert_type(fourfold.dask.count(rows, rows, by=rows).compute(), ff.CountsTable)
    assert_type(fourfold.dask.confusion(rows, rows).compute(), ff.Confusion)
    assert_type(fourfold.dask.sweep(rows, rows).compute(), ff.Sweep)
    assert_type(fourfold.dask.calibration(rows, rows).compute(), ff.Calibration)
    assert_type(fourfold.dask.confusion(rows, rows, by={"a": rows}).compute(), ff.ConfusionTable)
    assert_type(fourfold.dask.sweep(rows, rows, axis=0, frequency=rows).compute(), ff.SweepTable)


ax = assert_type(plot.confusion(m, normalize="true"), Axes)
assert_type([plot.roc(w, ax=ax), plot.precision_recall(w), plot.tradeoff(w)], list[Axes])
assert_type([plot.roc(curves, log=True), plot.calibration(k), plot.groups(t, "f1")], list[Axes])

assert_type([metrics.log_loss(y, s), metrics.d2_log_loss_score(y, s)], list[float])
assert_type([metrics.brier_score_loss(y, s), metrics.d2_brier_score(y, s)], list[float])
assert_type(metrics.top_k_accuracy_score(y, s, k=1), float)
arrays = [*metrics.calibration_curve(y, s)]
assert_type([metrics.f1_score(y, y), metrics.fbeta_score(y, y, beta=2)], list[float])
assert_type([metrics.precision_score(y, y), metrics.npv_score(y, y)], list[float])
assert_type([metrics.accuracy_score(y, y), metrics.balanced_accuracy_score(y, y)], list[float])
assert_type([metrics.cohen_kappa_score(y, y), metrics.matthews_corrcoef(y, y)], list[float])
assert_type([metrics.hamming_loss(y, y), metrics.zero_one_loss(y, y)], list[float])
assert_type(metrics.jaccard_score(y, y), float)
assert_type(metrics.specificity_score(y, y, average="macro", zero_division=np.nan), float)
assert_type(metrics.roc_auc_score(y, s, max_fpr=0.5) + metrics.average_precision_score(y, s), float)
assert_type(metrics.classification_report(y, y), str)
assert_type(metrics.classification_report(y, y, output_dict=True), dict[str, Any])
assert_type(metrics.precision_recall_fscore_support(y, y, average="micro")[0], float)
assert_type(metrics.class_likelihood_ratios(y, y), Interval)
assert_type(metrics.auc(*metrics.roc_curve(y, s)[:2]), float)
arrays = [
    metrics.recall_score(y, y, average=None),
    metrics.precision_recall_fscore_support(y, y)[0],
    metrics.roc_auc_score([[0, 1], [1, 0]], np.eye(2), average=None),
    metrics.confusion_matrix(y, y, normalize="true"),
    metrics.precision_recall_curve(y, s)[0],
    metrics.det_curve(y, s)[0],
    metrics.metric_at_thresholds(y, s, metrics.f1_score)[0],
    metrics.confusion_matrix_at_thresholds(y, s)[0],
]
counts: NDArray[np.int64] = metrics.confusion_matrix(y, y)
shapes = [metrics.multilabel_confusion_matrix(y, y).shape]
metrics.f1_score(y, y, averge="macro")  # type: ignore[call-overload]

assert_type([w.partial_auc(0.1), m.linear_kappa, m.quadratic_kappa], list[float])
assert_type(ff.calibration(y, s, bins="logit").predicted_over_observed, float)

r = assert_type(c.versus(c, "recall", method="exact"), ff.Comparison)
assert_type([m.macro.versus(m.macro, "f1"), w.versus(w, "roc_auc")], list[ff.Comparison])
assert_type(t.versus(t, "recall"), dict[Any, ff.Comparison])
assert_type(r.to_dict(), dict[str, float | str])
assert_type(w.best("precision", at_least={"recall": 0.9}, confidence=0.95), ff.OperatingPoint)
watch = ff.Monitor("recall", at_least=0.9, patience=10_000)
assert_type([watch.update(c), watch.alarm], list[bool])
watch.reset()

timed = ff.Tally.scores(by="shop", step=timedelta(hours=1), window=timedelta(days=1))
timed.add(False, 0.5, by="north", at=0)
timed.relabel(False, True, 0.5, by="north", at=0)
assert_type(timed.too_late, int)
days = timed.history(timedelta(days=1))
arrays = [days.rollup("time").roc_auc, days.where(shop="north").roc_auc]
