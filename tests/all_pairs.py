"""DeLong's method from its definition, over every pair of a positive and a negative row."""

import numpy as np


def credits(truth, scores):
    """One row for each positive: 1 where it scores above a negative, and a half for a tie."""
    return (np.sign(np.subtract.outer(scores[truth], scores[~truth])) + 1) / 2


def standard_error(pairs):
    return sum(means.var(ddof=1) / len(means) for means in (pairs.mean(0), pairs.mean(1))) ** 0.5
