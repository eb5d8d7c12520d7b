"""Muon for the inner kernels and AdamW for the rest, as one optimiser.

Muon (Jordan et al. 2024) makes each update of a kernel orthogonal, so that its weak directions learn as fast
as its strong ones. torch's own takes only matrices, and needs bfloat16, which most CPUs can only emulate.
"""

from typing import Any

import torch
from torch import Tensor, nn

from CervixAutoSegLib.networks.hardware import has_bfloat16
from CervixAutoSegLib.training.effort import Effort

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # Jordan's: a few steps bring every singular value near 1
_NEWTON_SCHULZ_STEPS = 4
_WEIGHT_DECAY = 0.02
_HEAD_BOOST = 3  # The last layer starts at "nothing here", and must grow before anything is drawn.


class Optimiser:
    def __init__(self, network: nn.Module, effort: Effort) -> None:
        self._effort = effort
        kernels = [each for each in network.parameters() if each.ndim > 1]
        self._kernels = kernels[1:-1] if effort.kernel_rate else []  # neither the first layer nor the last
        self._momenta = [torch.zeros_like(each) for each in self._kernels]
        head = kernels[-1:] if effort.kernel_rate else []
        others = [each for each in network.parameters() if id(each) not in map(id, self._kernels + head)]
        groups = [{"params": others, "boost": 1}, {"params": head, "boost": _HEAD_BOOST}]
        self._adam = torch.optim.AdamW(groups, weight_decay=0 if effort.plain else _WEIGHT_DECAY, fused=True)

    @torch.no_grad()
    def step(self, pace: float) -> None:
        """`pace` is the share of the full learning rates. A kernel turns, and keeps its length."""
        for group in self._adam.param_groups:
            group["lr"] = pace * self._effort.learning_rate * group["boost"]
        self._adam.step()
        for kernel, momentum in zip(self._kernels, self._momenta, strict=True):
            if (gradient := kernel.grad) is not None:
                momentum.lerp_(gradient, 1 - _MOMENTUM)
                update, length = _orthogonal(gradient.lerp(momentum, _MOMENTUM)), kernel.norm()
                kernel.sub_(update * (pace * self._effort.kernel_rate * length / len(kernel) ** 0.5))
                kernel.mul_(length / kernel.norm())

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "momenta": self._momenta}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        for own, saved in zip(self._momenta, state["momenta"], strict=True):
            own.copy_(saved)


def _orthogonal(update: Tensor) -> Tensor:
    """As a matrix with a row for each filter. Channels are last in memory, so nothing is copied."""
    stored = update.movedim(1, -1)
    matrix = stored.flatten(1)
    is_tall = len(matrix) > matrix.shape[1]
    matrix = (matrix.T if is_tall else matrix) / (matrix.norm() + 1e-12)
    matrix, (a, b, c) = matrix.bfloat16() if has_bfloat16(update.device) else matrix, _NEWTON_SCHULZ
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return (matrix.T if is_tall else matrix).reshape(stored.shape).movedim(-1, 1).float()
