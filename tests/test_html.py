"""The notebook view and print() hold the right numbers, keep labels as text, and stay small."""

from xml.etree import ElementTree

import fourfold as ff
import numpy as np
import pytest

MARKUP = ["<script>alert(1)</script>", "a & b", '"><img src=x>', "$1 to $2", "não"]


def view(result):
    """Parsed as XML, which fails on a tag left open or text left unescaped."""
    return ElementTree.fromstring(result._repr_html_())


def tables(result):
    return [
        [[cell.text for cell in row if cell.text] for row in table.iter("tr")]
        for table in view(result).iter("table")
    ]


def notes(result):
    return [note.text for note in view(result).iter("p")]


def test_counts():
    matrix, (names, values) = tables(ff.Counts(tp=20, fp=80, fn=60, tn=840))
    assert matrix == [
        ["truth \\ prediction", "negative", "positive"],
        ["negative", "840", "80"],
        ["positive", "60", "20"],
    ]
    assert names[:4] == ["precision", "recall", "F1", "specificity"]
    assert values[:4] == ["0.200", "0.250", "0.222", "0.913"]


def test_cells_are_exact_or_weighted():
    assert tables(ff.Counts(tp=2**62 + 1, fp=0, fn=0, tn=0))[0][2][2] == f"{2**62 + 1:,}"
    assert tables(ff.count([1, 1], [1, 0], sample_weight=[0.5, 2]))[0][2] == [
        "positive",
        "2",
        "0.5",
    ]


def test_confusion():
    matrix, report, overall = tables(ff.confusion(list("aaab"), list("aabb")))
    assert matrix[1:] == [["a", "2", "1"], ["b", "0", "1"]]
    assert report[1] == ["a", "2", "0", "1", "1", "1.000", "0.667", "0.800", "1.000"]
    assert report[3] == ["macro average", "0.750", "0.833", "0.733", "0.833"]
    assert (overall[0][0], overall[1][0]) == ("accuracy", "0.750")


def test_the_class_that_makes_an_average_nan_is_named():
    result = ff.confusion(["a", "<b>"], ["a", "a"], labels=["a", "<b>", "absent"])
    assert notes(result) == [
        "Macro precision is nan because precision is 0/0 for <b> (never predicted)."
    ]


def test_sweep():
    summary, steps = tables(ff.sweep([1, 0, 1, 0], [-1, -2, -np.inf, -np.inf]))
    assert summary[1] == ["2", "2", "0.625", "0.750"]
    assert [row[:5] for row in steps[1:]] == [
        ["-1", "1", "0", "1", "2"],
        ["-2", "1", "1", "1", "1"],
        ["-inf", "2", "2", "0", "0"],
    ]


def test_a_coarse_grid_shows_the_range_of_its_auc_and_does_not_warn():
    summary, _ = tables(ff.sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], thresholds=[0.5]))
    assert summary == [["positives", "negatives", "ROC AUC"], ["2", "2", "0.500 to 1.000"]]


@pytest.mark.parametrize("fillers", [0, 12, 30])
def test_labels_stay_text(fillers):
    labels = MARKUP + [f"z{number}" for number in range(fillers)]
    ones = [1] * len(labels)
    for result in ff.confusion(labels, labels[::-1]), ff.count(ones, ones, by=labels):
        page = view(result)
        assert set(MARKUP) - {"não"} <= {"".join(th.itertext()) for th in page.iter("th")}
        assert not {"script", "img"} & {element.tag for element in page.iter()}
        assert "mathjax_ignore" in page.get("class")


def test_the_size_is_bounded():
    many = np.arange(100_000)
    confusion = ff.confusion(many, many // 2)
    groups = ff.count(many % 2, many % 2, by=many)
    sweep = ff.sweep(many % 2, many / 10)
    long_labels = ff.confusion(["x" * 10**6, "y"], ["y", "y"])
    for result in confusion, groups, sweep, long_labels:
        assert len(result._repr_html_()) < 12_000
    assert notes(confusion)[0] == "100,000 classes, 100,000 rows."
    assert notes(confusion)[1].endswith("50009 and 49,990 more (never predicted).")
    assert ["and 99,970 more"] in tables(groups)[0]
    steps = tables(sweep)[1]
    assert (len(steps), steps[1][0], steps[-1][0]) == (12, "9999.9", "0")


@pytest.mark.parametrize(
    ("scores", "grid", "expected"),
    [
        (np.float32([0.7000001, 0.7, 0.1]), None, ["0.7000001", "0.7", "0.1"]),
        ([0.9, 0.123456789, 0.11111111], None, ["0.9", "0.123456789", "0.1111"]),
        ([1_700_000_002, 1_700_000_001, 5], None, ["1700000002", "1700000001", "5"]),
        ([0.9, 0.7, 0.1], [0.3, 0.7], ["0.7", "0.3"]),
        ([0.9, 0.7, 0.1], np.linspace(0, 1, 11)[[7]], ["0.7000000000000001"]),
    ],
)
def test_a_shown_threshold_gives_the_counts_beside_it(scores, grid, expected):
    sweep = ff.sweep([1, 0, 1], scores, thresholds=grid)
    printed = [line.split() for line in str(sweep).splitlines()[-len(expected) :]]
    assert [row[0] for row in printed] == [row[0] for row in tables(sweep)[1][1:]] == expected
    for threshold, *_, tp, fp, fn, tn in printed:
        assert sweep.at(float(threshold)) == ff.Counts(
            tp=int(tp), fp=int(fp), fn=int(fn), tn=int(tn)
        )


def test_both_views_say_that_the_thresholds_are_a_sample():
    sweep = ff.sweep(np.arange(2000) % 2, np.arange(2000))
    assert view(sweep).find(".//caption").text == "11 of 2,000 thresholds"
    assert "11 of 2,000 thresholds" in str(sweep)


def test_printed_columns_line_up_under_wide_and_combining_characters():
    labels = ["abcd", "猫猫", "cafe\u0301"]
    rows = str(ff.confusion(labels, labels)).splitlines()[1:4]
    assert len({row[row.index(" ") :] for row in rows}) == 1


def test_empty_results():
    assert tables(ff.count([], []))[1][1][0] == "nan"
    assert notes(ff.confusion([], [])) == notes(ff.count([], [], by=[])) == ["No rows."]
    assert tables(ff.confusion([], [], labels=["a"]))[0][1] == ["a", "0"]
    assert [table[1] for table in tables(ff.sweep([], []))] == [["0", "0", "nan", "nan"]]
