"""fourfold.dask on a real cluster of processes, on loopback."""

import logging
import os
import signal

import fourfold as ff
import numpy as np
import pytest

distributed = pytest.importorskip("distributed")
pd = pytest.importorskip("pandas")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

import fourfold.dask  # noqa: E402

PATIENCE = 60


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
        silence_logs=logging.CRITICAL,
    )
    with cluster, distributed.Client(cluster, timeout=PATIENCE, set_as_default=True) as client:
        yield client


def test_each_kind_of_result_crosses_processes(client):
    rng = np.random.default_rng(0)
    truth, label = rng.choice(["fraud", "ok"], (2, 5000))
    rows = pd.DataFrame({"y": truth, "p": label, "s": rng.random(5000), "key": np.arange(5000) % 3})
    rows["size"], rows["times"] = rng.choice([1, 2, np.nan], 5000), rng.integers(0, 9, 5000)

    def results(module, rows):
        keys = {"by": rows[["key", "size"]], "missing_key": "keep", "frequency": rows.times}
        named = keys | {"by": {"a": rows.key, "b": rows["size"]}}
        columns = rows[["key", "times"]]
        return (
            module.count(rows.y, rows.p, pos_label="fraud", **keys),
            module.confusion(rows.y, rows.p, **named),
            module.sweep(rows.y, rows.s, pos_label="fraud", **keys),
            module.sweep(rows.y, rows.s, pos_label="fraud", thresholds=101, **named),
            module.sweep(columns % 2, columns / 9, axis=0),
            module.calibration(rows.y, rows.s, pos_label="fraud", **keys),
            module.confusion(rows.key % 2, columns, class_axis=1, labels=[0, 1], **named),
            module.sweep(rows.key % 2, columns, class_axis=1, labels=[0, 1], logits=False),
            module.calibration(rows.key % 2, columns, class_axis=1, labels=[0, 1], logits=True),
            module.count(rows.y, rows.p, pos_label="fraud"),
            module.count(rows.y, rows.p, pos_label="fraud", by=rows.key),
            module.confusion(rows.y, rows.p),
            module.sweep("y", "s", pos_label="fraud", thresholds="auto", by="key", data=rows),
            module.sweep(rows.y, rows.s, pos_label="fraud"),
            module.sweep(rows.y, rows.s, pos_label="fraud", thresholds=[0.2, 0.5]),
        )

    # Three keys leave a partition empty.
    shuffled = dd.from_pandas(rows, npartitions=4).shuffle("key")
    found = [each.result(PATIENCE) for each in client.compute(results(fourfold.dask, shuffled))]
    assert tuple(found) == results(ff, rows)
    with pytest.raises(ValueError, match="same shuffle"):
        fourfold.dask.count(shuffled.key.values, shuffled.s.values, threshold=0.5)


def test_rechunking_between_workers_is_not_taken_for_a_shuffle(client):
    cells = np.arange(81).reshape(9, 9) % 2
    moved = da.from_array(cells, (9, 1)).rechunk((1, 9), method="p2p")
    counts = client.compute(fourfold.dask.count(moved, cells)).result(PATIENCE)
    assert counts == ff.count(cells, cells)


def test_an_error_crosses_processes(client):
    truth = da.from_array(np.arange(100) // 99 * 2, chunks=30)
    with pytest.raises(ValueError, match="row 99") as caught:
        client.compute(fourfold.dask.count(truth, da.ones(100, chunks=40))).result(PATIENCE)
    assert (caught.value.fault.argument, caught.value.fault.row) == ("y_true", 99)


def test_no_row_is_lost_or_counted_twice_when_a_worker_is_killed(client, tmp_path):
    killed = tmp_path / "killed"

    def truth(rows):
        if rows[0] == 150_000 and not killed.exists():
            killed.write_text(str(os.getpid()))
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return rows % 3 == 0

    before = set(client.run(os.getpid).values())
    y = da.arange(300_000, chunks=15_000).map_blocks(truth, meta=np.zeros(0, bool))
    p = da.arange(300_000, chunks=21_001) % 5 == 0
    counts = client.compute(fourfold.dask.count(y, p)).result(PATIENCE)

    assert int(killed.read_text()) in before
    assert counts == ff.Counts(tp=20_000, fp=40_000, fn=80_000, tn=160_000)
    client.wait_for_workers(2, PATIENCE)
