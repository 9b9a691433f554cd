"""Whatever a released version stored, every later one opens. Files in stored/ never change."""

import datetime as dt
import enum
import gzip
import io
import json
import pickle
from pathlib import Path

import fourfold as ff
import numpy as np
import pytest
from checks import refused
from fourfold._results.result import counted_of
from test_results import assert_same

STORED = Path(__file__).parent / "stored" / "format-1"
TRUTH, PREDICTED = [1, 1, 1, 0, 0, 0, 0], [1, 0, 0, 1, 1, 1, 0]
ANIMALS = (
    ["猫", "猫", "dog", "dog", "owl", "owl", "owl"],
    ["猫", "dog", "dog", "dog", "猫", "owl", "owl"],
)
SCORES = np.array([0.9, 0.7, 0.1, 0.7, 0.3, -0.2, -np.inf])
WEIGHTS = [0.5, 1, 2, 0.25, 0, 3, 1.5]
ZONE = dt.timezone(dt.timedelta(hours=-3))
LABELS = {
    "booleans": [False, True],
    "integers": [-(2**63), 2**64 - 1],
    "floats": [0.1, 2.0, np.inf],
    "bytes": [b"a", b"\xff"],
    "dates": [dt.date(2024, 2, 29)],
    "datetimes": [dt.datetime(2024, 2, 29, 23, 59, 1, 5, ZONE)],
    "times": [dt.time(6, 30)],
    "timedeltas": [dt.timedelta(-1, 2, 3)],
    "tuples": [("north", 1, None, (2.5,))],
}


def by(labels):
    keys = np.fromiter(labels, object)
    return ff.count([1] * len(keys), [1] * len(keys), by=keys)


def labelled(labels):
    """The format keeps labels that rows never give: any offset from UTC, and None in a tuple."""
    table = by(range(len(labels)))
    counted_of(table).groups.labels = tuple(labels)
    return table


def kinds(**weights):
    matrix = ff.confusion(*ANIMALS, labels=["猫", "unseen", "owl", "dog"], **weights)
    tags = (np.transpose(sides) for sides in ([TRUTH, PREDICTED], [PREDICTED, PREDICTED]))
    return {
        "counts": ff.count(TRUTH, PREDICTED, **weights),
        "groups": ff.count(TRUTH, PREDICTED, by=ANIMALS[0], **weights),
        "columns": ff.count(*tags, axis=0, **weights),
        "classes": matrix.per_class,
        "confusion": matrix,
        "exact-sweep": ff.sweep(TRUTH, SCORES, **weights),
        "grid-sweep": ff.sweep(TRUTH, SCORES, thresholds=[np.inf, 0.5, 0], **weights),
    }


RESULTS = {
    **kinds(),
    **{f"weighted-{name}": each for name, each in kinds(sample_weight=WEIGHTS).items()},
    **{f"labels-{name}": labelled(labels) for name, labels in LABELS.items()},
    **{
        f"exact-sweep-{dtype}": ff.sweep(TRUTH, (np.arange(7) * 0.7).astype(dtype))
        for dtype in ("bool", "uint8", "int64", "float16", "float32")
    },
    "counts-past-64-bits": ff.Counts(tp=2**70 + 1, fp=0, fn=1, tn=2),
    "empty-confusion": ff.confusion([], []),
    "empty-sweep": ff.sweep([], []),
}
POINT, AVERAGE = RESULTS["exact-sweep"].best("f1"), RESULTS["confusion"].weighted
COMPARISONS = [
    ff.compare_accuracy(TRUTH, TRUTH, PREDICTED),
    ff.compare_auc(TRUTH, SCORES, WEIGHTS),
    ff.compare_accuracy([], [], []),
]


def without_options(result):
    """What a version that knows no options reads."""
    return {key: each for key, each in json.loads(result.to_json()).items() if key != "options"}


class PublicNamesOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert module in ("builtins", "datetime") or (module == "fourfold" and name in ff.__all__)
        return super().find_class(module, name)


def unpickled(stored):
    return PublicNamesOnly(io.BytesIO(stored)).load()


@pytest.mark.parametrize("name", RESULTS)
def test_stored_results_open(name):
    assert_same(ff.from_json((STORED / f"{name}.json").read_bytes()), RESULTS[name])
    assert_same(unpickled((STORED / f"{name}.pickle").read_bytes()), RESULTS[name])


@pytest.mark.parametrize("name", RESULTS)
def test_format_1_is_still_what_is_written(name):
    stored = json.loads((STORED / f"{name}.json").read_bytes())
    assert without_options(RESULTS[name]) == stored
    assert_same(unpickled(pickle.dumps(RESULTS[name])), RESULTS[name])


def test_stored_points_and_averages_open():
    stored = (STORED / "point-and-average.pickle").read_bytes()
    for point, average in unpickled(stored), unpickled(pickle.dumps((POINT, AVERAGE))):
        assert (type(point), point) == (ff.OperatingPoint, POINT)
        assert (type(average), repr(average)) == (ff.Average, repr(AVERAGE))


def test_stored_comparisons_open():
    def figures(comparisons):
        return [(each.difference, each.p_value, *each.interval()) for each in comparisons]

    for stored in (STORED / "comparisons.pickle").read_bytes(), pickle.dumps(COMPARISONS):
        np.testing.assert_allclose(figures(unpickled(stored)), figures(COMPARISONS), rtol=1e-12)


def test_no_stored_file_goes_unopened():
    assert {path.stem for path in STORED.glob("*.*")} == {
        *RESULTS,
        "point-and-average",
        "comparisons",
    }


def test_keys_that_a_later_version_adds_are_ignored():
    for result in RESULTS.values():
        assert ff.from_json(json.dumps(json.loads(result.to_json()) | {"note": [1]})) == result


def format_2():
    keys = {"by": {"animal": ANIMALS[0], "truth": [None, *TRUTH[1:]]}, "missing_key": "keep"}
    shares, matrix = np.arange(7) / 8, np.eye(7, 3) * [1, 2, 3]
    return {
        "named-groups": ff.count(TRUTH, PREDICTED, **keys),
        "selected-classes": RESULTS["classes"].select(["owl", "dog"]),
        "confusion-table": ff.confusion(*ANIMALS, **keys),
        "exact-sweep-table": ff.sweep(TRUTH, SCORES, sample_weight=WEIGHTS, **keys),
        "grid-sweep-table": ff.sweep(
            TRUTH, matrix, class_axis=1, thresholds=[0, 0.5, 1], logits=False
        ),
        "calibration": ff.calibration(TRUTH, shares, bins=4),
        "calibration-table": ff.calibration(
            TRUTH, matrix, class_axis=1, logits=True, sample_weight=WEIGHTS, **keys
        ),
    }


def tallies():
    made = [
        ff.Tally.binary(threshold=0.5, by=("animal", "kind"), weighted=True, max_groups=5),
        ff.Tally.multiclass(["猫", "owl", "dog"], window=dt.timedelta(days=365_000)),
        ff.Tally.calibration(bins=4),
    ]
    feed(made)
    return made


def feed(tallies):
    tallies[0].update(TRUTH, SCORES, by=(ANIMALS[0], 1), sample_weight=WEIGHTS)
    tallies[1].update(*ANIMALS)
    tallies[2].update(TRUTH, np.arange(7) / 8)


def newer_comparisons():
    rows = TRUTH, np.arange(1, 8) / 9, np.arange(2, 9) / 9
    return [ff.compare(*rows, "brier"), ff.compare(TRUTH, TRUTH, PREDICTED, "f1", draws=100)]


@pytest.mark.parametrize("name", format_2())
def test_format_2_opens_and_is_still_what_is_written(name):
    stored, result = STORED.with_name("format-2") / name, format_2()[name]
    text = stored.with_suffix(".json").read_bytes()
    assert ff.from_json(text) == unpickled(stored.with_suffix(".pickle").read_bytes()) == result
    assert without_options(result) == json.loads(text)


def test_stored_tallies_open_and_count_on():
    stored = unpickled((STORED.with_name("format-2") / "tallies.pickle").read_bytes())
    feed(stored)
    for tally, once in zip(stored, tallies(), strict=True):
        once.merge(once.snapshot())
        assert tally.snapshot() == once.snapshot()
    with refused(ValueError, "max_groups=5"):
        stored[0].update([1] * 3, [1] * 3, by=(["a", "b", "c"], 1))


def tallies_of_grids():
    """Each has taken its rows twice, and was reset in between."""
    matrix, keys = np.eye(7, 3) * 0.7 + 0.1, {"by": ANIMALS[0]}
    made = [
        (ff.Tally.scores(5, by="animal"), TRUTH, np.arange(7) / 8, keys),
        (ff.Tally.scores([0.1, 0.5], axis=0), matrix > 0.5, matrix[::-1], {}),
        (ff.Tally.scores([0.2], class_axis=1), TRUTH, matrix / matrix.sum(1, keepdims=True), {}),
    ]
    for tally, truth, scores, options in made:
        tally.update(truth, scores, **options)
        tally.reset()
        tally.update(truth, scores, **options)
    return [each[0] for each in made]


def test_stored_tallies_of_grids_open():
    stored = unpickled((STORED.with_name("format-2") / "grid-tallies.pickle").read_bytes())
    for old, new in zip(stored, tallies_of_grids(), strict=True):
        assert (old.snapshot(), old._lifetime()) == (new.snapshot(), new._lifetime())
        assert old._lifetime() == old.snapshot() + old.snapshot()


def test_newer_comparisons_open():
    stored = unpickled((STORED.with_name("format-2") / "comparisons.pickle").read_bytes())
    for old, new in zip(stored, newer_comparisons(), strict=True):
        assert (old.a, old.b, old.method) == (
            pytest.approx(new.a),
            pytest.approx(new.b),
            new.method,
        )
        assert old.interval() == pytest.approx(new.interval(), abs=0.2)


HOUR = dt.timedelta(hours=1)
NOON = dt.datetime(2024, 2, 29, 12, tzinfo=dt.UTC)
# More distinct scores than an "auto" curve has bins, so that some bins hold several.
MANY = np.arange(17_000) % 3 == 0, np.arange(17_000, dtype=np.int32)


def format_3():
    keys, matrix = {"by": {"animal": ANIMALS[0]}}, np.eye(7, 3) * [1, 2, 3]
    return {
        "other": ff.confusion(*ANIMALS, labels=["猫", "owl"], other="?", ignore_label="dog"),
        "ignored-table": ff.confusion(*ANIMALS, labels=ANIMALS[1][::3], ignore_label="dog", **keys),
        "auto-sweep": ff.sweep(TRUTH, SCORES.astype(np.float32), thresholds="auto"),
        "auto-sweep-table": ff.sweep(
            TRUTH, SCORES, thresholds="auto", sample_weight=WEIGHTS, **keys
        ),
        "logits-sweep": ff.sweep(TRUTH, SCORES, logits=True),
        "classes-in-groups": ff.sweep(TRUTH, matrix, class_axis=1, logits=False, **keys),
        "sparse-grid-table": ff.sweep(TRUTH, np.arange(7) / 8, thresholds=201, by=range(7))
        + ff.sweep([0] * 500, [0.5] * 500, thresholds=201, by=range(500)),
    }


def timed_tallies():
    time = {"window": 3 * HOUR, "step": HOUR, "by": "animal"}
    made = [ff.Tally.scores(**time), ff.Tally.binary(threshold=0.5, weighted=True, **time)]
    for tally in made:
        tally.update(TRUTH, SCORES, by=ANIMALS[0], at=[NOON + at * HOUR for at in range(7)])
        tally.relabel(0, 1, 0.3, by="owl", at=NOON + 4 * HOUR)
    return made


def monitor():
    watch = ff.Monitor("recall", at_least=0.9)
    watch.update(ff.Counts(tp=158, fn=42, fp=0, tn=0))
    return watch


@pytest.mark.parametrize("name", format_3())
def test_format_3_opens_and_is_still_what_is_written(name):
    stored, result = STORED.with_name("format-3") / name, format_3()[name]
    text = stored.with_suffix(".json").read_bytes()
    assert ff.from_json(text) == unpickled(stored.with_suffix(".pickle").read_bytes()) == result
    assert json.loads(result.to_json()) == json.loads(text)


def test_a_stored_auto_curve_adds_to_new_rows():
    text = gzip.decompress((STORED.with_name("format-3") / "full-auto-sweep.json.gz").read_bytes())
    truth, scores = MANY
    whole = ff.sweep(np.tile(truth, 2), np.append(scores, scores * 3), thresholds="auto")
    assert ff.from_json(text) + ff.sweep(truth, scores * 3, thresholds="auto") == whole


def test_stored_tallies_keep_their_time():
    stored = unpickled((STORED.with_name("format-3") / "tallies.pickle").read_bytes())
    for old, new in zip(stored, timed_tallies(), strict=True):
        for tally in old, new:
            tally.relabel(0, 1, -0.2, by="owl", at=NOON + 5 * HOUR)
            tally.add(1, 0.9, by="dog", at=NOON + 7 * HOUR)
            tally.add(1, 0.9, by="dog", at=NOON)
        assert (old.history(), old.too_late) == (new.history(), 5)
        assert old.history().labels[0] == (NOON + 5 * HOUR, "owl")


def test_a_stored_monitor_and_a_comparison_of_two_results_open():
    stored = (STORED.with_name("format-3") / "monitor-and-versus.pickle").read_bytes()
    watch, comparison = unpickled(stored)
    more = ff.Counts(tp=158, fn=42, fp=0, tn=0)
    fresh = ff.Monitor("recall", at_least=0.9)
    assert [watch.alarm, watch.update(more), fresh.update(more)] == [False, True, False]
    new = more.versus(RESULTS["counts"], "recall")
    assert comparison.to_dict() == pytest.approx(new.to_dict())


class Plain(enum.Enum):
    WARM, COLD = 1, 2


@pytest.mark.parametrize(
    ("base", "values"), [(int, [2, 1]), (str, ["b", "a"]), (float, [2.0, 1.0]), (bytes, [b"b"])]
)
def test_enums_that_equal_their_values_come_back_as_those(base, values):
    members = list(enum.Enum("Mixed", dict(zip("AB", values, strict=False)), type=base))
    table = by(members)
    back = ff.from_json(table.to_json())
    assert back == table
    assert repr(sorted(back.labels)) == repr(sorted(values))


def test_labels_that_json_would_change_are_refused_and_pickle_keeps_them():
    pandas = pytest.importorskip("pandas")
    tick = pandas.Timedelta(1, "ns")
    moment = pandas.Timestamp("2024-02-29")
    for label in Plain.COLD, tick, moment + tick, np.datetime64(1, "ns"), ("a", Plain.WARM):
        table = by([label])
        with refused(TypeError, "pickle"):
            table.to_json()
        assert pickle.loads(pickle.dumps(table)) == table
    with refused(TypeError, "nan", "tuple"):
        labelled([("a", np.nan)]).to_json()
    for label in moment, moment.tz_localize(ZONE), (np.int8(1), np.str_("a")):
        assert ff.from_json(by([label]).to_json()) == by([label])
