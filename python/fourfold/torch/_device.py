"""Finds the predicted classes where the scores are, so that only labels leave a GPU."""

from __future__ import annotations

import torch
from torch import Tensor


def predicted(scores: Tensor, truth: Tensor, axis: int, top_k: int) -> Tensor:
    """Gives what `confusion` predicts for each row, or -1 where it would refuse the scores."""
    highest, classes = scores.max(axis)
    if top_k > 1:
        scores = scores.movedim(axis, -1)
        places = torch.arange(scores.shape[-1], device=scores.device)
        # A truth outside the classes is skipped or refused later, and any place will do for it.
        place = truth.to(scores.device, torch.int64).clamp(0, len(places) - 1)[..., None]
        own = scores.gather(-1, place)
        # `torch.topk` orders equal scores as it likes, and `confusion` ranks the first higher.
        ahead = torch.where(places < place, scores >= own, scores > own).sum(-1)
        classes = torch.where(ahead < top_k, place[..., 0], classes)
    # The highest score is NaN if any of the row's is.
    return torch.where(highest < torch.inf, classes, -1)
