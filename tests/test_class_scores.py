"""A score for each class or each column: the highest, the top k, curves and losses."""

import math
import pickle
from collections import Counter
from functools import partial
from operator import attrgetter

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import assert_calibration, assert_confusion, refused
from verbs import FRAMES

# Both sides of the row length at which the kernels change, and of a stretch of one row.
CLASSES = [2, 3, 10, 16, 17, 31, 32, 33, 47, 48, 49, 130, 1025]
VERBS = {
    "top 1": lambda *rows, **options: ff.confusion(*rows, **options),
    "top 2": lambda *rows, **options: ff.confusion(*rows, top_k=2, **options),
    "exact": lambda *rows, **options: ff.sweep(*rows, logits=False, **options),
    "grid": lambda *rows, **options: ff.sweep(
        *rows, thresholds=[-1, 0, 0.5], logits=False, **options
    ),
    "softmax": lambda *rows, **options: ff.sweep(*rows, logits=True, **options),
    "logits": lambda *rows, **options: ff.calibration(*rows, logits=True, **options),
}
every_verb = pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)


def float_type(name):
    return pytest.importorskip("ml_dtypes").bfloat16 if name == "bfloat16" else name


def logits(rows, classes, seed=0):
    """Quarters, which tie often and are the same in every float type."""
    rng = np.random.default_rng([seed, rows, classes])
    truth, scores = rng.integers(0, classes, rows), rng.integers(-12, 12, (rows, classes)) / 4
    scores[np.arange(rows), truth] += 1.5
    return truth, scores


def assert_same(found, expected):
    if not isinstance(expected, ff.Calibration):
        assert found == expected
        return
    # The classes of a row are summed in an order that follows their layout.
    names = ("log_loss", "brier", "total")
    assert_calibration(found, {name: getattr(expected, name) for name in names}, 1e-7)


def test_the_cases():
    assert ff.confusion([0, 1, 2, 3], np.zeros((4, 4)), class_axis=1, top_k=2).accuracy == 1 / 2
    with refused(ValueError, "y_pred", 'missing="drop"', row=0):
        ff.confusion([0, 1], [[math.nan] * 3, [0.1, 0.8, 0.1]], class_axis=1)
    padded = [0, -100, 2, 1], [[1, 2, 0], [5, 1, 0], [3, 2, 1], [0, 4, 1]]
    for k in 1, 2, 3, 99:
        found = ff.confusion(*padded, class_axis=1, top_k=k, ignore_label=-100)
        assert found.accuracy == min(k, 3) / 3
    table = ff.sweep([[1, 0], [0, 0], [1, 0]], [[0.9, 0.3], [0.8, 0.2], [0.4, 0.1]], axis=0)
    np.testing.assert_allclose(table.average_precision, [5 / 6, math.nan])
    assert table.macro.average_precision == pytest.approx(5 / 6)
    assert "leave out 1 of 2" in str(table)
    with refused(ValueError, "y_prob", "0.5", "logits=True", row=0):
        ff.calibration([0, 1], [[0.4, 0.1], [0.25, 0.25]], class_axis=1)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f2", "bfloat16", "f4", "f8"])
def test_the_highest_and_the_top_k_against_the_reference(dtype, order, instruction_set):
    for classes in CLASSES:
        y, z = logits(20 if classes > 200 else 70, classes)
        z[::3, ::2], z[1, 0], z[1, -1] = -np.inf, -0.0, 0.0
        given, rows = z.astype(float_type(dtype), order), list(zip(z.tolist(), y, strict=True))
        for k in 1, 3:
            predicted = [reference.predicted_class(*row, k) for row in rows]
            found = ff.confusion(y, given, class_axis=1, top_k=k)
            assert list(zip(*found.to_dict().values(), strict=True)) == sorted(
                (*pair, count) for pair, count in Counter(zip(y, predicted, strict=True)).items()
            ), (classes, k)


@pytest.mark.parametrize("classes", [2, 5, 19, 60, 2100])
def test_many_blocks_agree_with_argmax(classes, threads):
    y, z = logits(900_000 // classes, classes)
    z = z.astype(np.float32)
    expected = ff.confusion(y, z.argmax(axis=1), labels=range(classes))
    assert ff.confusion(y, z, class_axis=1) == ff.confusion(y, z.T.copy(), class_axis=0) == expected


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-12), ("f4", 1e-6), ("bfloat16", 1e-6)])
def test_losses_against_the_reference(dtype, tolerance, order, instruction_set):
    for classes in 2, 7, 49, 130:
        y, z = logits(12, classes)
        z = z * np.random.default_rng(0).random(z.shape) * 3
        z[0] += 1000
        odds = np.exp(z - z.max(axis=1, keepdims=True))
        for scores, are_logits in (z, True), (odds / odds.sum(axis=1, keepdims=True), False):
            given = scores.astype(float_type(dtype), order)
            found = reference.pairs(y.tolist(), list(map(tuple, given.astype(float).tolist())))
            expected = reference.calibration(found, [0, 0.375, 1], logits=are_logits)
            k = ff.calibration(y, given, class_axis=1, logits=are_logits, bins=[0, 0.375, 1])
            assert_calibration(k, expected, tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-12), ("f4", 1e-6)])
@pytest.mark.parametrize("classes", [3, 64])
def test_a_sure_row_keeps_the_digits_of_its_tiny_loss(classes, dtype, tolerance):
    for lead in 1e-6, 5, 20, 40, 80, 300, -40, -1e30:
        z = np.zeros((1, classes), dtype)
        z[0, 1] = lead
        found = reference.pairs([1], [tuple(z[0].tolist())])
        exact = reference.calibration(found, [0, 1], logits=True, digits=400)["log_loss"]
        k = ff.calibration([1], z, class_axis=1, logits=True)
        assert k.log_loss == pytest.approx(exact, rel=tolerance, abs=0), lead


def test_losses_have_the_same_bits_on_any_threads(on_threads):
    y, z = logits(3000, 70)
    alone = ff.calibration(y, z, class_axis=1, logits=True)
    for count in 2, 5:
        with on_threads(count):
            assert ff.calibration(y, z, class_axis=1, logits=True) == alone


@every_verb
@pytest.mark.parametrize("layout", samples.LAYOUTS.values(), ids=samples.LAYOUTS)
@pytest.mark.parametrize("classes", [5, 50])
def test_any_memory_order_and_any_axis(verb, layout, classes):
    y, z = logits(2 * 7 * 11, classes)
    expected = verb(y, z, class_axis=1)
    y, z = y.reshape(2, 7, 11), z.reshape(2, 7, 11, classes).astype(np.float32)
    for axis in 0, 1, 2, -1:
        assert_same(verb(y, layout(np.moveaxis(z, -1, axis)), class_axis=axis), expected)
        assert_same(verb(layout(y), np.moveaxis(z, -1, axis), class_axis=axis), expected)


@every_verb
def test_lists_frames_and_columns_of_lists(verb):
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    y, z = logits(150, 3)
    expected, rows = verb(y, z, class_axis=1), z.tolist()
    for scores in (
        rows,
        pa.array([[9.0] * 3, *rows])[1:],
        pa.chunked_array([rows[:70], rows[70:]], pa.list_(pa.float32(), 3)),
        pl.Series(rows),
        pl.Series(rows, dtype=pl.Array(pl.Float32, 3)),
    ):
        assert_same(verb(y, scores, class_axis=1), expected)
    names = ("owl", "cat", "dog")
    words = np.array(names)[y]
    expected = verb(words, z, class_axis=1, labels=names)
    assert getattr(expected, "labels", names) == names
    for frame in FRAMES.values():
        assert_same(verb(words, frame(dict(zip(names, z.T, strict=True))), class_axis=1), expected)


@every_verb
def test_skipped_weighted_and_repeated_rows(verb, threads):
    y, z = logits(300, 4)
    times = np.arange(300) % 3
    expected = verb(y.repeat(times), z.repeat(times, axis=0), class_axis=1)
    assert_same(verb(y, z, class_axis=1, frequency=times), expected)
    assert_same(verb(y, z, class_axis=1, sample_weight=times / 1), expected)
    expected = verb(y[2:], z[2:], class_axis=1)
    y[0], z[0], z[1, 3] = -100, np.inf, np.nan
    assert_same(verb(y, z, class_axis=1, ignore_label=-100, missing="drop"), expected)
    masked = np.ma.array(np.nan_to_num(z), mask=np.isnan(z))
    assert_same(verb(y, masked, class_axis=1, ignore_label=-100, missing="drop"), expected)


def test_a_null_list_is_a_missing_row():
    scores = pytest.importorskip("pyarrow").array([[0.0, 1.0], None, [1.0, None], [1.0, 0.0]])
    with refused(ValueError, "y_pred", "missing", row=1):
        ff.confusion([1] * 4, scores, class_axis=1)
    assert ff.confusion([1] * 4, scores, class_axis=1, missing="drop").accuracy == 0.5


@pytest.mark.parametrize("name", ["top 1", "top 2", "logits"])
def test_groups_of_rows_and_of_whole_images(name):
    y, z = logits(6 * 20, 4)
    y, z, key = y.reshape(6, 20), z.reshape(6, 20, 4).swapaxes(1, 2), np.array(list("abcaab"))
    table = VERBS[name](y, z, class_axis=1, by=key)
    for label in "abc":
        assert_same(table[label], VERBS[name](y[key == label], z[key == label], class_axis=1))


@pytest.mark.parametrize("thresholds", [None, np.arange(101) / 100], ids=["exact", "grid"])
@pytest.mark.parametrize(("rows", "classes"), [(300, 3), (40, 70), (70_000, 2)])
def test_each_class_against_the_rest(rows, classes, thresholds, threads):
    y, z = logits(rows, classes)
    table = ff.sweep(y, z, class_axis=1, thresholds=thresholds, logits=False)
    one_hot = y[:, None] == np.arange(classes)
    columns = ff.sweep(one_hot, z, axis=0, thresholds=thresholds)
    for at in range(classes):
        assert table[at] == columns[at] == ff.sweep(y == at, z[:, at], thresholds=thresholds)
    assert table.micro == columns.micro == ff.sweep(one_hot, z, thresholds=thresholds)
    assert ff.from_json(table.to_json()) == table
    with refused(ValueError, "micro"):
        table.overall  # noqa: B018


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(5000, 3), (60, 1100)])
def test_a_threshold_for_each_column(shape, dtype, order, threads):
    rng = np.random.default_rng(0)
    truth = np.asarray(rng.random(shape) < 0.5, order=order)
    scores = (truth / 4 + rng.random(shape)).round(1).astype(dtype, order)
    points = ff.sweep(truth, scores, axis=0).best("f1")
    assert ff.count(truth, scores, axis=0, threshold=points.threshold) == points.counts
    for cuts in rng.random(shape[1]).round(1), 0.7:
        expected = ff.count(truth, scores >= np.asarray(cuts).astype(dtype), axis=0)
        assert ff.count(truth, scores, axis=0, threshold=cuts) == expected
    scores[7, 2] = np.nan
    with refused(ValueError, "y_pred", "row (7, 2)"):
        ff.count(truth, scores, axis=0, threshold=points.threshold)
    with refused(ValueError, "threshold", "one for each column"):
        ff.count(truth, scores, axis=0, threshold=[0.5, 0.5])


def test_select_and_the_names_of_segmentation():
    y, z = logits(200, 4)
    m = ff.confusion(y, z, class_axis=1)
    assert_confusion(m, reference.pairs(y.tolist(), z.argmax(axis=1).tolist()))
    kept = m.per_class.select(exclude=[0])
    assert kept == m.per_class.select([1, 2, 3])
    assert kept.macro.iou == pytest.approx(m.per_class.jaccard[1:].mean())
    assert (m.macro.dice, m[1].iou) == (m.macro.f1, m[1].jaccard)


@every_verb
@pytest.mark.parametrize("classes", [3, 50])
def test_bad_rows_and_shapes_are_named(verb, classes, threads):
    y, z = logits(5000, classes)
    for label in classes, -1:
        with refused(ValueError, "y_true", label, "labels=", "ignore_label=", row=4500):
            verb(samples.with_value(y, 4500, label), z, class_axis=1)
    with refused(ValueError, 'missing="drop"', row=4500):
        verb(y, samples.with_value(z, (4500, classes - 1), np.nan), class_axis=1)
    with refused(ValueError, "inf", "clip", row=4500):
        verb(y, samples.with_value(z, (4500, 1), np.inf), class_axis=1)
    for axis in 0, 2:
        with refused(ValueError, f"class_axis={axis}", "class_axis=1"):
            verb(y, z, class_axis=axis)
    with refused(ValueError, "one-hot"):
        verb(z > 0, z, class_axis=1)
    with refused(ValueError, "labels", classes):
        verb(y, z, class_axis=1, labels=[0, 1])


@pytest.mark.parametrize("row", [[2.5, -1, 0], [0.9, 0.9, 0], [1.01, 0, 0], [-0.1, 0.6, 0.5]])
def test_logits_are_not_taken_for_probabilities(row):
    with refused(ValueError, "y_prob", "logits=True", row=1):
        ff.calibration([0, 1], [[0.2, 0.3, 0.51], row], class_axis=1)


def test_scores_without_class_axis_are_pointed_to_it():
    y, z = logits(5, 3)
    for verb in ff.confusion, ff.sweep, ff.calibration:
        with refused(ValueError, "class_axis"):
            verb(y, z)
    with refused(ValueError, "top_k", "class_axis"):
        ff.confusion(y, y, top_k=2)
    with refused(ValueError, "top_k=0"):
        ff.confusion(y, z, class_axis=1, top_k=0)


@pytest.mark.parametrize("predicted", [[0, 1, 0, 2, 2], [0, 1, 1, 2, 1]])
def test_a_class_that_cannot_be_true_is_in_no_average(predicted):
    rows, options = ([0, 1, 1, 2, 2], np.eye(3)[predicted]), {"class_axis": 1, "ignore_label": 0}
    m, tally = ff.confusion(*rows, **options), ff.Tally.multiclass(range(3), **options)
    tally.update(*rows)
    table, real = ff.confusion(*rows, by=[7] * 5, **options), m.per_class.select(exclude=[0])
    same = [
        m,
        m.per_class,
        tally.snapshot(),
        table[7],
        table.overall,
        m + m,
        ff.from_json(m.to_json()),
    ]
    for name in "macro.iou", "macro.specificity", "micro.precision", "weighted.accuracy":
        expected = attrgetter(name)(real)
        assert [attrgetter(name)(each) for each in same] == pytest.approx([expected] * len(same))
        assert attrgetter(name)(table) == pytest.approx([expected])
    assert m.accuracy == 0.75
    curves = ff.sweep(*rows, **options)
    assert curves.micro == curves.select(exclude=[0]).micro
    # Rows that ignored nothing make it a class like any other.
    assert (m + ff.confusion([0], [0])).macro.recall == pytest.approx((1 + 0.5 + 1) / 3)


def softmax(logits):
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def test_logits_are_never_ranked_as_probabilities():
    rows = [1, 0], [[0.0, 1.0], [5.0, 2.0]]
    for count in ff.Tally.scores(11, class_axis=1).update, partial(ff.sweep, class_axis=1):
        with refused(ValueError, "logits=True", "logits=False", row=1):
            count(*rows)
    assert ff.sweep(*rows, class_axis=1, logits=True).roc_auc.tolist() == [1, 1]
    assert ff.sweep(*rows, class_axis=1, logits=False).roc_auc.tolist() == [1, 0]
    with refused(ValueError, "logits=True", "do not add"):
        sum(ff.sweep(*rows, class_axis=1, logits=each) for each in (True, False))
    with refused(ValueError, "for every class"):
        ff.sweep([0], [[-math.inf] * 2], class_axis=1, logits=True)


@pytest.mark.parametrize(("rows", "classes"), [(300, 3), (60, 70), (70_000, 2)])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_logits_rank_as_their_softmax(rows, classes, dtype, threads):
    rng = np.random.default_rng(rows)
    y, z = rng.integers(0, classes, rows), rng.normal(size=(rows, classes)).astype(dtype)
    for grid in None, 11:
        ours = ff.sweep(y, z, class_axis=1, logits=True, thresholds=grid)
        expected = ff.sweep(y, softmax(z.astype("f8")), class_axis=1, thresholds=grid)
        np.testing.assert_allclose(ours.roc_auc_bounds, expected.roc_auc_bounds, atol=1e-6)
        assert ours.at(0.3) == expected.at(0.3)
        assert ff.from_json(ours.to_json()) == ours


@pytest.mark.parametrize("scale", [50, 2000, 1e300])
def test_confident_logits_do_not_tie(scale):
    y, margins = [0, 0, 1, 1, 0, 1], scale * np.array([1, 2, 3, 4, -2, -1.0])
    table = ff.sweep(
        y, np.column_stack([0 * margins, margins, -np.inf + margins]), class_axis=1, logits=True
    )
    assert table.roc_auc[:2].tolist() == [ff.sweep(y, margins).roc_auc] * 2 == [7 / 9] * 2
    for curve in table[1], ff.sweep(y, margins, logits=True):
        with pytest.raises(ValueError, match="no probability tells"):
            curve.best("f1")
        assert (curve.thresholds[0], curve.tp[0], curve.roc_auc) == (1, 2, 7 / 9)


def test_an_even_grid_refuses_scores_outside_it():
    y, scores, tally = np.arange(100) > 70, np.arange(1, 101), ff.Tally.scores(101)
    for call in (
        lambda: ff.sweep(y, scores, thresholds=101),
        lambda: ff.sweep(y, -scores / 100, thresholds=101, by=y),
        lambda: ff.sweep([0], [[0.5, 3]], class_axis=1, logits=False, thresholds=101),
        lambda: tally.add(True, 7.0),
        lambda: pickle.loads(pickle.dumps(tally)).update(y, scores),
    ):
        with refused(ValueError, "thresholds=101", "from 0 to 1"):
            call()
    assert ff.sweep(y, scores, thresholds=scores).best("f1").counts.f1 == 1
    assert ff.sweep([1, 0], [1.0000001, 0], thresholds=3).at(1).tp == 1


def test_a_mask_is_not_taken_for_the_labels_0_and_1():
    table = ff.count([1] * 4, [1, 0, 0, 1], by=range(4))
    for mask in table.recall < 0.5, (table.recall < 0.5).tolist():
        with refused(TypeError, "mask"):
            table.select(mask)
    assert ff.count([1, 1], [1, 0], by=[True, False]).select([True]).recall == [1]
