"""What a scrape shows, as tallies and their mapping change."""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections import UserDict
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import fourfold as ff
import pytest

client = pytest.importorskip("prometheus_client")

from fourfold.prometheus import Collector  # noqa: E402
from prometheus_client.multiprocess import MultiProcessCollector  # noqa: E402
from prometheus_client.parser import text_string_to_metric_families  # noqa: E402

CELLS = ["tp", "fp", "fn", "tn"]


def scrape(collector, *labels):
    """From the values of `labels` to [tp, fp, fn, tn], by way of the text format."""
    registry = client.CollectorRegistry()
    registry.register(collector)
    (family,) = text_string_to_metric_families(client.generate_latest(registry).decode())
    assert (family.name, family.type) == ("model_events", "counter")
    found = {}
    for sample in family.samples:
        assert sample.name == "model_events_total"
        assert set(sample.labels) <= {"cell", *labels}
        cells = found.setdefault(tuple(map(sample.labels.get, labels)), {})
        assert sample.labels["cell"] not in cells, "Prometheus refuses a series given twice"
        cells[sample.labels["cell"]] = sample.value
    return {key: [cells[cell] for cell in CELLS] for key, cells in found.items()}


def hits(collector):
    return {key: cells[0] for (key,), cells in scrape(collector, "key").items()}


def with_hits(count):
    tally = ff.Tally.binary()
    tally.update([1] * count, [1] * count)
    return tally


def test_binary_cells_start_at_zero_and_survive_a_reset():
    tally = ff.Tally.binary()
    collector = Collector(tally, name="model")
    assert scrape(collector) == {(): [0, 0, 0, 0]}
    tally.update([1, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0])
    tally.reset()
    tally.add(0, 0)
    assert scrape(collector) == scrape(collector) == {(): [1, 2, 3, 1]}


def test_events_that_left_the_window_still_count():
    tally = ff.Tally.binary(window=timedelta(seconds=60))
    collector = Collector(tally, name="model")
    for events, seconds in enumerate([0, 30, 61, 62, 200, 201], start=1):
        tally._set_clock(seconds)
        tally.add(1, 1)
        if seconds == 62:
            assert tally.reset().total == 3
        assert scrape(collector) == {(): [events, 0, 0, 0]}
    tally._set_clock(1000)
    assert tally.snapshot().total == 0
    assert scrape(collector) == {(): [6, 0, 0, 0]}


def test_multiclass_gives_each_class_against_the_rest():
    tally = ff.Tally.multiclass(["dog", "cat", "unseen"])
    tally.update(["cat", "cat", "cat", "dog"], ["cat", "dog", "dog", "dog"])
    tally.reset()
    assert scrape(Collector(tally, name="model"), "class") == {
        ("dog",): [1, 2, 0, 1],
        ("cat",): [1, 0, 2, 1],
        ("unseen",): [0, 0, 0, 4],
    }


def test_scores_give_each_threshold():
    tally = ff.Tally.scores([0.1, 0.5, 0.5000000001])
    tally.update([1, 0, 1], [0.9, 0.5, 0.2])
    assert scrape(Collector(tally, name="model"), "threshold") == {
        ("0.1",): [2, 1, 0, 0],
        ("0.5",): [1, 1, 1, 0],
        ("0.5000000001",): [1, 0, 1, 1],
    }


def test_a_mapping_may_hold_several_kinds():
    tallies = {"a": with_hits(1), "b": ff.Tally.multiclass([7, 8])}
    found = scrape(Collector(tallies, name="model", label="key"), "key", "class")
    assert set(found) == {("a", None), ("b", "7"), ("b", "8")}


def test_a_replaced_tally_loses_nothing_and_one_put_back_is_not_counted_again():
    blue, green = with_hits(5), with_hits(1)
    tallies = {"a": blue}
    collector = Collector(tallies, name="model", label="key")
    blue.add(1, 1)
    tallies["a"] = green
    assert hits(collector) == {"a": 7}
    tallies["a"] = blue
    blue.add(1, 1)
    assert hits(collector) == {"a": 8}


def test_a_removed_key_gives_its_last_events_and_resumes_if_it_returns():
    tallies = {}
    collector = Collector(tallies, name="model", label="key")
    assert hits(collector) == {}
    tallies.update(busy=with_hits(5), idle=with_hits(2))
    assert hits(collector) == {"busy": 5, "idle": 2}
    tallies["busy"].add(1, 1)
    tallies.clear()
    assert hits(collector) == {"busy": 6}
    assert hits(collector) == {}
    tallies["busy"] = with_hits(1)
    assert hits(collector) == {"busy": 7}


def test_keys_with_the_same_text_are_added():
    aliased = with_hits(7)
    tallies = {1: with_hits(1), "1": with_hits(2), b"1": with_hits(4), 2: aliased, "2": aliased}
    assert hits(Collector(tallies, name="model", label="key")) == {"1": 7, "2": 7}


def test_keys_stay_text():
    texts = ['a"} 9\nmodel_events_total{key="b', "back\\slash\\n", "não 猫", "", " ", "{x=1},"]
    tallies = {key: with_hits(1) for key in [*texts, "\udc80", b"\xff"]}
    assert list(hits(Collector(tallies, name="model", label="key"))) == [*texts, r"\udc80", r"\xff"]


def test_a_mapping_that_changes_while_it_is_listed():
    class Changing(UserDict):
        def __getitem__(self, key):
            if pending:
                pending.pop()()
            return self.data[key]

    pending = []
    tallies = Changing(a=with_hits(1), b=with_hits(2))
    collector = Collector(tallies, name="model", label="key")
    pending += [lambda: tallies.data.update(c=with_hits(3)), lambda: tallies.data.pop("a")]
    assert hits(collector)["b"] == 2
    assert hits(collector) == {"b": 2, "c": 3}


def test_counters_only_rise_under_concurrent_scrapes_events_and_new_keys():
    tallies = {}
    collector = Collector(tallies, name="model", label="key")
    done = threading.Event()

    def watch():
        totals = []
        while not done.is_set():
            totals.append(sum(hits(collector).values()))
        return totals

    with ThreadPoolExecutor(2) as pool:
        watchers = [pool.submit(watch) for _ in range(2)]
        try:
            for event in range(5000):
                tally = tallies.setdefault(event // 100, ff.Tally.binary())
                tally.add(1, 1)
                if event % 50 == 0:
                    tally.reset()
                    time.sleep(0.001)
        finally:
            done.set()
    for totals in (watcher.result() for watcher in watchers):
        assert totals == sorted(totals)
    assert hits(collector) == {str(key): 100 for key in range(50)}


def test_a_value_that_is_no_tally_fails_the_scrape_and_loses_nothing():
    tallies = {"a": with_hits(1)}
    collector = Collector(tallies, name="model", label="key")
    tallies["a"].add(1, 1)
    tallies["b"] = tallies["a"].snapshot()
    with pytest.raises(TypeError, match=r"tallies\['b'\] must be a Tally, not Counts"):
        collector.collect()
    del tallies["b"]
    assert hits(collector) == {"a": 2}


@pytest.mark.parametrize("bad", ["", "spam-filter", "a.b", "a b", "9lives", "é", "a\n", "__x"])
def test_bad_names(bad):
    with pytest.raises(ValueError, match=r"^name=.*underscores"):
        Collector(ff.Tally.binary(), name=bad)
    with pytest.raises(ValueError, match=r"^label=.*underscores"):
        Collector({}, name="model", label=bad)


@pytest.mark.parametrize("label", ["cell", "class", "threshold", "job", "instance"])
def test_labels_that_are_taken(label):
    with pytest.raises(ValueError, match=f"label='{label}' is taken"):
        Collector({}, name="model", label=label)


def test_bad_arguments():
    with pytest.raises(ValueError, match="label="):
        Collector({}, name="model")
    with pytest.raises(ValueError, match="needs a mapping"):
        Collector(ff.Tally.binary(), name="model", label="key")
    with pytest.raises(TypeError, match="not list"):
        Collector([ff.Tally.binary()], name="model")
    with pytest.raises(TypeError, match="name must be text"):
        Collector(ff.Tally.binary(), name=None)


def test_a_registry_refuses_a_name_used_twice():
    registry = client.CollectorRegistry()
    registry.register(Collector({}, name="model", label="key"))
    with pytest.raises(ValueError, match="model_events_total"):
        registry.register(Collector(ff.Tally.binary(), name="model"))


def test_sharing_needs_multiprocess_mode_and_a_period():
    collector = Collector(ff.Tally.binary(), name="model")
    with pytest.raises(RuntimeError, match="PROMETHEUS_MULTIPROC_DIR"), collector.share():
        pass
    with pytest.raises(ValueError, match="seconds"), collector.share(seconds=0):
        pass


WORKER = """
import logging, threading
import fourfold as ff
from fourfold.prometheus import Collector

complained = threading.Event()
logging.getLogger("fourfold.prometheus").addFilter(lambda record: complained.set())
tallies = {"a": ff.Tally.binary()}
collector = Collector(tallies, name="model", label="key")
tallies["a"].add(0, 0)

with collector.share(seconds=3600):
    tallies["a"].add(1, 1)
    tallies["a"] = ff.Tally.binary()
    tallies["a"].add(1, 0)
    try:
        with Collector({}, name="model", label="key").share():
            raise AssertionError("two writers of one counter")
    except ValueError as error:
        assert "already shares model_events_total" in str(error)

with collector.share(seconds=0.01):
    tallies["b"] = None
    for _ in range(2):
        assert complained.wait(60)
        complained.clear()
    tallies["b"] = ff.Tally.multiclass(["x", "y"])
    tallies["b"].add("x", "y")
assert threading.active_count() == 1
"""


def test_workers_share_the_events_of_their_blocks(tmp_path):
    environment = os.environ | {"PROMETHEUS_MULTIPROC_DIR": str(tmp_path)}
    for _ in range(2):
        subprocess.run([sys.executable, "-c", WORKER], env=environment, check=True)
    assert scrape(MultiProcessCollector(None, str(tmp_path)), "key", "class") == {
        ("a", None): [2, 0, 2, 0],
        ("b", "x"): [0, 0, 2, 0],
        ("b", "y"): [0, 2, 0, 0],
    }


def exported(collector):
    return {
        (each.name, *sorted(each.labels.items())): each.value
        for family in collector.collect()
        for each in family.samples
    }


def test_a_keyed_tally_has_a_label_for_each_name_and_never_goes_down():
    tally = ff.Tally.binary(by=("model", "shop"), missing_key="keep")
    collector = Collector(tally, name="f")
    hits = "f_events_total", ("cell", "tp"), ("model", "2"), ("shop", "")
    tally.add(1, 1, by=(2, None))
    assert (exported(collector)[hits], len(exported(collector))) == (1, 4)
    tally.add(1, 1, by=(2, None))
    tally.pop((2, None))
    assert exported(collector)[hits] == 2
    assert exported(collector) == {}
    tally.add(1, 1, by=(2, None))
    tally.reset()
    assert exported(collector)[hits] == 3
    for name in "cell", "my shop":
        with pytest.raises(ValueError, match=name):
            Collector(ff.Tally.binary(by=name), name="f")


def test_an_infinite_loss_spoils_no_counter():
    tally = ff.Tally.calibration(bins=2)
    tally.update([1, 1], [0.0, 0.5])
    found = exported(Collector(tally, name="f"))
    assert found["f_events_total", ("bin", "0.5")] == 2
    assert found[("f_impossible_total",)] == 1
    assert found[("f_log_loss_total",)] == pytest.approx(0.6931471805599453)


def test_keys_in_another_order_are_the_same_series():
    tallies = {"m": ff.Tally.binary(by=("a", "b"))}
    collector = Collector(tallies, name="model", label="key")
    tallies["m"].add(1, 1, by=("x", "y"))
    collector.collect()
    tallies["m"] = ff.Tally.binary(by=("b", "a"))
    tallies["m"].add(1, 1, by=("y", "x"))
    for _ in range(2):
        samples = collector.collect()[0].samples
        assert [each.value for each in samples if each.labels["cell"] == "tp"] == [2]


def test_keys_that_were_popped_take_bounded_memory():
    tally = ff.Tally.binary(by="order")
    collector, hits, sizes = Collector(tally, name="model"), 0, []
    for start in range(0, 6000, 200):
        for key in range(start, start + 200):
            tally.add(1, 1, by=key)
            tally.pop(key)
        hits += sum(sample.value for sample in collector.collect()[0].samples)
        sizes.append(sys.getallocatedblocks())
    assert hits == 6000
    assert sizes[-1] - sizes[len(sizes) // 2] < 3000


def test_a_tally_of_auto_thresholds_is_refused():
    with pytest.raises(ValueError, match="give it a grid"):
        Collector(ff.Tally.scores(), name="model")


def samples(collector):
    return {
        (sample.name.split("_", 1)[1], *sorted(sample.labels.values())): sample.value
        for family in collector.collect()
        for sample in family.samples
        if sample.value
    }


@pytest.mark.parametrize("step", [None, timedelta(days=1)])
def test_a_relabel_lowers_no_counter_even_when_its_group_goes(step):
    tally = ff.Tally.binary(by="key", step=step)
    tally.add(False, True, by="a", at=step and 0)
    collector = Collector(tally, name="model")
    assert len(collector.collect()) == (2 if step else 1)
    tally.relabel(False, True, True, by="a", at=step and 0)
    expected = {("events_total", "a", "fp"): 1, ("events_total", "a", "tp"): 1}
    expected["retracted_total", "a", "fp"] = 1
    assert samples(Collector(pickle.loads(pickle.dumps(tally)), name="model")) == expected
    assert samples(Collector(tally, name="model", from_zero=True)) == {}
    tally.pop("a")
    assert samples(collector) == expected


def test_a_relabel_retracts_the_sums_of_a_calibration():
    tally = ff.Tally.calibration(bins=1)
    tally.add(False, 0.75)
    tally.relabel(False, True, 0.75)
    found = samples(Collector(tally, name="model"))
    assert found["brier_total",] - found["brier_retracted_total",] == 0.25**2
    assert found["events_total", "1.0"] - found["retracted_total", "1.0"] == 1


def test_keys_and_classes_are_both_labels():
    tally = ff.Tally.scores([0.5], class_axis=1, by="key")
    tally.add(1, [0.2, 0.8], by="a")
    assert scrape(Collector(tally, name="model"), "key", "class", "threshold") == {
        ("a", "0", "0.5"): [0, 0, 0, 1],
        ("a", "1", "0.5"): [1, 0, 0, 0],
    }


def test_a_collector_that_is_not_scraped_sums_the_departures_of_a_key():
    tally = ff.Tally.binary(by="key")
    collector = Collector(tally, name="x")
    for at in range(300):
        tally.add(1, 1, by=at % 2)
        tally.pop(at % 2)
    assert [len(each) <= 64 for each in tally._departed.values()] == [True]
    assert sum(sample.value for each in collector.collect() for sample in each.samples) == 300
