"""Which device, number format and memory layout the networks run in."""

import os
from functools import cache

import torch
from torch import nn

# On Linux, torch then asks for huge pages. A large tensor takes many more faults in small ones.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware itself computes in bfloat16; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # The second test fails where ONEDNN_MAX_CPU_ISA forbids the instructions.
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def channels_last(network: nn.Module) -> nn.Module:
    """Lay the kernels out as the fast convolutions of oneDNN and cuDNN want them."""
    for weights in network.parameters():
        if layout := {4: torch.channels_last, 5: torch.channels_last_3d}.get(weights.ndim):
            weights.data = weights.data.to(memory_format=layout)
    return network
