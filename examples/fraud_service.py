"""A service that watches fraud models, whose truth comes days later as chargebacks.

FRAUD_DATABASE=fraud.db uvicorn --app-dir examples fraud_service:app

SQLite joins each chargeback to its payment, and is the only thing that is saved. The tallies and
the alarms are rebuilt from it at each start, so a crash loses nothing that was answered. Run one
worker: each process would have tallies of its own.
"""

import logging
import math
import os
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Annotated

import fourfold as ff
from fastapi import FastAPI, HTTPException, Response
from fourfold.prometheus import Collector
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from pydantic import AwareDatetime, BaseModel, Field

THRESHOLD = 0.5
LEAST_RECALL = 0.9
DAY, WINDOW = timedelta(days=1), timedelta(days=90)

database = sqlite3.connect(os.environ["FRAUD_DATABASE"], check_same_thread=False)
database.executescript("""
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS payments (id TEXT PRIMARY KEY, model TEXT, score REAL, at REAL);
    CREATE TABLE IF NOT EXISTS chargebacks (id TEXT PRIMARY KEY, is_reviewed INTEGER DEFAULT 0);
""")
# This keeps the database, the tallies and the alarms in step.
lock = threading.Lock()

decisions = ff.Tally.binary(threshold=THRESHOLD, by="model", window=WINDOW, step=DAY)
curves = ff.Tally.scores(by="model", window=WINDOW, step=DAY)
alarms: dict[str, ff.Monitor] = defaultdict(lambda: ff.Monitor("recall", at_least=LEAST_RECALL))


@contextmanager
def transaction() -> Iterator[None]:
    """An error inside this block takes its rows back out of the database."""
    with lock, database:
        yield
        try:
            database.commit()
        except sqlite3.Error:
            # The tallies have the event already, and would count it again when it is retried.
            logging.exception("an event could not be saved; the next start counts what was")
            os._exit(1)


def watch(model: str, score: float) -> None:
    """Each chargeback is one more fraud, which the model caught or missed."""
    alarms[model].update(ff.count([True], [score], threshold=THRESHOLD))


def rebuild() -> None:
    payments = database.execute(
        "SELECT id IN (SELECT id FROM chargebacks), score, model, at FROM payments "
        "WHERE at >= (SELECT max(at) FROM payments) - ?",
        [WINDOW.total_seconds()],
    )
    while batch := payments.fetchmany(100_000):
        is_fraud, scores, models, times = map(list, zip(*batch, strict=True))
        for tally in decisions, curves:
            tally.update(is_fraud, scores, by=models, at=times)
    for model, score in database.execute(
        "SELECT model, score FROM chargebacks JOIN payments USING (id) "
        "WHERE NOT is_reviewed ORDER BY chargebacks.rowid"
    ):
        watch(model, score)


rebuild()
registry = CollectorRegistry()
registry.register(Collector(decisions, name="fraud", from_zero=True))
app = FastAPI()


class Prediction(BaseModel):
    id: str
    model: str
    score: Annotated[float, Field(ge=0, le=1)]
    at: AwareDatetime


class Chargeback(BaseModel):
    id: str


@app.post("/predictions", status_code=204)
def predict(payment: Prediction) -> None:
    """A payment counts as honest until it is charged back. Sending it again changes nothing."""
    row = payment.id, payment.model, payment.score, payment.at.timestamp()
    with transaction():
        if database.execute("INSERT OR IGNORE INTO payments VALUES (?, ?, ?, ?)", row).rowcount:
            try:
                for tally in decisions, curves:
                    tally.add(False, payment.score, by=payment.model, at=row[3])
            except ValueError as error:
                raise HTTPException(422, str(error)) from error


@app.post("/chargebacks", status_code=204)
def charge_back(chargeback: Chargeback) -> None:
    """Only the first chargeback of a payment counts."""
    key = [chargeback.id]
    with transaction():
        found = database.execute("SELECT model, score, at FROM payments WHERE id = ?", key)
        if (payment := found.fetchone()) is None:
            raise HTTPException(404, "no payment has this id; send its prediction first")
        if database.execute("INSERT OR IGNORE INTO chargebacks (id) VALUES (?)", key).rowcount:
            model, score, at = payment
            for tally in decisions, curves:
                tally.relabel(False, True, score, by=model, at=at)
            watch(model, score)


@app.get("/days")
def days() -> list[dict[str, object]]:
    """The last days look worse than they are until their chargebacks are in."""
    with lock:
        counts, sweeps = decisions.history(DAY), curves.history(DAY)
    metrics = {"precision": counts.precision, "recall": counts.recall, "roc_auc": sweeps.roc_auc}
    totals = counts.total.tolist()
    return [
        {"day": start.date(), "model": model, "payments": totals[row]}
        | {name: None if math.isnan(each[row]) else each[row] for name, each in metrics.items()}
        for row, (start, model) in enumerate(counts.labels)
    ]


@app.get("/alarms")
def raised_alarms() -> list[str]:
    """The models whose recall has fallen."""
    with lock:
        return sorted(model for model, monitor in alarms.items() if monitor.alarm)


@app.delete("/alarms", status_code=204)
def clear_alarm(model: str) -> None:
    with transaction():
        database.execute(
            "UPDATE chargebacks SET is_reviewed = 1 WHERE NOT is_reviewed "
            "AND (SELECT model FROM payments WHERE payments.id = chargebacks.id) = ?",
            [model],
        )
        alarms.pop(model, None)


@app.get("/metrics")
def metrics() -> Response:
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
