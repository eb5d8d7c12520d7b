"""The loss, and one network's gradients for a batch."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from CervixAutoSegLib.networks.hardware import has_bfloat16
from CervixAutoSegLib.training.patches import Batch
from CervixAutoSegLib.training.team import Team

_LARGEST_GRADIENT = 2.0
_SMOOTHING_VOXELS = 10.0  # makes an absent structure, rightly not drawn, score 1
_ENTROPY_WEIGHT = 5.0  # a mean over mostly empty voxels is small beside Dice


def dice_and_cross_entropy(logits: Tensor, labels: Tensor, known: Tensor) -> Tensor:
    """Over the known voxels.

    Half of the Dice term is pooled over the batch, so that drawing where nothing is costs something. Half
    is by patch, so that a small structure counts as much as a large one.
    """
    voxels = (2, 3, 4)
    truth, known = (labels * known).float(), known.float()
    drawn = logits.sigmoid() * known
    overlap, present = (drawn * truth).sum(voxels), truth.sum(voxels)
    total = drawn.sum(voxels) + present
    pooled = (2 * overlap.sum(0) + _SMOOTHING_VOXELS) / (total.sum(0) + _SMOOTHING_VOXELS)
    shown = present > 5 * _SMOOTHING_VOXELS
    by_patch = ((1 - 2 * overlap / (total + 1)) * shown).sum() / shown.sum().clamp(min=1)
    entropy = binary_cross_entropy_with_logits(logits, truth, known, reduction="sum")
    return (1 - pooled.mean() + by_patch) / 2 + _ENTROPY_WEIGHT * entropy / known.sum().clamp(min=1)


def dice_loss(logits: Tensor, labels: Tensor, known: Tensor) -> Tensor:
    """The papers' objective: one minus each image's Dice, which is 1 where both are rightly empty."""
    truth, drawn, voxels = labels * known, logits.sigmoid() * known, (2, 3, 4)
    return 1 - ((2 * (drawn * truth).sum(voxels) + 1) / (drawn.sum(voxels) + truth.sum(voxels) + 1)).mean()


def gradient_step(
    network: nn.Module, example: Batch, team: Team, *, plain: bool
) -> Callable[[Batch], Tensor]:
    """A function that sets the network's gradients for a batch shaped like `example`, and gives the loss.

    These networks are so small that launching their kernels takes a GPU longer than running them, so
    there the whole pass is recorded once and replayed.
    """
    backpropagate = partial(_backpropagate, team.together(network), plain=plain)
    if not example.image.is_cuda or team.size > 1 or plain:  # Thirty recordings would not fit in memory.
        return backpropagate
    held = Batch(*(part.clone() for part in example))
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        backpropagate(held)  # cuDNN picks its kernels, which it cannot do while being recorded
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph, stream=stream):
        loss = backpropagate(held)

    def replay(batch: Batch) -> Tensor:
        for place, part in zip(held, batch, strict=True):
            place.copy_(part)
        graph.replay()
        return loss.clone()

    return replay


@torch.no_grad()
def loss_on(network: nn.Module, batches: Sequence[Batch], *, plain: bool) -> float:
    """The mean loss as at inference, leaving the network as it was."""
    network.eval()
    losses = torch.stack([_loss(network, batch, plain=plain) for batch in batches])
    network.train()
    return losses.mean().item()


def _backpropagate(network: nn.Module, batch: Batch, *, plain: bool) -> Tensor:
    network.zero_grad()
    loss = _loss(network, batch, plain=plain)
    loss.backward()
    if not plain:
        nn.utils.clip_grad_norm_(network.parameters(), _LARGEST_GRADIENT)
    return loss.detach()


def _loss(network: nn.Module, batch: Batch, *, plain: bool) -> Tensor:
    device = batch.image.device
    halved = has_bfloat16(device) and not plain
    with torch.autocast(device.type, torch.bfloat16, enabled=halved, cache_enabled=False):
        logits = network(batch.image)
    return (dice_loss if plain else dice_and_cross_entropy)(logits.float(), batch.labels, batch.known)
