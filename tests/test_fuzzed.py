"""Inputs that the targets in fuzz/ found."""

import json

import fourfold as ff
import numpy as np
import pytest


def groups(labels):
    cells = {cell: [1] * len(labels) for cell in ("tp", "fp", "fn", "tn")}
    head = {"format": 1, "type": "CountsTable", "weighted": False, "rows": "groups"}
    return json.dumps(head | {"labels": labels} | cells)


def test_a_stored_tuple_holds_no_nan():
    with pytest.raises(ValueError, match='"labels" cannot be'):
        ff.from_json(groups([{"tuple": [1, {"float": "nan"}]}]))


@pytest.mark.parametrize("moment", ["0001-01-01T00:00+23:59", "9999-12-31T23:59-01:00"])
def test_a_stored_timestamp_exists_in_utc(moment):
    with pytest.raises(ValueError, match='"labels" cannot be'):
        ff.from_json(groups([{"datetime": moment}]))


def test_stored_weights_that_overflow_are_refused_with_no_warning():
    document = json.loads(groups(["a"])) | {"weighted": True, "fp": [1e308], "tn": [1e308]}
    with pytest.raises(ValueError, match="add up to more than"):
        ff.from_json(json.dumps(document))


@pytest.mark.parametrize(("kind", "width"), [("string", "i4"), ("large_binary", "i8")])
def test_a_negative_last_offset_is_no_length(kind, width):
    pa = pytest.importorskip("pyarrow")
    offsets = np.array([0, 1, 2], width)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"ab")]
    text = pa.Array.from_buffers(getattr(pa, kind)(), 2, buffers)
    for damage in ([-1, -1, -1], [0, 1, -1], [0, 2**30, -1]):
        offsets[:] = damage
        with pytest.raises(ValueError, match="damaged"):
            ff.confusion(text, text)


def test_a_key_has_a_name_that_equals_itself():
    document = json.loads(groups(["a"])) | {"format": 2, "names": [{"float": "nan"}]}
    with pytest.raises(ValueError, match='"names" cannot be'):
        ff.from_json(json.dumps(document))


@pytest.mark.parametrize("damage", [{"orders": [0.5, None]}, {"labels": (("a", "b", "c"),)}])
def test_a_damaged_tally_is_refused_when_it_is_opened(damage):
    tally = ff.Tally.binary(by=("model", "shop"))
    tally.add(1, 1, by=("a", "b"))
    with pytest.raises(ValueError, match="not a whole fourfold result"):
        ff.Tally(tally.__reduce__()[1][0] | damage)


def test_a_stored_tally_has_no_option_of_another_kind():
    state = ff.Tally.scores(5).__reduce__()[1][0]
    state["options"]["threshold"] = 0.5
    with pytest.raises(ValueError, match="another kind of tally"):
        ff.Tally(state)
