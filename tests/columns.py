"""One check for every container: it can stand in any argument, and its holes are missing."""

import pickle

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import assert_confusion, assert_curve, assert_table, cells, refused

ROWS = 300
NAMES = {"bool": [False, True], "number": [0, 1], "text": ["twelve bytes", "twelve bytes, não"]}


def needs(library, version, what):
    """Skips a test of something that older versions of a library do not have."""
    found = tuple(int(part) for part in library.__version__.split(".")[:2])
    if found < version:
        pytest.skip(f"{library.__name__} {library.__version__} has no {what}")


def with_holes(values, first):
    return [None if row >= first and row % 7 == first % 7 else v for row, v in enumerate(values)]


def assert_column_works(make, kind, nullable):
    """`make` builds the container from a list of `kind`, where None stands for a missing value."""
    truth, predicted = (samples.named(side, NAMES[kind]) for side in samples.labels(ROWS))
    _assert_every_argument(make, kind, truth, predicted, "raise")
    if nullable:
        holed = with_holes(truth, 70), with_holes(predicted, 131)
        _assert_every_argument(make, kind, *holed, "drop")
        with refused(ValueError, "y_true", row=70):
            ff.confusion(make(holed[0]), make(holed[1]))
        with refused(ValueError, "y_pred", row=131):
            ff.count(make(truth), make(holed[1]), pos_label=NAMES[kind][1])


def _assert_every_argument(make, kind, truth, predicted, missing):
    positive = {"pos_label": NAMES[kind][1]}
    drop = {"missing": missing}
    flags, scores = (side.tolist() for side in samples.scored(ROWS, levels=4))
    expected = reference.count(truth, predicted, **positive)
    for sides in [
        (make(truth), make(predicted)),
        (make(truth), predicted),
        (np.array(truth), make(predicted)),
    ]:
        assert cells(ff.count(*sides, **positive, **drop)) == expected
        assert_confusion(ff.confusion(*sides, **drop), reference.pairs(truth, predicted))
    curve = reference.exact_curve(reference.pairs(truth, scores), **positive)
    assert_curve(ff.sweep(make(truth), scores, **positive, **drop), curve)
    table = reference.count_by(flags, scores, truth, threshold=0.5)
    assert_table(ff.count(flags, scores, by=make(truth), threshold=0.5, **drop), table)
    if kind != "text":
        assert cells(ff.count(make(truth), make(predicted), **drop)) == expected
        found = reference.pairs(flags, predicted, truth)
        options = {"sample_weight": make(truth), **drop}
        assert_curve(ff.sweep(flags, make(predicted), **options), reference.exact_curve(found))
        c = ff.count(flags, make(predicted), threshold=0.5, **options)
        assert cells(c) == reference.at_threshold(found, 0.5)


def assert_threshold_is_rounded(rows, scalars, threshold):
    """Both hold two scores: `threshold` in their own type, and the next value below that."""
    truth, expected = [1, 1], ff.Counts(tp=1, fp=0, fn=1, tn=0)
    single, batch = (ff.Tally.binary(threshold=threshold) for _ in range(2))
    on_grid, batch_on_grid = (ff.Tally.scores([threshold, 2]) for _ in range(2))
    for tally in single, on_grid:
        for score in scalars:
            tally.add(1, score)
    batch.update(truth, rows)
    batch_on_grid.update(truth, rows)
    exact = ff.sweep(truth, rows)
    found = {
        "count": ff.count(truth, rows, threshold=threshold),
        "count of arrays": ff.count(np.array(truth), rows, threshold=threshold),
        "by": ff.count(truth, rows, threshold=threshold, by=["a", "a"])["a"],
        "weights": ff.count(truth, rows, threshold=threshold, sample_weight=[1, 1]),
        "add": single.snapshot(),
        "update": batch.snapshot(),
        "add on a grid": on_grid.snapshot().at(threshold),
        "update on a grid": batch_on_grid.snapshot().at(threshold),
        "grid": ff.sweep(truth, rows, thresholds=[threshold, 2]).at(threshold),
        "exact": exact.at(threshold),
        "JSON": ff.from_json(exact.to_json()).at(threshold),
        "pickle": pickle.loads(pickle.dumps(exact)).at(threshold),
        "sum with no rows": (ff.sweep([], []) + exact).at(threshold),
    }
    assert found == dict.fromkeys(found, expected)
    assert (exact + exact).at(threshold) == expected + expected
