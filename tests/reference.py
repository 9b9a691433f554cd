"""The oracle: every result by its definition, in plain Python with exact fractions.

It shares no code with the package and does not use NumPy. Inputs are lists of valid rows, where
None and NaN are missing; refusing bad input is the package's job, and is tested directly.
"""

import math
import struct
from collections import defaultdict
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import NamedTuple

NAN = math.nan
INF = math.inf


class Cells(NamedTuple):
    tp: int | Fraction
    fp: int | Fraction
    fn: int | Fraction
    tn: int | Fraction


def is_nan(value):
    return isinstance(value, float) and math.isnan(value)


def ratio(above, below):
    if is_nan(above) or is_nan(below) or above == below == 0:
        return NAN
    return Fraction(above) / Fraction(below) if below else INF


def over_root(above, below):
    """above / sqrt(below), rounded only at the end so that equal values stay equal."""
    size = math.sqrt(ratio(above * above, below))
    return -size if above < 0 else size


# Metrics of four cells


def fbeta(cells, beta):
    tp, fp, fn, _ = map(Fraction, cells)
    square = Fraction(beta) ** 2
    return ratio((1 + square) * tp, (1 + square) * tp + square * fn + fp)


def metrics(cells):
    tp, fp, fn, tn = map(Fraction, cells)
    total = tp + fp + fn + tn
    precision, npv = ratio(tp, tp + fp), ratio(tn, tn + fn)
    recall, fnr = ratio(tp, tp + fn), ratio(fn, tp + fn)
    specificity, fpr = ratio(tn, tn + fp), ratio(fp, tn + fp)
    accuracy = ratio(tp + tn, total)
    chance = ratio((tp + fp) * (tp + fn) + (tn + fn) * (tn + fp), total * total)
    return {
        "precision": precision,
        "recall": recall,
        "sensitivity": recall,
        "f1": fbeta(cells, 1),
        "specificity": specificity,
        "npv": npv,
        "fpr": fpr,
        "fnr": fnr,
        "fdr": ratio(fp, tp + fp),
        "false_omission_rate": ratio(fn, tn + fn),
        "prevalence": ratio(tp + fn, total),
        "accuracy": accuracy,
        "balanced_accuracy": (recall + specificity) / 2,
        "mcc": over_root(tp * tn - fp * fn, (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        "kappa": ratio(accuracy - chance, 1 - chance),
        "jaccard": ratio(tp, tp + fp + fn),
        "informedness": recall + specificity - 1,
        "markedness": precision + npv - 1,
        "lr_plus": ratio(recall, fpr),
        "lr_minus": ratio(fnr, specificity),
        "odds_ratio": ratio(tp * tn, fp * fn),
    }


METRICS = tuple(metrics(Cells(1, 1, 1, 1)))
LOWER_IS_BETTER = ("fpr", "fnr", "fdr", "false_omission_rate", "lr_minus")


def at_prevalence(cells, share):
    rates = metrics(cells)
    positives = sum(cells) * Fraction(share)
    negatives = sum(cells) - positives
    return Cells(
        tp=positives * rates["recall"],
        fp=negatives * rates["fpr"],
        fn=positives * rates["fnr"],
        tn=negatives * rates["specificity"],
    )


# Rows


def repeated(column, frequency):
    return [value for value, times in zip(column, frequency, strict=True) for _ in range(times)]


def pairs(truth, other, sample_weight=None, ignore_label=None, frequency=None):
    """{(truth, prediction or score): weight} of the rows that are neither ignored nor missing."""
    if frequency is not None:
        return pairs(repeated(truth, frequency), repeated(other, frequency), None, ignore_label)
    weights = [1] * len(truth) if sample_weight is None else sample_weight
    found = defaultdict(int)
    for row in zip(truth, other, weights, strict=True):
        if row[0] != ignore_label and not any(value is None or value != value for value in row):
            found[row[:2]] += 1 if sample_weight is None else Fraction(row[2])
    return dict(found)


def rounded(threshold, bits):
    """The threshold as the nearest float of that many bits."""
    code = {16: "<e", 32: "<f", 64: "<d"}[bits]
    try:
        return struct.unpack(code, struct.pack(code, threshold))[0]
    except OverflowError:
        return math.copysign(INF, threshold)


def _cells(found, is_positive, is_flagged):
    cell = defaultdict(int)
    for (truth, other), weight in found.items():
        cell[is_positive(truth), is_flagged(other)] += weight
    return Cells(cell[True, True], cell[False, True], cell[True, False], cell[False, False])


def against_the_rest(found, label):
    return _cells(found, lambda truth: truth == label, lambda predicted: predicted == label)


def at_threshold(found, threshold, pos_label=1, bits=64):
    cut = rounded(threshold, bits)
    return _cells(found, lambda truth: truth == pos_label, lambda score: float(score) >= cut)


def count(truth, other, *, pos_label=1, threshold=None, bits=64, **rows):
    found = pairs(truth, other, **rows)
    if threshold is None:
        return against_the_rest(found, pos_label)
    return at_threshold(found, threshold, pos_label, bits)


def groups(by, missing_key=None):
    """{label: its rows}, in sorted order. `by` is a list of keys, or a dict of such lists."""
    columns = list(by.values()) if isinstance(by, dict) else [by]
    members = defaultdict(list)
    for row, keys in enumerate(zip(*columns, strict=True)):
        keys = tuple(None if is_nan(key) else key for key in keys)
        if missing_key == "keep" or None not in keys:
            members[keys].append(row)
    ordered = sorted(members, key=lambda keys: [(key is None, key) for key in keys])
    return {keys if len(columns) > 1 else keys[0]: members[keys] for keys in ordered}


def count_by(truth, other, by, *, sample_weight=None, frequency=None, missing_key=None, **options):
    """{group: Cells}, in sorted order."""
    return {
        label: count(
            [truth[row] for row in rows],
            [other[row] for row in rows],
            sample_weight=sample_weight and [sample_weight[row] for row in rows],
            frequency=frequency and [frequency[row] for row in rows],
            **options,
        )
        for label, rows in groups(by, missing_key).items()
    }


def gap(values):
    """The difference, the ratio and the undefined groups of a {group: value}."""
    undefined = tuple(label for label, value in values.items() if is_nan(value))
    known = [value for value in values.values() if not is_nan(value)]
    if len(known) < 2:
        return NAN, NAN, undefined
    return max(known) - min(known), ratio(min(known), max(known)), undefined


def count_columns(truth, other, **options):
    """The Cells of each column of two lists of rows."""
    columns = zip(zip(*truth, strict=True), zip(*other, strict=True), strict=True)
    return [count(left, right, **options) for left, right in columns]


# Many classes, from the {(truth, prediction): weight} of pairs()


def labels_of(found):
    return sorted({label for pair in found for label in pair})


def matrix(found, labels):
    return [[found.get((truth, predicted), 0) for predicted in labels] for truth in labels]


def overall(found):
    """The metrics of a whole matrix."""
    classes = [against_the_rest(found, label) for label in labels_of(found)]
    total = sum(found.values())
    right = sum(c.tp for c in classes)
    true = [c.tp + c.fn for c in classes]
    predicted = [c.tp + c.fp for c in classes]
    expected = sum(t * p for t, p in zip(true, predicted, strict=True))
    accuracy, chance = ratio(right, total), ratio(expected, total * total)
    return {
        "accuracy": accuracy,
        "balanced_accuracy": averages(classes)["macro"]["recall"],
        "kappa": ratio(accuracy - chance, 1 - chance),
        "mcc": over_root(
            right * total - expected,
            (total**2 - sum(t * t for t in true)) * (total**2 - sum(p * p for p in predicted)),
        ),
    }


def averages(table):
    """{"macro" | "micro" | "weighted": {metric: value}} of a list of Cells."""
    rows = [(metrics(cells), cells.tp + cells.fn) for cells in table]
    macro, weighted = {}, {}
    for name in METRICS:
        kept = [(values[name], true) for values, true in rows if true or not is_nan(values[name])]
        macro[name] = _mean([(value, 1) for value, _ in kept])
        weighted[name] = _mean(kept)
    pooled = Cells(*(sum(cells[index] for cells in table) for index in range(4)))
    return {"macro": macro, "weighted": weighted, "micro": metrics(pooled)}


def _mean(weighted_values):
    total = sum(weight for _, weight in weighted_values)
    if not total:
        return NAN
    return sum(value * weight for value, weight in weighted_values) / total


# Scores, from the {(truth, score): weight} of pairs(). A curve is a list of (threshold, Cells).


def _by_class(found, pos_label):
    positives, negatives = defaultdict(int), defaultdict(int)
    for (truth, score), weight in found.items():
        if weight:
            (positives if truth == pos_label else negatives)[score] += weight
    return positives, negatives


def exact_curve(found, pos_label=1):
    positives, negatives = _by_class(found, pos_label)
    tp, fp, fn, tn = 0, 0, sum(positives.values()), sum(negatives.values())
    curve = []
    for score in sorted({*positives, *negatives}, reverse=True):
        tp, fn = tp + positives[score], fn - positives[score]
        fp, tn = fp + negatives[score], tn - negatives[score]
        curve.append((score, Cells(tp, fp, fn, tn)))
    return curve


def grid_curve(found, grid, pos_label=1, bits=64):
    return [(t, at_threshold(found, t, pos_label, bits)) for t in sorted(set(grid), reverse=True)]


def _pair_shares(found, pos_label, rank):
    """Of all (positive, negative) pairs, the shares where the positive ranks higher, and level."""
    positives, negatives = (
        [(rank(score), weight) for score, weight in side.items()]
        for side in _by_class(found, pos_label)
    )
    higher = level = every = 0
    for positive, left in positives:
        for negative, right in negatives:
            every += left * right
            higher += left * right * (positive > negative)
            level += left * right * (positive == negative)
    return ratio(higher, every), ratio(level, every)


def roc_auc(found, pos_label=1):
    higher, level = _pair_shares(found, pos_label, lambda score: score)
    return higher + level / 2


def roc_auc_bounds(found, grid, pos_label=1, bits=64):
    """The AUC if every pair that the grid cannot tell apart were wrong, and if all were right."""
    cuts = [rounded(t, bits) for t in grid]
    higher, level = _pair_shares(found, pos_label, lambda score: sum(score >= t for t in cuts))
    return higher, higher + level


def area_under(curve):
    """The AUC of an exact curve by trapezoids, for inputs with too many pairs to compare."""
    twice_area, last = 0, Cells(0, 0, 0, 0)
    for _, cells in curve:
        twice_area += (cells.fp - last.fp) * (cells.tp + last.tp)
        last = cells
    return ratio(twice_area, 2 * last.tp * last.fp)


def average_precision(curve):
    # Each term is exact, then rounded: an exact sum's denominator grows with every row.
    terms, found_so_far = [], 0
    for _, cells in curve:
        if cells.tp > found_so_far:
            terms.append(float((cells.tp - found_so_far) * cells.tp / (cells.tp + cells.fp)))
            found_so_far = cells.tp
    return float(ratio(math.fsum(terms), found_so_far))


def ks(curve):
    if not curve:
        return NAN
    first = curve[0][1]
    positives, negatives = first.tp + first.fn, first.fp + first.tn
    widest = max(abs(cells.tp * negatives - cells.fp * positives) for _, cells in curve)
    return ratio(widest, positives * negatives)


def _from_nothing_flagged(curve):
    some = curve[0][1]
    return [(INF, Cells(0, 0, some.tp + some.fn, some.fp + some.tn)), *curve]


def best(curve, name, at_least=None, at_most=None):
    """The best (threshold, Cells), or None if no point qualifies."""
    sign = -1 if name in LOWER_IS_BETTER else 1
    ranked = []
    for threshold, cells in _from_nothing_flagged(curve):
        values = metrics(cells)
        # A bound is met by the float the user sees: nine in ten is at least 0.9.
        if (
            not is_nan(values[name])
            and all(float(values[key]) >= bound for key, bound in (at_least or {}).items())
            and all(float(values[key]) <= bound for key, bound in (at_most or {}).items())
        ):
            ranked.append((sign * values[name], cells.tp, threshold, cells))
    return max(ranked)[2:] if ranked else None


def cheapest(curve, fp, fn):
    def rank(point):
        threshold, cells = point
        return -(Fraction(fp) * cells.fp + Fraction(fn) * cells.fn), cells.tp, threshold

    return max(_from_nothing_flagged(curve), key=rank)


def predicted_class(scores, truth=None, top_k=1):
    """The first of the highest scores, or the truth if that is among the `top_k` highest."""
    ranked = sorted(range(len(scores)), key=lambda at: (-scores[at], at))
    return truth if truth in ranked[:top_k] else ranked[0]


def _forecast(truth, given, logits):
    """The binned probability, whether it came true, the truth's own, and the squared error."""
    if not isinstance(given, tuple):
        p = 1 / (1 + (-Decimal(given)).exp()) if logits else Decimal(given)
        return p, bool(truth), p if truth else 1 - p, (p - truth) ** 2
    shares = list(map(Decimal, given))
    if logits:
        odds = [(each - max(shares)).exp() for each in shares]
        shares = [each / sum(odds) for each in odds]
    error = sum((share - (at == truth)) ** 2 for at, share in enumerate(shares))
    return max(shares), predicted_class(given) == truth, shares[truth], error


def _log_loss(truth, given, logits, own):
    if not logits:
        return -own.ln()
    # Far out, the probability is too small even for a decimal.
    scores = list(map(Decimal, given if isinstance(given, tuple) else (0, given)))
    highest = max(scores)
    return highest - scores[truth] + sum((each - highest).exp() for each in scores).ln()


def calibration(found, edges, *, logits=False, bits=64, digits=40):
    """From pairs of a truth and a probability, or a tuple of them, in decimals of many digits."""
    inner = [Decimal(edge if logits else rounded(edge, bits)) for edge in edges[1:-1]]
    bins = [[Decimal(0)] * 3 for _ in edges[1:]]
    losses = {"log_loss": Decimal(0), "brier": Decimal(0)}
    with localcontext(prec=digits, traps=[]):
        for (truth, given), rows in found.items():
            weight = Decimal(rows.numerator) / rows.denominator
            p, happened, own, error = _forecast(int(truth), given, logits)
            sums = bins[sum(edge < p for edge in inner)]
            sums[:] = sums[0] + weight, sums[1] + weight * p, sums[2] + weight * happened
            losses["brier"] += weight * error
            losses["log_loss"] += weight and weight * _log_loss(int(truth), given, logits, own)
        total = sum(rows for rows, _, _ in bins)
        numbers = {name: loss / total for name, loss in losses.items()} | {
            "total": total,
            "ece": sum(abs(said - seen) for _, said, seen in bins) / total,
            "mce": max(abs(said - seen) / rows for rows, said, seen in bins if rows),
        }
        return {name: float(value) for name, value in numbers.items()} | {
            "rows": [float(rows) for rows, _, _ in bins],
            "predicted": [float(said / rows) for rows, said, _ in bins],
            "observed": [float(seen / rows) for rows, _, seen in bins],
        }


def auto_bins(scores, most=16_384):
    """The lowest and the highest score in each bin of an "auto" curve, from the lowest bin up."""

    def turns(score):
        bits = f"{struct.unpack('>Q', struct.pack('>d', score + 0.0))[0]:064b}"
        if score < 0:
            return "000" + bits[1:].translate(str.maketrans("01", "10"))
        if 0.5 <= score < 1:
            return f"101{len(bits[12:]) - len(bits[12:].lstrip('1')):011b}{bits[12:]}"
        return ("100" if score < 1 else "110") + bits[1:]

    def share(leaves, bins):
        if len(leaves) <= bins:
            return [(score, score) for _, score in leaves]
        if bins == 1:
            return [(leaves[0][1], leaves[-1][1])]
        turn = [a == b for a, b in zip(leaves[0][0], leaves[-1][0], strict=True)].index(False)
        lower, upper = ([leaf for leaf in leaves if leaf[0][turn] == side] for side in "01")
        return share(lower, max(bins // 2, bins - len(upper))) + share(
            upper, max(bins - bins // 2, bins - len(lower))
        )

    return share(sorted((turns(score), score) for score in set(scores)), most)
