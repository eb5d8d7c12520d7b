"""The processes that train together under torchrun. Without it, the team is this process alone."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

from CervixAutoSegLib.networks.hardware import best_device

Value = TypeVar("Value")
_PATIENCE = timedelta(days=1)  # The others wait while the first reads the whole archive.


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def from_leader(self, value: Value | None) -> Value:
        """What the first process passed."""
        held: list[Any] = [value]
        if self.size > 1:
            distributed.broadcast_object_list(held, device=torch.device("cpu"))
        return held[0]

    def together(self, network: nn.Module) -> nn.Module:
        """`network`, with its gradients averaged over the team."""
        return DistributedDataParallel(network) if self.size > 1 else network


@contextmanager
def join_team() -> Iterator[Team]:
    device = best_device()
    if not (distributed.is_available() and int(os.environ.get("WORLD_SIZE", 1)) > 1):
        yield Team(device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ["LOCAL_RANK"])))
    backends = "cpu:gloo,cuda:nccl" if device.type == "cuda" and distributed.is_nccl_available() else "gloo"
    distributed.init_process_group(backends, timeout=_PATIENCE)
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
