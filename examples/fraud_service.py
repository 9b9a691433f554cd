"""A service that counts by model and merchant, and keeps its counts across a restart.

FRAUD_CHECKPOINT=counts.pickle uvicorn --app-dir examples fraud_service:app
"""

import asyncio
import os
import pickle
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import fourfold as ff
from fastapi import FastAPI, HTTPException, Response
from fourfold.prometheus import Collector
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from pydantic import BaseModel

CHECKPOINT = Path(os.environ["FRAUD_CHECKPOINT"])

decisions = ff.Tally.binary(threshold=0.5, by=("model", "merchant"), max_groups=10_000)
probabilities = ff.Tally.calibration(by="model", bins=10)
if CHECKPOINT.exists():
    decisions, probabilities = pickle.loads(CHECKPOINT.read_bytes())

registry = CollectorRegistry()
registry.register(Collector(decisions, name="fraud"))
registry.register(Collector(probabilities, name="fraud_score"))


def save() -> None:
    # Renamed into place, so that a crash meanwhile leaves the last checkpoint whole.
    draft = CHECKPOINT.with_suffix(".new")
    draft.write_bytes(pickle.dumps((decisions, probabilities)))
    draft.replace(CHECKPOINT)


async def keep_saving() -> None:
    while True:
        await asyncio.sleep(10)
        save()


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    saver = asyncio.create_task(keep_saving())
    yield
    saver.cancel()
    save()


app = FastAPI(lifespan=lifespan)


class Outcome(BaseModel):
    model: str
    merchant: str
    is_fraud: bool
    score: float


@app.post("/outcome", status_code=204)
async def outcome(event: Outcome) -> None:
    if not 0 <= event.score <= 1:
        raise HTTPException(422, "score must be a probability")
    try:
        decisions.add(event.is_fraud, event.score, by=(event.model, event.merchant))
    except ValueError as error:
        raise HTTPException(422, str(error)) from error
    probabilities.add(event.is_fraud, event.score, by=event.model)


@app.get("/counts")
async def counts() -> list[dict[str, Any]]:
    table = decisions.snapshot()
    return [
        dict(zip(table.names, label, strict=True))
        | {cell: getattr(table[label], cell) for cell in ("tp", "fp", "fn", "tn")}
        for label in table
    ]


@app.get("/metrics")
def metrics() -> Response:
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
