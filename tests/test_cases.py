"""Small inputs that metric libraries have got wrong. Two about memory are in test_memory.py."""

import math

import fourfold as ff
import numpy as np
import pytest
from checks import cells, refused


def test_the_textbook():
    c = ff.Counts(tp=20, fp=80, fn=60, tn=840)
    assert (c.precision, c.recall, c.f1, c.specificity) == (0.20, 0.25, 2 / 9, 21 / 23)


def test_text_that_is_not_ascii():
    c = ff.count(["sim", "não", "sim", "não"], ["sim", "sim", "não", "não"], pos_label="não")
    assert cells(c) == (1, 1, 1, 1)


@pytest.mark.parametrize("scale", [1, 10**10])
def test_products_of_counts_do_not_overflow(scale):
    c = ff.Counts(tp=60_000 * scale, fp=20_000 * scale, fn=20_000 * scale, tn=60_000 * scale)
    assert (c.mcc, c.kappa) == pytest.approx((0.5, 0.5), rel=1e-15)


def test_float32_weights_keep_counting():
    assert ff.count([1, 1], [1, 1], sample_weight=np.float32([2**24, 1])).tp == 16_777_217


def test_one_class_in_a_batch():
    c = ff.count([1, 1, 1], [1, 1, 1])
    assert cells(c) == (3, 0, 0, 0)
    assert math.isnan(c.specificity)


def test_an_empty_batch():
    assert ff.confusion([], [], labels=[0, 1, 2]).matrix.tolist() == [[0, 0, 0]] * 3


def test_f1_is_zero_where_precision_is_undefined():
    assert ff.count([1, 0, 0, 0], [0, 0, 0, 0]).f1 == 0


def test_a_third_class_is_not_cast_to_true():
    with refused(ValueError, "y_true", row=2) as caught:
        ff.count([0, 1, 2], [0, 1, 1])
    assert "2" in str(caught.value).replace("row 2", "")


def test_a_label_typed_two_ways():
    with refused(ValueError, "fraud", "Fraud", "ok"):
        ff.count(["fraud", "ok"], ["Fraud", "ok"], pos_label="fraud")


def test_probabilities_passed_as_labels():
    with refused(ValueError, "threshold="):
        ff.count([0, 1], [0.2, 0.9])


def test_minus_one_and_plus_one():
    assert ff.count([-1, 1, 1, -1], [1, 1, 1, -1], pos_label=1).f1 == 4 / 5
    with refused(ValueError, "pos_label="):
        ff.count([-1, 1, 1, -1], [1, 1, 1, -1])


def test_a_column_is_not_broadcast():
    assert ff.count([[1], [0], [0], [1]], [1, 0, 1, 1]).total == 4


def test_an_unaligned_buffer():
    truth = np.frombuffer(b"x" + np.int64([1, 0, 1]).tobytes(), "i8", offset=1)
    assert cells(ff.count(truth, [1, 0, 0])) == (1, 0, 1, 1)


def test_a_bool_byte_of_255():
    assert cells(ff.count(np.uint8([255, 0, 2]).view(bool), [True, False, False])) == (1, 0, 1, 1)


def test_nan_does_not_become_a_class():
    with refused(ValueError, "y_true", row=2):
        ff.confusion(["a", "b", np.nan], ["a", "b", "b"])


def test_nullable_columns():
    pd = pytest.importorskip("pandas")
    c = ff.count(pd.Series([1, 0, 1], dtype="Int64"), pd.Series([True] * 3, dtype="boolean"))
    assert c.f1 == 4 / 5


def test_a_shuffled_index():
    pd = pytest.importorskip("pandas")
    truth, predicted = pd.Series([1, 0, 0], index=[7, 8, 9]), pd.Series([0, 0, 1], index=[9, 8, 7])
    with pytest.raises(ValueError, match="reindex"):
        ff.count(truth, predicted)
    assert ff.count(truth, predicted.reindex(truth.index)).accuracy == 1


def test_the_order_of_categories_is_kept():
    pd = pytest.importorskip("pandas")
    heat = pd.Categorical(["hot", "cold", "warm"], ["cold", "warm", "hot"], ordered=True)
    assert ff.confusion(heat, heat).labels == ("cold", "warm", "hot")


def test_an_average_does_not_reward_silence():
    assert math.isnan(ff.confusion([0] * 90 + [1] * 5 + [2] * 5, [0] * 100).macro.precision)


def test_text_labels_do_not_flip_auc():
    truth, scores = ["fraud", "ok", "fraud", "ok"], [0.9, 0.6, 0.5, 0.1]
    assert ff.sweep(truth, scores, pos_label="fraud").roc_auc == 3 / 4
    with refused(ValueError, "pos_label="):
        ff.sweep(truth, scores)


def test_a_tie_does_not_lose_recall():
    assert ff.sweep([1, 1, 1, 0], [0.9, 0.8, 0.7, 0.1]).best("precision").threshold == 0.7


def test_infinite_scores():
    assert ff.sweep([1, 0, 1, 0], [-1, -2, -np.inf, -np.inf]).roc_auc == 5 / 8


def test_the_answer_does_not_depend_on_batching():
    assert (ff.sweep([1], [2.0]) + ff.sweep([0], [0.95])).roc_auc == 1


def test_no_positives():
    assert math.isnan(ff.sweep([0, 0, 0], [0.2, 0.5, 0.9]).average_precision)
