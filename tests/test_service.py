"""The example service under uvicorn, scraped by a real Prometheus, all on loopback."""

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from datetime import timedelta
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import fourfold as ff
import numpy as np
import pytest

pytest.importorskip("fastapi")
pytest.importorskip("uvicorn")
client = pytest.importorskip("prometheus_client")
Collector = pytest.importorskip("fourfold.prometheus").Collector
parser = pytest.importorskip("prometheus_client.parser")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="stops servers by process group")

PROJECT = Path(__file__).resolve().parent.parent
PATIENCE = 90
EVENTS = {
    "tp": ("spam", "spam"),
    "fp": ("ham", "spam"),
    "fn": ("spam", "ham"),
    "tn": ("ham", "ham"),
}
NOTHING = dict.fromkeys(EVENTS, 0)


def documented_queries(position=0):
    page = (PROJECT / "docs" / "services.md").read_text(encoding="utf-8")
    block = re.findall(r"```promql\n(.*?)```", page, re.DOTALL)[position]
    return dict(re.findall(r"# (\w+)\n([^#]+)", block))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def connect(port):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE))


def request(connection, path, body=None, method=None):
    usual, data = ("GET", None) if body is None else ("POST", json.dumps(body))
    connection.request(method or usual, path, data, {"Content-Type": "application/json"})
    response = connection.getresponse()
    return response.status, response.read().decode()


def get(connection, path):
    status, text = request(connection, path)
    if status != 200:
        raise ConnectionError(f"{path} answered {status}: {text}")
    return text


def wait_for(expected, read):
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            found = read()
        except (OSError, http.client.HTTPException) as error:
            found = error
        if found == expected:
            return
        assert time.monotonic() < deadline, f"waited for {expected}, and last saw {found!r}"
        time.sleep(0.05)


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def service(port, folder):
    folder.mkdir()
    command = [sys.executable, "-m", "uvicorn", "feedback_service:app", "--workers=2"]
    command += [f"--app-dir={PROJECT / 'examples'}", "--host=127.0.0.1", f"--port={port}"]
    # uvicorn may wait out one whole health check before it replaces a dead worker.
    command += ["--timeout-keep-alive=600", "--timeout-worker-healthcheck=20", "--no-access-log"]
    with running(command, env=os.environ | {"PROMETHEUS_MULTIPROC_DIR": str(folder)}) as process:
        yield process


@contextlib.contextmanager
def both_workers(port):
    """An open connection to each worker, by its process id."""
    workers = {}

    def find_more():
        # A burst, because the worker that wakes first would take every lone connection.
        with contextlib.ExitStack() as burst:
            sockets = [burst.enter_context(connect(port)) for _ in range(8)]
            for connection in sockets:
                connection.connect()
            for connection in sockets:
                worker = json.loads(get(connection, "/recent"))["worker"]
                if worker not in workers:
                    workers[worker] = kept.enter_context(connect(port))
                    workers[worker].sock, connection.sock = connection.sock, None
        return len(workers)

    with contextlib.ExitStack() as kept:
        wait_for(2, find_more)
        yield workers


def send(connection, **cells):
    events = [
        dict(zip(["truth", "prediction"], EVENTS[cell], strict=True))
        for cell in Counter(cells).elements()
    ]
    for start in range(0, len(events), 7):
        assert request(connection, "/feedback", events[start : start + 7]) == (204, "")
    return Counter(cells)


def scrape(connection):
    families = parser.text_string_to_metric_families(get(connection, "/metrics"))
    return {sample.labels["cell"]: sample.value for family in families for sample in family.samples}


@contextlib.contextmanager
def prometheus(target, folder, label="cell"):
    """Yields a function from PromQL to the results, by one of their labels."""
    port = free_port()
    job = {"job_name": "feedback", "static_configs": [{"targets": [f"127.0.0.1:{target}"]}]}
    settings = folder / "prometheus.yml"
    settings.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}))

    def query(promql):
        with connect(port) as connection:
            answer = json.loads(get(connection, "/api/v1/query?" + urlencode({"query": promql})))
        results = answer["data"]["result"]
        return {row["metric"].get(label): float(row["value"][1]) for row in results}

    command = ["prometheus", f"--config.file={settings}", f"--storage.tsdb.path={folder / 'data'}"]
    with running([*command, f"--web.listen-address=127.0.0.1:{port}"]):
        yield query


def test_every_worker_gives_the_counts_of_all_and_none_is_lost_with_its_worker(tmp_path):
    port = free_port()
    with service(port, tmp_path / "counters"), both_workers(port) as workers:
        (first_id, first), (second_id, second) = workers.items()
        assert scrape(first) == NOTHING
        sent = send(first, tp=5, fp=1, fn=2, tn=9) + send(second, tp=1, fp=3, tn=4)

        batch = [{"truth": "spam", "prediction": label} for label in ("spam", "Spam")]
        status, message = request(first, "/feedback", batch)
        assert status == 422
        assert "Spam" in message

        wait_for(sent, lambda: scrape(first))
        assert scrape(second) == sent
        own = {"worker": second_id, "tp": 1, "fp": 3, "fn": 0, "tn": 4}
        assert json.loads(get(second, "/recent")) == own

        sent += send(first, fn=6)
        os.kill(first_id, signal.SIGTERM)
        wait_for(sent, lambda: scrape(second))


@pytest.mark.skipif(not shutil.which("prometheus"), reason="the prometheus program is not on PATH")
def test_the_documented_queries_are_exact_across_workers_and_restarts(tmp_path):
    queries = documented_queries()
    assert set(queries) == {"precision", "recall", "f1", "specificity"}

    def check(sent):
        tp, fp, fn, tn = (sent[cell] for cell in EVENTS)
        assert {name: query(promql)[None] for name, promql in queries.items()} == pytest.approx(
            {
                "precision": tp / (tp + fp),
                "recall": tp / (tp + fn),
                "f1": 2 * tp / (2 * tp + fp + fn),
                "specificity": tn / (tn + fp),
            },
            rel=1e-12,
        )

    def stored():
        return query("spam_filter_events_total")

    port = free_port()
    with prometheus(port, tmp_path) as query:
        with service(port, tmp_path / "first run"):
            with both_workers(port) as workers:
                (first_id, first), (_, second) = workers.items()
                wait_for(NOTHING, stored)
                # The workers see such different streams that neither alone gives the answer.
                sent = send(first, tp=15, fp=5, fn=50, tn=40)
                sent += send(second, tp=5, fp=75, fn=10, tn=800)
                wait_for(sent, stored)
                check(sent)
                os.kill(first_id, signal.SIGKILL)

            with both_workers(port) as workers:
                assert first_id not in workers
                for connection in workers.values():
                    sent += send(connection, tp=31, fp=2, fn=3, tn=11)
                wait_for(sent, stored)
                check(sent)
            assert query("resets(spam_filter_events_total[5m])") == NOTHING

        with service(port, tmp_path / "second run"), both_workers(port) as workers:
            wait_for(NOTHING, stored)
            later = send(next(iter(workers.values())), tp=100, fp=1, fn=7, tn=2)
            wait_for(later, stored)
            check(sent + later)


@contextlib.contextmanager
def fraud_service(port, database):
    """Yields a function that calls the service, which is killed with SIGKILL at the end."""
    command = [sys.executable, "-m", "uvicorn", "fraud_service:app", "--no-access-log"]
    command += [f"--app-dir={PROJECT / 'examples'}", "--host=127.0.0.1", f"--port={port}"]

    def call(path, body=None, method=None):
        with connect(port) as connection:
            status, text = request(connection, path, body, method)
        return json.loads(text) if status == 200 else status

    with running(command, env=os.environ | {"FRAUD_DATABASE": str(database)}):
        wait_for(True, lambda: isinstance(call("/alarms"), list))
        yield call


def test_the_fraud_service_gives_the_same_answers_after_it_is_killed(tmp_path):
    port, database, rng = free_port(), tmp_path / "fraud.db", np.random.default_rng(0)
    models, days, is_fraud = (
        rng.choice(["good", "poor"], 240),
        rng.integers(1, 4, 240),
        rng.random(240) < 0.5,
    )
    scores = np.where(models == "good", 0.45 + is_fraud / 2, 0.6) * rng.uniform(0.55, 1, 240)
    payments = [
        {"id": f"p{at}", "model": model, "score": score, "at": f"2024-03-0{day}T23:30:00+00:00"}
        for at, (model, score, day) in enumerate(zip(models, scores, days, strict=True))
    ]
    frauds = [{"id": payments[at]["id"]} for at in np.flatnonzero(is_fraud)]
    with fraud_service(port, database) as call:
        # The first is so old that it leaves the window, and its chargeback comes too late.
        old = payments[0] | {"id": "old", "model": "gone", "at": "2023-01-01T00:00:00Z"}
        assert {call("/predictions", each) for each in [old, *payments, *payments[:5]]} == {204}
        assert call("/predictions", old | {"id": "future", "at": "2999-01-01T00:00:00Z"}) == 422
        assert call("/chargebacks", {"id": "future"}) == 404
        assert call("/alarms") == []
        assert {call("/chargebacks", each) for each in [*frauds[:70], {"id": "old"}]} == {204}
        before = call("/days"), call("/alarms")
    with fraud_service(port, database) as call:
        assert (call("/days"), call("/alarms")) == before
        assert {call("/chargebacks", each) for each in frauds[60:]} == {204}
        rows = call("/days")
        assert call("/alarms") == ["poor"]
        assert call("/alarms?model=poor", method="DELETE") == 204
    with fraud_service(port, database) as call:
        assert (call("/days"), call("/alarms")) == (rows, [])
    exact = ff.sweep(is_fraud, scores, by={"day": days, "model": models})
    assert [(int(row["day"][-1]), row["model"]) for row in rows] == list(exact.labels)
    for name, result in ("precision", exact.at(0.5)), ("recall", exact.at(0.5)), ("roc_auc", exact):
        assert [row[name] for row in rows] == getattr(result, name).tolist()


def test_a_payment_that_is_retried_after_a_full_disk_counts_once(tmp_path):
    program = """if True:
        import contextlib, resource, sqlite3, sys
        import fraud_service as service

        payment = service.Prediction(id="p", model="m", score=0.9, at="2024-03-01T00:00:00Z")
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        for room in (0 if sys.argv[1] == "full" else limits[0]), limits[0]:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
            with contextlib.suppress(sqlite3.Error):
                service.predict(payment)
        print([row["payments"] for row in service.days()])
    """
    options = {"cwd": PROJECT / "examples", "capture_output": True, "text": True}
    options["env"] = os.environ | {"FRAUD_DATABASE": str(tmp_path / "fraud.db")}
    full, restarted = (
        subprocess.run([sys.executable, "-c", program, disk], **options)
        for disk in ("full", "free")
    )
    assert (full.returncode, full.stdout) == (1, "")
    assert "could not be saved" in full.stderr
    assert restarted.stdout == "[1]\n"


@pytest.mark.skipif(not shutil.which("prometheus"), reason="the prometheus program is not on PATH")
def test_prometheus_gives_losses_and_rates_after_relabels_and_keeps_keys_as_text(tmp_path):
    model, registry = 'v"2\\ {猫}\n', client.CollectorRegistry()
    decisions = ff.Tally.binary(threshold=0.5, by="model", step=timedelta(days=1))
    probabilities, event = (
        ff.Tally.calibration(by="model", bins=10),
        {"by": model, "at": time.time()},
    )
    # These come before the range, and are enough that `rate` cuts no series short at zero.
    probabilities.update([False], [0.6], by=model, frequency=[400])
    decisions.update([False] * 9, [0.9] * 9, **event)
    registry.register(Collector(decisions, name="fraud", from_zero=True))
    registry.register(Collector(probabilities, name="fraud_score"))
    server, _ = client.start_http_server(0, "127.0.0.1", registry)
    truth, scores = [True, False, True, False], [0.51, 0.55, 0.6, 0.58]
    with server, prometheus(server.server_port, tmp_path, "model") as query:

        def wait_for_totals(**totals):
            for name, total in totals.items():
                wait_for({model: total}, partial(query, f"sum by (model) (fraud_{name}_total)"))

        wait_for_totals(events=0, retracted=0, score_events=400)
        probabilities.update(truth, scores, by=model)
        decisions.update([False] * 8, [0.9] * 5 + [0.1] * 3, **event)
        wait_for_totals(events=8, score_events=404)
        decisions.relabel(False, True, [0.9] * 4 + [0.1] * 2, **event)
        decisions.relabel(True, False, 0.9, **event)
        wait_for_totals(events=15, retracted=7)
        queries = documented_queries(1) | documented_queries(2)
        found = {name: query(promql)[model] for name, promql in queries.items()}
        for name in "events", "retracted":
            assert query(f"sum by (model) (resets(fraud_{name}_total[5m]))") == {model: 0}
        server.shutdown()
    k = ff.calibration(truth, scores)
    assert found == pytest.approx(
        {"log_loss": k.log_loss, "brier": k.brier, "recall": 3 / 5, "precision": 3 / 5}, rel=1e-9
    )
