"""Inputs that the targets in fuzz/ found."""

import json

import fourfold as ff
import pytest


def groups(labels):
    cells = {cell: [1] * len(labels) for cell in ("tp", "fp", "fn", "tn")}
    head = {"format": 1, "type": "CountsTable", "weighted": False, "rows": "groups"}
    return json.dumps(head | {"labels": labels} | cells)


def test_a_stored_tuple_holds_no_nan():
    with pytest.raises(ValueError, match='"labels" cannot be'):
        ff.from_json(groups([{"tuple": [1, {"float": "nan"}]}]))
