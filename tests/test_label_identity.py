"""Which labels are the same, which can never be, and what is no label."""

import enum
import pickle
from decimal import Decimal

import fourfold as ff
import numpy as np
import pytest
from checks import refused


def by(keys, **options):
    return ff.count([1] * len(keys), [1] * len(keys), by=np.fromiter(keys, object), **options)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ff.count(["1", "255"], ["1", "1"], pos_label="1", ignore_label=255),
        lambda: ff.count([1, 0], [1, 1], ignore_label="255"),
        lambda: ff.sweep([1, 255], [0.1, 0.2], pos_label=1, ignore_label="255"),
        lambda: ff.confusion([0, 1, 255], [0, 1, 1], ignore_label="255"),
        lambda: ff.confusion(["0", "255"], ["0", "0"], ignore_label=255),
        lambda: ff.Tally.multiclass([0, 1, 2], ignore_label="255"),
        lambda: ff.Tally.binary(ignore_label="255"),
        lambda: ff.Tally.scores([0.5], pos_label="a", neg_label="b", ignore_label=255),
    ],
)
def test_an_ignore_label_of_another_family_is_refused(call):
    with refused(TypeError, "ignore_label", "255", "text", "number"):
        call()


def test_a_column_of_nulls_has_no_family():
    nulls = pytest.importorskip("polars").Series([None, None])
    assert ff.count(nulls, ["a", "b"], pos_label="a", ignore_label="z", missing="drop").total == 0


def test_each_enum_is_a_family():
    one, other = enum.Enum("Pet", "cat dog"), enum.Enum("Pet", "cat dog")
    for mixed in (
        lambda: ff.confusion([one.cat, one.dog], [other.cat, other.dog]),
        lambda: ff.confusion([one.cat, other.cat, one.dog], [one.cat] * 3),
        lambda: ff.confusion([one.cat], [other.cat], labels=list(one)),
        lambda: ff.confusion([one.cat], [one.cat]) + ff.confusion([other.cat], [other.cat]),
        lambda: ff.count([one.cat], [other.cat], pos_label=one.cat),
        lambda: ff.count([one.cat], [other.cat], pos_label=one.cat, by=[0]),
        lambda: ff.sweep([other.cat], [0.5], pos_label=one.cat),
        lambda: ff.sweep([other.cat], [0.5], pos_label=one.cat, thresholds=[0]),
        lambda: ff.compare_auc([other.cat], [0.5], [0.5], pos_label=one.cat),
        lambda: ff.compare_accuracy([one.cat], [one.cat], [other.cat]),
        lambda: ff.Tally.binary(pos_label=one.cat, neg_label=other.dog),
    ):
        with refused(TypeError, "Pet"):
            mixed()


def test_a_tuple_with_a_missing_part_is_missing():
    keys = [("a", 1), ("a", float("nan")), ("a", (None,)), (np.str_("a"), np.int8(1))]
    with refused(ValueError, "by", "missing", row=1):
        by(keys)
    table = by(keys, missing="drop")
    assert (table.labels, table.total.tolist()) == ((("a", 1),), [2])


def test_several_keys_get_the_way_to_group_by_them():
    with refused(ValueError, "by", "np.fromiter(zip(a, b), object)"):
        ff.count([1, 0, 1], [1, 0, 1], by=[("a", 1), ("a", 2), ("b", 1)])


def test_bytes_are_only_the_text_that_they_spell():
    m = ff.confusion([b"\xff", b"\xed\xb3\xbf", b"a"], ["\udcff", "\udcff", "a"])
    assert m.matrix.tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    assert pickle.loads(pickle.dumps(m)) == m
    assert (m + ff.confusion(["a"], ["a"])).labels == m.labels


@pytest.mark.parametrize("large", [2**127, -(2**130)])
def test_integers_past_128_bits_are_refused(large):
    for call in (
        lambda: ff.confusion([large, 3], [3, 3]),
        lambda: ff.count([large, 3], [3, 3], pos_label=3),
        lambda: ff.count([3], [3], pos_label=large),
        lambda: ff.compare_accuracy([large, 3], [3, 3], [3, 3]),
        lambda: by([large, 3, "a"]),
    ):
        with refused(TypeError, "2**127"):
            call()
    assert ff.confusion([2**127 - 1], [3]).labels == (3, 2**127 - 1)


def test_the_wide_integers_of_polars_are_exact():
    pl = pytest.importorskip("polars", "1.18")
    wide = pl.Series([2**70, 2**70 + 1], dtype=pl.Int128)
    assert ff.confusion(wide, wide.reverse()).matrix.tolist() == [[0, 1], [1, 0]]


def test_decimals_never_merge():
    assert by([Decimal("0.10"), 0.1, Decimal(2)]).labels == (0.1, 2)
    with refused(TypeError, "by", "digits", row=0):
        by([Decimal("1234567890123456.01"), Decimal("1234567890123456.02")])
    assert ff.count([1], [Decimal("0.70000000000000000001")], threshold=0.7).tp == 1


def test_a_tuple_holding_a_list_is_no_label():
    with refused(TypeError, "by", "(1, [2])", row=1):
        by([(1, 2), (1, [2])])


def test_a_sum_has_the_labels_of_one_call():
    total = ff.confusion([True], [False]) + ff.confusion([2], [1])
    assert repr(total.labels) == repr(ff.confusion([True, 2], [False, 1]).labels) == "(0, 1, 2)"
