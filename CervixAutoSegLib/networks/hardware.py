"""Which device, number format and memory layout the networks run in."""

import ctypes
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import torch
from torch import nn

# On Linux, torch then asks for huge pages. A large tensor takes many more faults in small ones.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
if sys.platform == "linux":  # Or glibc hands each slab's memory back, and the next is slow to get it again.
    _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
    ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
    ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)


_Result = TypeVar("_Result")
# Only some of torch's failures to allocate have a type of their own.
_CPU_IS_FULL = re.compile("DefaultCPUAllocator|bad_alloc")
_GPU_IS_FULL = re.compile("out of memory|STATUS_ALLOC_FAILED")


def best_device(*, on_cpu: bool = False) -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() and not on_cpu else "cpu")


def wherever_it_fits(work: Callable[[bool], _Result], *, on_cpu: bool) -> tuple[_Result, bool]:
    """`work(on_cpu)`, and again on the CPU if the GPU is full; and whether that happened."""
    try:
        return work(on_cpu), False
    except RuntimeError as error:
        if _CPU_IS_FULL.search(str(error)):
            raise MemoryError from error
        if on_cpu or not _GPU_IS_FULL.search(str(error)):
            raise
    torch.cuda.empty_cache()  # Only now has the traceback let go of the tensors.
    return wherever_it_fits(work, on_cpu=True)[0], True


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
