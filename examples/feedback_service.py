"""A spam filter's feedback service, whose workers share one port. See docs/services.md.

export PROMETHEUS_MULTIPROC_DIR=$(mktemp -d)
uvicorn --app-dir examples feedback_service:app --workers 2
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import fourfold as ff
from fastapi import FastAPI, HTTPException, Response
from fourfold.prometheus import Collector
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from pydantic import BaseModel

tally = ff.Tally.binary(pos_label="spam", neg_label="ham", window=timedelta(minutes=5))
all_workers = CollectorRegistry()
MultiProcessCollector(all_workers)  # type: ignore[no-untyped-call]


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    with Collector(tally, name="spam_filter").share():
        yield


app = FastAPI(lifespan=lifespan)


class Feedback(BaseModel):
    truth: str
    prediction: str


@app.post("/feedback", status_code=204)
async def feedback(events: list[Feedback]) -> None:
    """Count a batch, or none of it if one label is wrong."""
    try:
        tally.update([event.truth for event in events], [event.prediction for event in events])
    except ValueError as error:
        raise HTTPException(422, str(error)) from error


@app.get("/recent")
async def recent() -> dict[str, int | float]:
    """The last five minutes of the one worker that answers."""
    counts = tally.snapshot()
    return {
        "worker": os.getpid(),
        "tp": counts.tp,
        "fp": counts.fp,
        "fn": counts.fn,
        "tn": counts.tn,
    }


@app.get("/metrics")
def metrics() -> Response:
    """The counters of all workers, past and present, whichever worker answers."""
    return Response(generate_latest(all_workers), media_type=CONTENT_TYPE_LATEST)
