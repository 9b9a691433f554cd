"""Counts in plain words."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fourfold import Counts


def explain(counts: Counts) -> str:
    everything, none, empty = (
        ("in all", "Nothing", "There is no weight")
        if isinstance(counts.tp, float)
        else ("rows", "No row", "There are no rows")
    )
    sentences = (
        (counts.precision, "predicted positive", "", f"{none} is predicted positive"),
        (counts.recall, "positives", " found", "There are no positives"),
        (counts.specificity, "negatives", " cleared", "There are no negatives"),
        (counts.npv, "predicted negative", "", f"{none} is predicted negative"),
        (counts.prevalence, everything, " positive", empty),
    )
    return "\n".join(
        f"{undefined}." if math.isnan(share) else f"{_of_every(Fraction(share), whole)}{outcome}."
        for share, whole, outcome, undefined in sentences
    )


def _of_every(share: Fraction, whole: str) -> str:
    """Words a share as so many out of 100, or of more where the rarer side would round to 0."""
    scale = 100
    while 0 < min(share, 1 - share) * scale < 0.95:
        scale *= 10
    part = round(float(share * scale))
    many = f"{scale:,}" if scale < 10**21 else f"10^{len(str(scale)) - 1}"
    return f"Of every {many} {whole}, {part:,} {'is' if part == 1 else 'are'}"
