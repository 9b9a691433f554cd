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
from pathlib import Path
from urllib.parse import urlencode

import fourfold as ff
import pytest

pytest.importorskip("fastapi")
pytest.importorskip("uvicorn")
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


def request(connection, path, body=None):
    method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
    connection.request(method, path, data, {"Content-Type": "application/json"})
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
def fraud_service(port, checkpoint):
    command = [sys.executable, "-m", "uvicorn", "fraud_service:app", "--no-access-log"]
    command += [f"--app-dir={PROJECT / 'examples'}", "--host=127.0.0.1", f"--port={port}"]

    def call(path, body=None):
        with connect(port) as connection:
            return request(connection, path, body)

    with running(command, env=os.environ | {"FRAUD_CHECKPOINT": str(checkpoint)}) as process:
        wait_for(200, lambda: call("/counts")[0])
        yield call
        process.terminate()
        process.wait(PATIENCE)


def outcome(model, merchant, is_fraud, score):
    return {"model": model, "merchant": merchant, "is_fraud": is_fraud, "score": score}


def test_counts_by_model_and_merchant_outlive_a_restart(tmp_path):
    port, checkpoint = free_port(), tmp_path / "counts.pickle"
    for merchant in "m1", "m2":
        with fraud_service(port, checkpoint) as call:
            assert call("/outcome", outcome("v1", "m1", True, 0.9))[0] == 204
            assert call("/outcome", outcome("v2", merchant, False, 0.9))[0] == 204
            assert call("/outcome", outcome("v2", merchant, False, 7))[0] == 422
            rows = json.loads(call("/counts")[1])
    assert [tuple(row.values()) for row in rows] == [
        ("v1", "m1", 2, 0, 0, 0),
        ("v2", "m1", 0, 1, 0, 0),
        ("v2", "m2", 0, 1, 0, 0),
    ]


@pytest.mark.skipif(not shutil.which("prometheus"), reason="the prometheus program is not on PATH")
def test_prometheus_gives_the_losses_of_a_range_and_keeps_keys_as_text(tmp_path):
    port, model, queries = free_port(), 'v"2\\ {猫}\n', documented_queries(1)
    truth, scores = [True, False, True, False], [0.51, 0.55, 0.6, 0.58]

    def events():
        return query("sum by (model) (fraud_events_total{merchant='m1'})")

    with fraud_service(port, tmp_path / "counts.pickle") as call:
        # Before the range, and enough that `rate` does not cut any series short at zero.
        for _ in range(400):
            call("/outcome", outcome(model, "m1", False, 0.6))
        with prometheus(port, tmp_path, "model") as query:
            wait_for({model: 400}, events)
            for event in zip(truth, scores, strict=True):
                call("/outcome", outcome(model, "m1", *event))
            wait_for({model: 404}, lambda: query("sum by (model) (fraud_score_events_total)"))
            wait_for({model: 404}, events)
            found = {name: query(promql)[model] for name, promql in queries.items()}
    k = ff.calibration(truth, scores)
    assert found == pytest.approx({"log_loss": k.log_loss, "brier": k.brier}, rel=1e-9)
