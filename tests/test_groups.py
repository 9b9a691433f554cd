"""`by=` on every verb: each group's result is the verb's result on that group's rows."""

import copy
import math
import pickle
from operator import attrgetter

import fourfold as ff
import numpy as np
import pytest
import reference
import samples
from checks import assert_confusion, assert_curve, assert_table, cell_rows, close, refused
from child import linux_only, run_child
from verbs import CONTAINERS, FRAMES, VERBS, every_container, every_verb, keys, take

ROWS = 600
KEYS = keys(ROWS)
TWO_KEYS = {name: KEYS[name] for name in ("region", "device")}
WAYS = {"unnamed": KEYS["region"], "one": {"device": KEYS["device"]}, "two": TWO_KEYS, "all": KEYS}
every_way = pytest.mark.parametrize("by", WAYS.values(), ids=WAYS)


def converted(by, make):
    return {name: make(key) for name, key in by.items()} if isinstance(by, dict) else make(by)


def assert_groups(table, verb, truth, other, groups, sample_weight=None, **options):
    assert type(table) is getattr(ff, verb.table)
    assert (table.labels, len(table)) == (tuple(groups), len(groups))
    for label, rows in groups.items():
        weights = sample_weight and take(sample_weight, rows)
        alone = verb.call(take(truth, rows), take(other, rows), sample_weight=weights, **options)
        assert table[label] == alone, label


@every_verb
@every_way
@every_container
def test_a_group_is_the_verb_on_its_rows(verb, by, make):
    truth, other = verb.sample(ROWS)
    table = verb.call(make(truth), make(other), by=converted(by, make))
    assert_groups(table, verb, truth, other, reference.groups(by))
    assert table.names == (tuple(by) if isinstance(by, dict) else ())
    assert table.overall == verb.call(truth, other)


@every_verb
@pytest.mark.parametrize("rows", [0, 1, 2, 9, 65, 5000])
def test_any_number_of_rows_and_threads(verb, rows, threads):
    for seed in range(3):
        (truth, other), by = verb.sample(rows, seed), keys(rows, seed)
        table = verb.call(np.array(truth), np.array(other), by=converted(by, np.array))
        assert_groups(table, verb, truth, other, reference.groups(by))


@every_verb
def test_many_small_groups(verb, threads):
    truth, other = verb.sample(3000)
    user, day = np.random.default_rng(0).integers(0, 40, (2, 3000)).tolist()
    by = {"user": user, "day": day}
    assert_groups(verb.call(truth, other, by=by), verb, truth, other, reference.groups(by))


def test_groups_agree_with_the_reference():
    truth, scores = VERBS["exact"].sample(ROWS)
    classes = VERBS["confusion"].sample(ROWS)
    expected = reference.count_by(truth, scores, KEYS, threshold=0.5)
    assert_table(ff.count(truth, scores, threshold=0.5, by=KEYS), expected)
    exact = ff.sweep(truth, scores, by=KEYS)
    grid = ff.sweep(truth, scores, thresholds=[0, 0.5], by=KEYS)
    assert_table(exact.at(0.5), expected)
    assert_table(grid.at(0.5), expected)
    matrices = ff.confusion(*classes, by=KEYS)
    for label, rows in reference.groups(KEYS).items():
        found = reference.pairs(take(truth, rows), take(scores, rows))
        assert_curve(exact[label], reference.exact_curve(found))
        assert_curve(grid[label], reference.grid_curve(found, [0, 0.5]))
        assert_confusion(matrices[label], reference.pairs(*(take(side, rows) for side in classes)))


@every_verb
@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_is_a_mapping_of_its_columns(verb, frame):
    truth, other = verb.sample(ROWS)
    table = verb.call(truth, other, by=frame(KEYS))
    assert (table, table.names) == (verb.call(truth, other, by=KEYS), tuple(KEYS))
    assert verb.call(truth, other, by=frame(WAYS["one"])) == verb.call(truth, other, by=WAYS["one"])


@every_verb
def test_each_key_has_a_container_of_its_own(verb):
    truth, other = verb.sample(ROWS)
    kinds = zip(KEYS, ("Polars", "NumPy", "pandas"), strict=True)
    by = {name: CONTAINERS[kind](KEYS[name]) for name, kind in kinds}
    assert verb.call(truth, other, by=by) == verb.call(truth, other, by=KEYS)


@every_verb
def test_the_row_options_hold_in_each_group(verb):
    truth, other = verb.sample(ROWS)
    truth = [-100 if row % 11 == 0 else int(label) for row, label in enumerate(truth)]
    other = [None if row % 13 == 0 else value for row, value in enumerate(other)]
    weights = samples.eighths(ROWS).tolist()
    options = {"ignore_label": -100, "missing": "drop", "sample_weight": weights}
    table = verb.call(truth, other, by=TWO_KEYS, **options)
    assert_groups(table, verb, truth, other, reference.groups(TWO_KEYS), **options)
    assert table.overall == verb.call(truth, other, **options)


def test_keys_that_collide_when_joined():
    table = ff.count([1, 0], [1, 1], by={"a": ["a", "ab"], "b": ["bc", "c"]})
    assert_table(table, {("a", "bc"): (1, 0, 0, 0), ("ab", "c"): (0, 1, 0, 0)})


def test_an_array_of_tuples_is_still_one_key():
    table = ff.count([1, 0], [1, 1], by=np.fromiter([("b", 1), ("a", 2)], object))
    assert (table.names, table.labels) == ((), (("a", 2), ("b", 1)))


@linux_only
@pytest.mark.parametrize("call", ["ff.count", "ff.confusion", "ff.sweep"])
def test_memory_follows_the_groups_that_occur(call):
    groups = run_child(f"""
        ids = np.arange(10_000)
        ff.set_threads(1)
        with room_for(100):
            table = {call}(ids % 2, ids % 2, by={{"a": ids, "b": ids[::-1], "c": ids * 7 % 10_000}})
            print(len(table), table.labels[1])
    """)
    assert groups == "10000 (1, 9998, 7)"


# Missing keys

HOLED = {
    name: [None if row % step == step - 1 else value for row, value in enumerate(key)]
    for (name, key), step in zip(TWO_KEYS.items(), (10, 15), strict=True)
}


@every_verb
@every_container
@pytest.mark.parametrize("by", [HOLED["region"], HOLED], ids=["one", "two"])
def test_a_missing_key_is_refused_dropped_or_kept(verb, make, by):
    truth, other = verb.sample(ROWS)
    given = converted(by, make)
    with refused(ValueError, "by", row=9):
        verb.call(truth, other, by=given)
    dropped = verb.call(truth, other, by=given, missing="drop")
    assert_groups(dropped, verb, truth, other, reference.groups(by))
    for missing in ("raise", "drop"):
        kept = verb.call(truth, other, by=given, missing=missing, missing_key="keep")
        assert_groups(kept, verb, truth, other, reference.groups(by, "keep"))
        assert kept.overall == verb.call(truth, other)


def test_every_kind_of_missing_key_is_one_group_that_sorts_last():
    table = ff.count([1] * 4, [1] * 4, by=[None, 3, math.nan, -1], missing_key="keep")
    assert (table.labels, table.tp.tolist()) == ((-1, 3, None), [1, 1, 2])


def test_keeping_missing_keys_excuses_no_missing_label():
    with refused(ValueError, "y_true", row=1):
        ff.count([1, None], [1, 1], by=[None, None], missing_key="keep")


# What a table gives


@pytest.mark.parametrize("name", [name for name in VERBS if VERBS[name].numbers])
def test_numbers_intervals_and_gaps_are_those_of_the_groups(name):
    verb = VERBS[name]
    table = verb.call(*verb.sample(ROWS), by=TWO_KEYS)
    for number in verb.numbers:
        array = attrgetter(number)(table)
        assert isinstance(array, np.ndarray), number
        expected = [attrgetter(number)(table[label]) for label in table.labels]
        np.testing.assert_allclose(array, expected, rtol=1e-12, err_msg=number)
    for metric in verb.numbers[:-1]:
        values = dict(zip(table.labels, attrgetter(metric)(table).tolist(), strict=True))
        gap, (difference, ratio, undefined) = table.gap(metric), reference.gap(values)
        assert close(gap.difference, difference)
        assert close(gap.ratio, ratio)
        assert tuple(gap.undefined) == undefined
        assert close(values[gap.highest] - values[gap.lowest], difference)
    metric = verb.numbers[0]
    low, high = table.interval(metric, level=0.9)
    expected = [table[label].interval(metric, level=0.9) for label in table.labels]
    np.testing.assert_allclose(np.column_stack([low, high]), expected, rtol=1e-9)


def test_a_gap_leaves_out_undefined_groups():
    gap = ff.count([1, 1, 0, 1, 1, 1, 1], [1, 0, 0, 1, 1, 1, 0], by=list("AABCCCC")).gap("recall")
    assert (gap.lowest, gap.highest, tuple(gap.undefined)) == ("A", "C", ("B",))
    assert (gap.difference, gap.ratio) == pytest.approx((1 / 4, 2 / 3))


def test_a_group_with_no_positives_does_not_look_fair():
    gap = ff.count([1, 1, 0], [1, 0, 0], by=["A", "A", "B"]).gap("recall")
    assert np.isnan([gap.difference, gap.ratio]).all()
    assert tuple(gap.undefined) == ("B",)


def test_averages_of_curves_leave_out_a_group_of_one_class():
    truth, scores = [1, 0, 1, 1, 1, 0, 0, 0], [0.9, 0.1, 0.9, 0.2, 0.1, 0.5, 0.3, 0.4]
    table = ff.sweep(truth, scores, by=list("aabbbbcc"))
    np.testing.assert_allclose(table.roc_auc, [1, 1 / 3, math.nan])
    assert table.macro.roc_auc == pytest.approx(2 / 3)
    assert table.weighted.roc_auc == pytest.approx(1 / 2)


def test_classes_and_columns_have_no_overall():
    for table in (ff.confusion([0, 1], [0, 1]).per_class, ff.count([[0, 1]], [[0, 1]], axis=0)):
        with pytest.raises((ValueError, AttributeError), match="micro"):
            _ = table.overall


@every_verb
@every_way
@pytest.mark.parametrize("library", ["pandas", "Polars"])
@pytest.mark.filterwarnings("ignore:.*rough estimate")
def test_to_dict_makes_a_frame_with_a_column_for_each_key(verb, by, library):
    table = verb.call(*verb.sample(ROWS), by=by)
    frame, names = FRAMES[library](table.to_dict()), list(table.names or ["label"])
    assert list(frame.columns)[: len(names)] == names
    assert len(frame.columns) > len(names)
    found = dict.fromkeys(zip(*(frame[name].to_list() for name in names), strict=True))
    assert tuple(row if len(names) > 1 else row[0] for row in found) == table.labels


def test_to_dict_holds_the_cells_and_the_metrics():
    table = ff.count(*VERBS["count"].sample(ROWS), by=TWO_KEYS)
    columns = table.to_dict()
    cells = zip(*(columns[name] for name in reference.Cells._fields), strict=True)
    assert list(cells) == cell_rows(table)
    assert list(columns["f1"]) == table.f1.tolist()


@every_verb
def test_a_key_stays_text_when_shown(verb):
    table = verb.call(*verb.sample(2), by={"<i>": ["<b>x", "y"], "device": [1, 2]})
    assert all(text in str(table) for text in ("<i>", "<b>x", "device"))
    page = table._repr_html_()
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page
    assert "<i>" not in page


# Adding and storing


@every_verb
@every_way
def test_tables_of_batches_add_up_to_the_table_of_all_rows(verb, by):
    truth, other = verb.sample(ROWS)
    parts = [
        verb.call(truth[rows], other[rows], by=converted(by, lambda key, rows=rows: key[rows]))
        for rows in (slice(3), slice(3, 3), slice(3, 40), slice(40, None))
    ]
    whole = verb.call(truth, other, by=by)
    for total in (sum(parts), sum(reversed(parts))):
        assert (total, total.names, total.labels) == (whole, whole.names, whole.labels)
    assert parts[-1] != whole


@every_verb
def test_tables_add_only_where_their_names_agree(verb):
    rows, key = verb.sample(2), [0, 1]
    for first, second in [
        ({"region": key}, {"device": key}),
        ({"region": key}, key),
        ({"region": key, "device": key}, {"device": key, "region": key}),
    ]:
        left, right = verb.call(*rows, by=first), verb.call(*rows, by=second)
        assert left != right
        with refused(ValueError, "region"):
            left + right


@every_verb
@pytest.mark.parametrize("by", [*WAYS.values(), HOLED], ids=[*WAYS, "missing"])
@pytest.mark.parametrize("weights", [None, samples.eighths(ROWS)], ids=["counted", "weighted"])
def test_tables_are_stored_whole(verb, by, weights):
    table = verb.call(*verb.sample(ROWS), by=by, sample_weight=weights, missing_key="keep")
    for opened in (
        ff.from_json(table.to_json()),
        ff.from_json(table.to_json(), kind=type(table)),
        pickle.loads(pickle.dumps(table)),
        copy.deepcopy(table),
    ):
        assert (opened, opened.names, opened.labels) == (table, table.names, table.labels)
        assert opened.overall == table.overall
        assert opened + table == table + table


# Bad input


@every_verb
def test_bad_keys_are_refused(verb):
    rows = verb.sample(3)
    with refused(ValueError, "device", 2, 3):
        verb.call(*rows, by={"region": [1, 2, 3], "device": [1, 2]})
    with refused(ValueError, "device", row=1):
        verb.call(*rows, by={"region": [1, 2, 3], "device": [1, None, 3]})
    with refused(ValueError, "by"):
        verb.call(*rows, by={})
    with refused(ValueError, "missing_key", "keep"):
        verb.call(*rows, by=[1, 2, 3], missing_key="hold")


@every_verb
def test_an_unknown_group_or_metric_is_refused(verb):
    table = verb.call(*verb.sample(2), by={"a": ["x", "y"], "b": [1, 2]})
    for label in (("x", 2), "x", ("x", 1, 1)):
        with pytest.raises(KeyError):
            table[label]
    for method in (table.gap, table.interval):
        with refused(ValueError, "recal"):
            method("recal")


def test_the_classes_of_groups_that_are_left_out_go_with_them():
    table = ff.confusion([0, 1, 2, 2], [0, 0, 2, 0], by=[1, 1, 2, 2])
    assert table.select([1]).overall == table[1]
    assert table.select([1]).overall.macro.specificity == 0.5
