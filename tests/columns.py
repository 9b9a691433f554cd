"""One check for every container: it can stand in any argument, and its holes are missing."""

import fourfold as ff
import numpy as np
import reference
import samples
from checks import assert_confusion, assert_curve, assert_table, cells, refused

ROWS = 300
NAMES = {"bool": [False, True], "number": [0, 1], "text": ["twelve bytes", "twelve bytes, não"]}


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
