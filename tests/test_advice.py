"""An error names its argument, and only the ways out that the call has."""

import fourfold as ff
import numpy as np
import pytest
from checks import refused

COUNTS = ff.Counts(tp=5, fp=1, fn=1, tn=5)
TALLY = ff.Tally.binary(pos_label="a", neg_label="b")


@pytest.mark.parametrize(
    ("call", "said", "unsaid"),
    [
        (lambda: ff.count(["a", "b"], [0.2, 0.9], pos_label="a"), "threshold=", "convert"),
        (lambda: ff.count(["a", "b"], [0.0, 0.9], pos_label="a"), "threshold=", "swapped"),
        (lambda: ff.sweep([0.2, 0.9], [0, 1]), "swapped with y_score", "threshold="),
        (lambda: ff.sweep([0, 2], [0.2, 0.9]), "pos_label=", "threshold="),
        (lambda: ff.sweep([0, 1, 2], [0, 1, 2], pos_label=1), "equals 1", "confusion"),
        (lambda: ff.compare_auc([0, 2], [0, 1], [0, 1]), "pos_label=", "threshold="),
        (lambda: ff.Tally.binary().add(2, 0), "neg_label=", "confusion"),
        (lambda: ff.Tally.scores([0.5]).update([2], [0.1]), "neg_label=", "threshold="),
        (lambda: TALLY.add("c", "a"), "Tally.multiclass", "confusion"),
        (lambda: ff.Tally.multiclass([0, 1]).add(0, 0.5), "Tally.scores", "ff.sweep"),
        (lambda: ff.confusion([0], [0], labels=["0"]), "one type", "add it"),
        (lambda: ff.confusion([0], [[1, 0]], class_axis=1, labels=["a", "b"]), "type", "name them"),
        (lambda: ff.confusion([2], [[1, 0]], class_axis=1), "with labels=", "one type"),
        (lambda: ff.count(np.ones((2, 3, 3)), np.ones((2, 1, 3, 3))), "squeeze()", "[:, 1]"),
        (lambda: ff.calibration([1], [1.00001]), "clip", "logits"),
        (lambda: ff.calibration([0], [[1.00001, 0]], class_axis=1), "clip", "logits"),
        (lambda: ff.calibration([1], [-1e-9]), "clip", "logits"),
        (lambda: ff.calibration([1], [1.5]), "logits=True", "clip"),
        (lambda: ff.count([1], [1], axis=np.array([0, 1])), "axis", "ambiguous"),
        (lambda: ff.count([1], [1], missing=np.array(["a", "b"])), "missing", "ambiguous"),
        (lambda: COUNTS.interval("mcc", level=1 - 1e-9), "lower level", "at least"),
        (lambda: ff.Tally.binary(window=np.timedelta64(5, "m")), "timedelta(", "no unit"),
    ],
)
def test_the_way_out(call, said, unsaid):
    with refused((TypeError, ValueError), said) as caught:
        call()
    assert unsaid not in str(caught.value)


@pytest.mark.parametrize("value", ["1", None, [1], np.timedelta64(1, "ns")])
def test_every_number_is_checked_alike(value):
    for name, call in {
        "beta": COUNTS.fbeta,
        "p": COUNTS.at_prevalence,
        "tp": lambda tp: ff.Counts(tp=tp, fp=0, fn=0, tn=0),
        "threshold": ff.sweep([1], [1]).at,
    }.items():
        with refused(TypeError, name, "not a number"):
            call(value)
