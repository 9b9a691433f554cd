"""Evaluate a network on several processes, with exactly the result of one. See docs/services.md.

python examples/torch_evaluation.py 2
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import fourfold as ff
import torch
import torch.distributed as dist

CLASSES, BATCHES = 20, 30


def batch(number: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Made-up rows, which stand in for a data loader."""
    random = torch.Generator().manual_seed(number)
    truth = torch.randint(CLASSES, (64,), generator=random)
    noise = torch.randn(64, CLASSES, generator=random)
    return noise + 2 * torch.nn.functional.one_hot(truth, CLASSES), truth


def evaluate(rank: int, workers: int, meeting_point: str) -> None:
    dist.init_process_group("gloo", meeting_point, rank=rank, world_size=workers)
    torch.manual_seed(0)
    model = torch.nn.Linear(CLASSES, CLASSES)
    torch.nn.init.eye_(model.weight)
    tallies: list[ff.Tally[Any]] = [
        ff.Tally.multiclass(range(CLASSES), class_axis=1),
        ff.Tally.multiclass(range(CLASSES), class_axis=1, top_k=5),
        ff.Tally.calibration(class_axis=1, logits=True),
    ]
    # Not a DistributedSampler, which repeats rows to make the shares equal.
    for number in range(rank, BATCHES, workers):
        features, truth = batch(number)
        logits = model(features)
        for tally in tallies:
            tally.update(truth, logits)

    snapshots: list[Any] = [None] * workers
    dist.all_gather_object(snapshots, [tally.snapshot() for tally in tallies])
    top_one, top_five, calibration = (sum(each) for each in zip(*snapshots, strict=True))
    if rank == 0:
        print(f"rows {top_one.total}, macro F1 {top_one.macro.f1}, top-5 {top_five.accuracy}")
        print(f"log loss {calibration.log_loss}, ECE {calibration.ece}")
    dist.destroy_process_group()


if __name__ == "__main__":
    processes = int(sys.argv[1]) if sys.argv[1:] else 2
    with tempfile.TemporaryDirectory() as folder:
        arguments = processes, Path(folder, "meeting").as_uri()
        torch.multiprocessing.spawn(evaluate, arguments, processes)
