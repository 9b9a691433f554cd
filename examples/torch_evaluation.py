"""Evaluate a network on several processes, with the result of one. See docs/training.md.

python examples/torch_evaluation.py 2
"""

import sys
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
from fourfold.torch import Metrics
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

CLASSES, ROWS = 20, 1001
NAMES = ["accuracy", "macro.f1", "macro.roc_auc", "log_loss", "ece"]


def made_up_rows() -> TensorDataset:
    random = torch.Generator().manual_seed(0)
    truth = torch.randint(CLASSES, (ROWS,), generator=random)
    noise = torch.randn(ROWS, CLASSES, generator=random)
    return TensorDataset(noise + 2 * torch.eye(CLASSES)[truth], truth)


def evaluate(rank: int, processes: int, meeting_point: str) -> None:
    dist.init_process_group("gloo", meeting_point, rank=rank, world_size=processes)
    model = torch.nn.Linear(CLASSES, CLASSES, bias=False)
    torch.nn.init.eye_(model.weight)
    data = made_up_rows()
    # The sampler repeats rows to make the shares equal, and `rows` leaves those out.
    metrics = Metrics(NAMES, classes=CLASSES, logits=True, rows=len(data))
    for features, truth in DataLoader(data, batch_size=64, sampler=DistributedSampler(data)):
        metrics.update(model(features), truth)
    values = metrics.compute()
    if rank == 0:
        print(", ".join(f"{name} {value:.6f}" for name, value in values.items()))
    dist.destroy_process_group()


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(evaluate, (count, Path(folder, "meeting").as_uri()), count)
