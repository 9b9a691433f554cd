"""Draws docs/images/trade-off.png from the predictions in breast_cancer.csv."""

import csv
from pathlib import Path

import fourfold as ff
from fourfold import plot
from matplotlib.figure import Figure

EXAMPLES = Path(__file__).resolve().parent

with (EXAMPLES / "breast_cancer.csv").open(newline="") as file:
    rows = list(csv.DictReader(file))
truth, scores = [row["truth"] for row in rows], [float(row["score"]) for row in rows]
sweep = ff.sweep(truth, scores, pos_label="malignant")
point = sweep.best("specificity", at_least={"recall": 0.95}, confidence=0.95)

figure = Figure(figsize=(6.4, 3.8), layout="constrained")
ax = plot.tradeoff(sweep, threshold=point.threshold, ax=figure.add_subplot())
ax.set_title("Malignant or benign: the fewest false alarms at a sure 95% recall")
figure.savefig(EXAMPLES.parent / "docs" / "images" / "trade-off.png", dpi=100)
