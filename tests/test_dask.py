"""fourfold.dask gives what the call in memory gives, however the rows are cut."""

from functools import partial
from itertools import pairwise

import fourfold as ff
import numpy as np
import pytest

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
pd = pytest.importorskip("pandas")
dd = pytest.importorskip("dask.dataframe")

import fourfold.dask  # noqa: E402

ROWS = 60
ARRAYS = ("y_true", "y_pred", "y_score", "sample_weight", "frequency", "by")


@pytest.fixture(autouse=True)
def on_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def never_computing():
    return dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early"))


def edges(rng, rows):
    """Random cuts, with an empty piece first and last."""
    return [0, 0, *sorted(rng.integers(0, rows + 1, rng.integers(12)).tolist()), rows, rows]


def as_array(values, rng):
    chunks = [np.diff(edges(rng, length)).tolist() for length in values.shape[:1]]
    return da.from_array(values, chunks=(*map(tuple, chunks), *[2] * (values.ndim - 1)))


def as_unknown_array(values, rng):
    return as_array(values, rng)[as_array(np.ones(len(values), bool), rng)]


def in_pieces(whole, cuts):
    pieces = [dask.delayed(whole.iloc[start:stop]) for start, stop in pairwise(cuts)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(pieces, meta=whole.iloc[:0])


def as_series(values, rng):
    if values.ndim > 2:
        return as_array(values, rng)
    whole = pd.Series(values) if values.ndim == 1 else pd.DataFrame(values)
    return in_pieces(whole, edges(rng, len(values)))


def as_anything(values, rng):
    forms = [as_array, as_unknown_array, as_series, lambda values, _: values]
    return forms[rng.integers(len(forms))](values, rng)


def each_input(change, arguments):
    """The inputs among these arguments, each changed, and each key of a mapping too."""

    def changed(value):
        is_mapping = isinstance(value, dict)
        return {name: change(key) for name, key in value.items()} if is_mapping else change(value)

    return {name: changed(value) for name, value in arguments.items() if name in ARRAYS}


def calls():
    rng = np.random.default_rng(0)

    def draw(choices, *shape):
        return rng.choice(choices, (ROWS, *shape))

    # Sorted, so that most partitions lack a class; in eighths, so that sums are exact.
    pets, bits = np.sort(draw(["cat", "dog", "emu"])), np.sort(draw([0, 1]))
    weights, scores = draw(np.arange(9) / 8), draw(np.float32([0.1, 0.3, 0.7, 0.9, -np.inf]))
    words = np.array(["ok", "fraud"])[bits]
    binary = {"y_true": bits, "y_pred": draw([False, True])}
    classes = {"y_true": pets, "y_pred": draw(["cat", "dog", "fox"])}
    scored = {"y_true": bits, "y_score": scores}
    columns = {"y_true": draw([0, 1], 5), "y_pred": draw([0, 1], 5)}
    skipping = {"y_true": draw([0, 1, 255, np.nan]), "ignore_label": 255, "missing": "drop"}
    masks = {"y_true": draw([0, 1, 2], 3, 4), "y_pred": draw([0, 1, 2], 3, 4)}
    keys = {"by": {"pet": pets[::-1], "size": draw([3, 1, 2])}}
    gaps = {"by": {"pet": pets, "size": draw([1, 2, np.nan])}}
    repeated = {"frequency": draw([0, 1, 2, 10**12])}
    ranked = columns | {"y_score": draw([0.1, 0.5, 0.9], 5), "axis": 0}
    del ranked["y_pred"]
    channels = {"y_true": draw([0, 1], 3, 4), "y_pred": draw([0, 1], 3, 4)}
    return {
        "plain": ("count", binary),
        "words": ("count", {"y_true": words, "y_pred": words[::-1], "pos_label": "fraud"}),
        "threshold": ("count", {"y_true": bits, "y_pred": scores, "threshold": 0.7}),
        "weights": ("count", binary | {"sample_weight": weights}),
        "skipping": ("count", binary | skipping),
        "groups": ("count", binary | {"by": pets[::-1], "sample_weight": weights}),
        "columns": ("count", columns | {"axis": 0, "sample_weight": weights}),
        "rows of cells": ("count", columns | {"by": pets, "sample_weight": draw([0.5, 2], 5)}),
        "a column of weights": ("count", columns | {"sample_weight": weights[:, None]}),
        "one column": ("count", binary | {"y_true": bits[:, None]}),
        "classes": ("confusion", classes),
        "fixed classes": ("confusion", classes | {"labels": ["fox", "emu", "yak", "dog", "cat"]}),
        "weighted classes": ("confusion", classes | {"sample_weight": weights}),
        "skipping classes": ("confusion", skipping | {"y_pred": draw([0.0, 1.0])}),
        "masks": ("confusion", masks | {"sample_weight": weights}),
        "exact": ("sweep", scored),
        "exact words": ("sweep", scored | {"y_true": words, "pos_label": "fraud"}),
        "weighted exact": ("sweep", scored | {"sample_weight": weights}),
        "grid": ("sweep", scored | skipping | {"thresholds": [0.7, 0.2], "sample_weight": weights}),
        "several keys": ("count", binary | keys),
        "one named key": ("count", binary | {"by": {"pet": pets}}),
        "keys of rows and of cells": ("count", columns | {"by": {"a": pets, "b": draw([1, 2], 5)}}),
        "missing keys kept": ("count", binary | gaps | {"missing_key": "keep"}),
        "missing keys dropped": ("sweep", scored | gaps | {"missing_key": "drop"}),
        "frequencies": ("count", binary | repeated),
        "frequencies of rows of cells": ("count", columns | repeated | {"axis": 0}),
        "classes by group": ("confusion", classes | {"by": draw([3, 1, 2])}),
        "classes by keys": ("confusion", classes | gaps | repeated | {"missing_key": "keep"}),
        "fixed classes by keys": (
            "confusion",
            classes | keys | {"labels": ["fox", "emu", "dog", "cat"]},
        ),
        "exact by group": ("sweep", scored | {"by": pets, "sample_weight": weights}),
        "exact by keys": ("sweep", scored | keys | repeated),
        "grid by keys": ("sweep", scored | keys | repeated | {"thresholds": [0.8, 0.3, 0.0]}),
        "exact columns": ("sweep", ranked),
        "auto": ("sweep", scored | keys | {"thresholds": "auto"}),
        "columns by group": ("count", columns | {"axis": 0, "by": pets}),
        "channels": ("count", channels | {"axis": (0, 1), "sample_weight": weights}),
        "another class": ("confusion", classes | {"labels": ["cat", "dog", "emu"], "other": "?"}),
        "renamed classes": ("confusion", masks | {"labels": {2: "c", 0: "a", 1: "b"}}),
        "grid columns": ("sweep", ranked | {"thresholds": 11}),
    }


@pytest.mark.parametrize("form", [as_array, as_unknown_array, as_series, as_anything])
@pytest.mark.parametrize(("function", "arguments"), calls().values(), ids=calls())
def test_the_result_is_that_of_the_call_in_memory(function, arguments, form):
    rng = np.random.default_rng(len(repr(arguments)))
    cut = each_input(lambda value: form(value, rng), arguments)
    result = getattr(fourfold.dask, function)(**arguments | cut).compute()
    assert result.to_json() == getattr(ff, function)(**arguments).to_json()


@pytest.mark.parametrize(("function", "arguments"), calls().values(), ids=calls())
def test_no_rows(function, arguments):
    empty = each_input(lambda value: value[:0], arguments)
    cut = each_input(lambda value: da.from_array(value, chunks=2), empty)
    result = getattr(fourfold.dask, function)(**arguments | cut).compute()
    assert result == getattr(ff, function)(**arguments | empty)


@pytest.fixture
def table():
    rng = np.random.default_rng(1)
    names = ["y", "p", "unused"]
    return pd.DataFrame(rng.integers(0, 2, (400, 3)), columns=names).assign(key=np.arange(400) % 23)


def test_nothing_is_computed_early_where_lengths_are_known_or_partitions_match(table):
    frame = dd.from_pandas(table, npartitions=7)
    y, p = da.from_array(table.y.to_numpy(), 30), da.from_array(table.p.to_numpy(), 70)
    kept, mask = frame[frame.key > 3].clear_divisions(), y >= 0
    with never_computing():
        whole = [
            fourfold.dask.count(y, p),
            fourfold.dask.count(y[mask], p.rechunk(30)[mask]),
            fourfold.dask.count(frame.y, frame.p),
        ]
        filtered = fourfold.dask.count(kept.y, kept.p, by=kept.key)
    assert dask.compute(*whole) == (ff.count(table.y, table.p),) * 3
    table = table[table.key > 3]
    assert filtered.compute() == ff.count(table.y, table.p, by=table.key)


@pytest.mark.parametrize("repartition", [False, True])
def test_columns_of_a_shuffled_frame_stay_paired(table, repartition):
    # Like a shuffle, this gives another order each time it runs.
    frame = dd.from_pandas(table, npartitions=6).map_partitions(
        lambda rows: rows.sample(frac=1, random_state=np.random.default_rng()), meta=table
    )
    frame = frame.shuffle("key")
    predicted = frame.p.repartition(npartitions=2) if repartition else frame.p
    assert fourfold.dask.count(frame.y, predicted).compute() == ff.count(table.y, table.p)


SHUFFLED = {
    "shuffle": lambda frame: frame.shuffle("key"),
    "set_index": lambda frame: frame.set_index("key"),
    "merge": lambda frame: frame.merge(frame[["key"]].drop_duplicates(), broadcast=False),
    "broadcast": lambda frame: frame.merge(
        dd.from_pandas(pd.DataFrame({"key": range(23)}), npartitions=2), broadcast=True
    ),
}


@pytest.fixture(params=[(how, method) for how in SHUFFLED for method in ("disk", "tasks")], ids=str)
def shuffled(request, table):
    how, method = request.param
    with dask.config.set({"dataframe.shuffle.method": method}):
        yield SHUFFLED[how](dd.from_pandas(table, npartitions=6))


def test_inputs_from_separate_runs_of_a_shuffle_are_refused(table, shuffled):
    for truth in shuffled.y, shuffled.y.values, table.y.to_numpy():
        with pytest.raises(ValueError, match=r"y_true and y_pred.*same shuffle.*persist"):
            fourfold.dask.count(truth, shuffled.p.values)
    kept = shuffled.persist()
    assert fourfold.dask.count(kept.y.values, kept.p.values).compute() == ff.count(table.y, table.p)


def test_columns_that_the_optimiser_would_shuffle_apart_stay_paired(table, shuffled):
    renamed = shuffled.rename(columns={"p": "q"}).q
    for predicted in renamed, shuffled.map_partitions(lambda rows: rows.p):
        assert fourfold.dask.count(shuffled.y, predicted).compute() == ff.count(table.y, table.p)


def test_a_series_stays_paired_with_an_array_of_the_same_shuffle(table):
    frame = dd.from_pandas(table, npartitions=6).shuffle("key", shuffle_method="disk")
    assert fourfold.dask.count(frame.y, frame.values[:, 1]).compute() == ff.count(table.y, table.p)


def test_parquet_files_that_the_optimiser_joins(table, tmp_path):
    pytest.importorskip("pyarrow")
    in_memory = dd.from_pandas(table.assign(**dict.fromkeys("abcdefgh", 0)), npartitions=10)
    in_memory.to_parquet(tmp_path)
    stored = dd.read_parquet(tmp_path, calculate_divisions=True)
    assert stored.y.optimize().npartitions < stored.npartitions
    for predicted in stored.p, stored.p.values, in_memory.p, table.p.to_numpy():
        assert fourfold.dask.count(stored.y, predicted).compute() == ff.count(table.y, table.p)


def test_a_block_longer_than_its_chunk_loses_no_rows_in_silence():
    doubled = da.ones(8, chunks=4).map_blocks(lambda block: np.tile(block, 2))
    with pytest.raises(ValueError, match=r"block of y_pred has the shape \(8,\) where \(4,\)"):
        fourfold.dask.count(da.ones(8, chunks=4), doubled).compute()


def test_bad_options_are_refused_at_once():
    y = da.ones(8, chunks=4)
    with never_computing():
        with pytest.raises(ValueError, match="missing="):
            fourfold.dask.confusion(y, y, missing="skip")
        with pytest.raises(TypeError, match="thresholds="):
            fourfold.dask.sweep(y, y, thresholds=0.5)
        with pytest.raises(ValueError, match="frequency and sample_weight"):
            fourfold.dask.sweep(y, y, frequency=y, sample_weight=y)
        with pytest.raises(ValueError, match="by names no key"):
            fourfold.dask.confusion(y, y, by={})
        with pytest.raises(ValueError, match=r"by\['b'\] has shape \(9,\)"):
            fourfold.dask.count(y, y, by={"a": y, "b": da.ones(9)})
    assert fourfold.dask.confusion(y, y, labels=iter([1, 0])).compute().labels == (1, 0)


def test_as_many_partitions_of_other_lengths(table):
    y, p = in_pieces(table.y, [0, 100, 400]), in_pieces(table.p, [0, 300, 400])
    assert fourfold.dask.count(y, p).compute() == ff.count(table.y, table.p)


def test_data_frames_keep_their_column_names(table):
    truth, predicted = table[["y", "p"]], 1 - table[["y", "p"]].shift(fill_value=0)
    lazy = fourfold.dask.count(dd.from_pandas(truth, 3), dd.from_pandas(predicted, 5), axis=0)
    assert lazy.compute().labels == ("y", "p")
    assert lazy.compute() == ff.count(truth, predicted, axis=0)


@pytest.mark.parametrize("plain", [None, "y_true", "y_pred"])
def test_ordered_categories_keep_their_order(plain):
    order = pd.CategoricalDtype(["cold", "mild", "warm", "hot"], ordered=True)
    heat = pd.Series(["hot"] * 9 + ["warm"] * 9 + ["cold"] * 2, dtype=order)
    inputs = {name: heat.astype(str) if name == plain else heat for name in ("y_true", "y_pred")}
    cut = {name: in_pieces(column, range(21)) for name, column in inputs.items()}
    assert fourfold.dask.confusion(**cut).compute().to_json() == ff.confusion(**inputs).to_json()

    ones = np.ones(20, bool)
    groups = fourfold.dask.count(ones, ones, by=in_pieces(heat, range(21))).compute()
    assert (groups.labels, groups.tp.tolist()) == (("cold", "warm", "hot"), [2, 9, 9])


@pytest.mark.parametrize("function", ["count", "confusion", "sweep"])
@pytest.mark.parametrize("keys", [["key", "unused"], ["key"]])
@pytest.mark.parametrize("own_cuts", [False, True])
def test_a_data_frame_of_keys(table, function, keys, own_cuts):
    frame = dd.from_pandas(table, npartitions=7)
    by = dd.from_pandas(table[keys], npartitions=3) if own_cuts else frame[keys]
    result = getattr(fourfold.dask, function)(frame.y, frame.p, by=by).compute()
    assert result.names == tuple(keys)
    assert result.to_json() == getattr(ff, function)(table.y, table.p, by=table[keys]).to_json()


@pytest.mark.parametrize("as_mapping", [False, True])
def test_ordered_keys_and_classes_keep_their_order_in_a_table(as_mapping):
    order = pd.CategoricalDtype(["cold", "mild", "warm", "hot"], ordered=True)
    rng = np.random.default_rng(2)
    rows = pd.DataFrame(rng.choice(order.categories, (30, 4)), columns=["y", "p", "heat", "word"])
    rows.loc[::7, "heat"] = None
    rows = rows.astype({"y": order, "heat": order})

    def table(module, rows):
        by = {"word": rows.word, "heat": rows.heat} if as_mapping else rows[["word", "heat"]]
        return module.confusion(rows.y, rows.p, by=by, missing_key="keep")

    result = table(fourfold.dask, in_pieces(rows, range(0, 31, 2))).compute()
    assert result.classes == ("cold", "mild", "warm", "hot")
    assert result.to_json() == table(ff, rows).to_json()


def test_an_error_names_the_key_and_its_row(table):
    keys = table[["key", "unused"]].astype(float)
    keys.loc[203, "unused"] = np.nan
    y = table.y.to_numpy()
    expected = failure(partial(ff.count, by=keys), y, y)
    frame = dd.from_pandas(keys, npartitions=4)
    for by in frame, {"key": frame.key, "unused": frame.unused}:
        assert str(failure(partial(fourfold.dask.count, by=by), y, y)) == str(expected)


def test_no_task_is_given_more_than_a_chunk_or_a_few_results():
    from dask.core import get_dependencies

    y, p = da.ones(10_000, chunks=70, dtype=bool), da.ones(10_000, chunks=100, dtype=bool)
    lazy = fourfold.dask.count(y, p)
    graph = dict(lazy.dask)
    assert max(len(get_dependencies(graph, key)) for key in graph) <= 8
    assert lazy.compute().tp == 10_000


@pytest.mark.parametrize("function", ["count", "sweep"])
def test_two_partitions_with_different_negative_labels(function):
    truth = np.array(["fraud", "ok"] * 10 + ["fraud", "fraud"] + ["fraud", "OK"])
    other = np.linspace(0, 1, 24) if function == "sweep" else np.full(24, "fraud")
    with pytest.raises(ValueError, match="OK"):
        getattr(ff, function)(truth, other, pos_label="fraud")
    lazy = getattr(fourfold.dask, function)(da.from_array(truth, 2), other, pos_label="fraud")
    with pytest.raises(ValueError, match=r"(?s)^(?=.*'ok')(?=.*'OK')(?=.*'fraud').*confusion"):
        lazy.compute()


def failure(function, *inputs):
    with pytest.raises(ValueError) as caught:
        dask.compute(function(*inputs))
    return caught.value


@pytest.mark.parametrize("function", ["count", "confusion", "sweep"])
@pytest.mark.parametrize(("shape", "row"), [((50,), (37,)), ((9, 8), (7, 5)), ((50, 1), (37, 0))])
def test_an_error_names_the_row_of_the_whole_input(function, shape, row):
    truth, other = np.zeros(shape), np.ones(shape)
    truth[row] = np.nan
    expected = failure(getattr(ff, function), truth, other)
    cut = da.from_array(truth, 4), da.from_array(other, 3)
    error = failure(getattr(fourfold.dask, function), *cut)
    assert str(error) == str(expected)
    assert error.fault.row == expected.fault.row


def test_an_error_names_the_partition_when_lengths_are_unknown(table):
    table.loc[203, "p"] = 2
    frame = dd.from_pandas(table, npartitions=4)
    message = str(failure(fourfold.dask.count, frame.y, frame.p))
    assert "y_pred" in message
    assert "row 3 of partition 2" in message


def test_thresholds_that_name_the_columns(table):
    rows = dd.from_pandas(table[["y", "p"]], 3)
    threshold = pd.Series({"p": 2, "y": 0.5})
    found = fourfold.dask.count(rows, rows, threshold=threshold, axis=0).compute()
    assert found.tp.tolist() == [table.y.sum(), 0]


def test_an_index_is_judged_whole_and_not_by_its_pieces(table):
    def count(first, second):
        y, p = table.y.set_axis(first), table.p.set_axis(second)
        return fourfold.dask.count(in_pieces(y, [0, 100, 400]), in_pieces(p, [0, 250, 400]))

    default, keys = np.arange(400), np.arange(400)[::-1] * 3
    anew = np.append(np.arange(100), np.arange(300))
    for pair in (default, keys), (keys, default), (keys, keys), (anew, default), (anew, keys):
        assert count(*pair).compute() == ff.count(table.y, table.p)
    for pair in (default, default[::-1]), (np.roll(default, 200), default), (keys, keys[::-1]):
        with pytest.raises(ValueError, match=r"indexes of y_\w+ and y_\w+ differ"):
            count(*pair).compute()


def test_one_hot_rows_are_judged_whole_and_not_by_their_pieces():
    rows = np.eye(4, dtype=int)[[0, 3, 1, 1, 2]]
    with pytest.raises(ValueError, match="one-hot"):
        fourfold.dask.confusion(da.from_array(rows, 2), da.from_array(rows[::-1], 3)).compute()
    rows[-1] = 1
    mask = da.from_array(rows, 2)
    assert fourfold.dask.confusion(mask, mask).compute() == ff.confusion(rows, rows)


@pytest.mark.parametrize(("shape", "axis"), [((3, 5000), 1), ((4, 3, 6), 1), ((2, 4, 5, 3), 3)])
@pytest.mark.parametrize("chunks", [1, 2])
def test_one_hot_lines_are_judged_whole_wherever_they_are_cut(shape, axis, chunks):
    rng = np.random.default_rng(4)
    draws = rng.random((2, *shape))
    truth, predicted = draws == draws.max(axis + 1, keepdims=True)

    def lazy():
        cuts = [
            2000 * chunks if length > 100 else chunks + (at != axis)
            for at, length in enumerate(shape)
        ]
        return fourfold.dask.confusion(da.from_array(truth, cuts), da.from_array(predicted, cuts))

    for function in lambda: ff.confusion(truth, predicted), lambda: lazy().compute():
        with pytest.raises(ValueError, match="one-hot"):
            function()
    # One line gives its 1 to another, so that the number of ones stays the same.
    lines = np.moveaxis(truth, axis, -1)
    first, last = lines[(0,) * (len(shape) - 1)], lines[(-1,) * (len(shape) - 1)]
    first[:], last[last.argmax() - 1] = False, True
    assert lazy().compute() == ff.confusion(truth, predicted)


def test_a_row_for_each_index_of_the_first_axis():
    masks = np.random.default_rng(5).integers(0, 2, (2, 6, 4, 4))
    cut = [da.from_array(each, 2) for each in masks]
    assert fourfold.dask.count(*cut, axis=(1, -1)).compute() == ff.count(*masks, axis=(1, -1))
    unknown = [each[cut[0][:, 0, 0] < 2] for each in cut]
    with pytest.raises(ValueError, match=r"axis=\(1, 2\).*by="):
        fourfold.dask.count(*unknown, axis=(1, 2)).compute()


def test_the_options_are_the_verbs_own(table):
    frame = dd.from_pandas(table.assign(score=table.key / 23), npartitions=3)
    with never_computing():
        lazy = fourfold.dask.calibration("y", "score", bins="logit", by="p", data=frame)
        with pytest.raises(TypeError, match="top_k"):
            fourfold.dask.count(frame.y, frame.p, top_k=2)
        with pytest.raises(TypeError, match=r"no Dask data frame.*fourfold\.count"):
            fourfold.dask.count("y", "p", data=table)
    assert lazy.compute() == ff.calibration(table.y, table.key / 23, bins="logit", by=table[["p"]])


def test_a_mask_may_keep_the_axis_of_the_classes():
    rng = np.random.default_rng(3)
    mask, logits = rng.integers(0, 3, (6, 1, 4, 5)), rng.normal(size=(6, 3, 4, 5))
    lazy = fourfold.dask.confusion(da.from_array(mask, 2), da.from_array(logits, 3), class_axis=1)
    assert lazy.compute() == ff.confusion(mask[:, 0], logits.argmax(1))


def test_inputs_that_do_not_match(table):
    with pytest.raises(ValueError, match=r"y_pred has shape \(9,\) but y_true has shape \(8,\)"):
        fourfold.dask.count(da.ones(8, chunks=4), da.ones(9, chunks=4))
    with pytest.raises(ValueError, match=r"\(8, 2\).*\(8,\)"):
        fourfold.dask.count(da.ones(8, chunks=4), da.ones((8, 2), chunks=(4, 1)))
    with pytest.raises(ValueError, match=r"sample_weight has shape \(2,\)"):
        fourfold.dask.count(da.ones((8, 2)), da.ones((8, 2)), sample_weight=da.ones(2))
    frame = dd.from_pandas(table, npartitions=4)
    with pytest.raises(ValueError, match=r"\(399,\).*\(400,\)"):
        fourfold.dask.count(frame.y, dd.from_pandas(table.p[1:], npartitions=3))
    with pytest.raises(ValueError, match=r"partition \d has 100 rows in y_true and \d+ in y_pred"):
        fourfold.dask.count(frame.y, frame.p[frame.key > 3]).compute()
    with pytest.raises(TypeError, match=r"y_pred must be a Dask array.*not list"):
        fourfold.dask.count(da.ones(2), [1, 1])
    with pytest.raises(TypeError, match=r"y_pred must be a Dask array.*not Scalar"):
        fourfold.dask.count(frame.y, frame.p.sum())
