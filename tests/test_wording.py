"""What results say of themselves, and the recipes that the docs give."""

import math
import pickle
import re
from pathlib import Path

import fourfold as ff
import numpy as np
import pytest
from fourfold._display.words import rate_text

RARE = ff.Counts(tp=2, fn=1, fp=5, tn=999_992)


def test_a_rate_prints_as_zero_or_one_only_if_it_is():
    texts = [rate_text(value, 3) for value in (0, 1, -1, 0.25, math.nan, 4e-4, 1e-300)]
    assert texts == ["0.000", "1.000", "-1.000", "0.250", "nan", "0.0004", "1e-300"]
    for power in range(1, 17):
        for value in (10.0**-power, -(10.0**-power), 1 - 10.0**-power, 10.0**-power - 1):
            assert all(float(rate_text(value, 3, style)) not in (0, 1, -1) for style in "fg")


def test_no_view_rounds_a_rate_to_one():
    rows = {"y_true": [1, 1, 0, 0], "sample_weight": [10**6, 2, 3, 10**6]}
    m = ff.confusion(y_pred=[1, 0, 1, 0], **rows)
    s = ff.sweep(y_score=[0.9, 0.1, 0.9, 0.1], **rows)
    views = [repr(m.macro), str(s).split("thresholds")[0]]
    for result in (RARE, m, m.per_class):
        views += [str(result), result._repr_html_()]
    for view in views:
        assert "0.9999" in view
        assert not re.search(r"\b[01]\.0+\b(?!\))", view)


def test_explain_scales_its_sentences():
    assert "Of every 1,000,000 rows, 3 are positive." in RARE.explain()
    assert "Of every 1,000,000 negatives, 999,995 are cleared." in RARE.explain()
    assert "10^300 in all, 1 is positive" in ff.Counts(tp=1e-300, fp=0, fn=0, tn=1).explain()


def test_weights_are_not_called_rows():
    m = ff.confusion(range(30), [*range(1, 30), 0], sample_weight=[0.5] * 30)
    for text in (str(m), m._repr_html_(), repr(m), m[0].explain()):
        assert not re.search(r"\brows?\b", text)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize(
    "keys",
    [
        [("a", 1), ("b", 2)],
        [(1, 2), (1, 2.5)],
        [("a", 1), ("b", 2, 3)],
        [("a", 1), (1, "a")],
        [(("a", 1), 2), (("b", 1), 2)],
        [(1, 2), "a"],
        [1, "1"],
        [1, 2.5],
        [-1, 2**70],
    ],
    ids=str,
)
def test_mixed_labels_make_a_data_frame(library, keys):
    module = pytest.importorskip(library)
    table = ff.count([1, 0], [1, 0], by=np.fromiter(keys, object))
    columns = pickle.loads(pickle.dumps(table.to_dict()))
    assert list(columns["label"]) == list(table.labels)
    if library == "pyarrow":
        first, second = module.table(table.to_dict())["label"].to_pylist()
        assert first != second
    else:
        held = module.DataFrame(table.to_dict())["label"].to_list()
        held = [tuple(each.values()) if isinstance(each, dict) else each for each in held]
        assert held == list(table.labels)


def test_tuple_labels_stay_a_list_of_tuples():
    keys = [("a", 1), ("b", 2)]
    column = ff.count([1, 0], [1, 0], by=np.fromiter(keys, object)).to_dict()["label"]
    assert column == keys
    assert repr(column) == repr(keys)


def test_the_sql_recipe_is_exact_at_each_of_its_thresholds():
    page = (Path(__file__).parent.parent / "docs" / "scaling.md").read_text(encoding="utf-8")
    query = re.search(r'query = """(.*?)"""', page, re.DOTALL)[1].replace("...", "")
    points = np.arange(1, 1000) / 1000
    scores = np.concatenate([[0, 1], points, np.nextafter(points, -1), points + 0.0001])
    truth = np.arange(len(scores)) % 2
    rows = ", ".join(f"({y}, {score:.17e})" for y, score in zip(truth, scores, strict=True))
    with pytest.importorskip("duckdb").connect() as database:
        database.execute("CREATE TABLE predictions (truth INTEGER, score DOUBLE)")
        database.execute(f"INSERT INTO predictions VALUES {rows}")
        label, score, size = zip(*database.execute(query).fetchall(), strict=True)
    s = ff.sweep(label, score, frequency=size)
    assert len(points) < len(s.thresholds) < len(scores)
    assert all(s.at(t) == ff.count(truth, scores, threshold=t) for t in s.thresholds)
