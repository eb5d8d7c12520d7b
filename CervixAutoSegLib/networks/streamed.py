"""A VB-Net's pass, rearranged for inference. It gives the logits of `VBNet.forward`.

The two widest levels flow through their layers a few slices at a time, which stay in the processor's cache
and are never all in memory. Unlike a sliding window, this computes no overlap and leaves no seam.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from CervixAutoSegLib.networks.fused import Fused, Step
from CervixAutoSegLib.networks.layers import Normalised
from CervixAutoSegLib.networks.vbnet import VBNet

CPU_SLAB_VOXELS, _GPU_SLAB_VOXELS = 2**18, 2**23
_THINNEST = 4  # slices: they are halved twice

Slabs = Iterable[Tensor]  # each (z, y, x, channel), from the first slice to the last
_Item = TypeVar("_Item")


class StreamedVBNet:
    """Level 0 has the image's voxels, and each further one half as many a side."""

    def __init__(self, folded: VBNet) -> None:
        down = [[*level.children()] for level in folded.down]
        (narrowing, middle, widening), *merging = map(_steps, reversed(folded.merge))
        self._stem = Fused(replace(Step.of(folded.stem), padding=(0, 0, 0)).paired())
        self._halving_of = [Fused(Step.of(halving)) for halving, _ in down]
        self._doubling_to = [Fused(Step.of(each)) for each in reversed(folded.up)]
        self._down = {n: _Residual(_steps(units), even=n < len(down)) for n, (_, units) in enumerate(down, 1)}
        self._up = {level: _Residual(steps, even=True) for level, steps in enumerate(merging, 1)}
        self._narrowing, self._middle = [*map(Fused, narrowing.of_inputs())], _Layer(middle.paired())
        self._widening = [*map(Fused, widening.of_outputs())]
        self._head = [*map(Fused, Step.of(folded.head, activated=False).of_inputs())]

    def __call__(self, image: Tensor) -> Slabs:
        """The logits of an image (z, y, x)."""
        most = CPU_SLAB_VOXELS if image.is_cpu else _GPU_SLAB_VOXELS
        slices = _THINNEST * max(most // image[:_THINNEST].numel(), 1)
        padded = pad(image, (1,) * 6)[..., None]

        def stem() -> Slabs:  # It is computed twice, as keeping it would take much memory.
            return (self._stem(padded[first : first + slices + 2]) for first in range(0, len(image), slices))

        skips = list(self._down[1](map(self._halving_of[0], stem())))
        below = self._narrow(2, torch.cat([*map(self._halving_of[1], skips)]))
        merged = self._merged(1, below.split(slices // _THINNEST), skips)
        return self._top(zip(map(self._doubling_to[0], merged), stem(), strict=True))

    def _narrow(self, level: int, features: Tensor) -> Tensor:
        """Down from `level` and back up to it, in one slab."""
        (features,) = self._down[level]([features])
        if level in self._up:
            below = self._narrow(level + 1, self._halving_of[level](features))
            (features,) = self._merged(level, [below], [features])
        return features

    def _merged(self, level: int, below: Slabs, skips: Slabs) -> Slabs:
        halves = zip(map(self._doubling_to[level], below), skips, strict=True)
        return self._up[level](torch.cat(each, dim=-1) for each in halves)

    def _top(self, halves: Iterable[tuple[Tensor, Tensor]]) -> Slabs:
        """The last residual unit and the head. It never joins the two halves, which would copy them."""
        waiting = deque[tuple[Tensor, Tensor]]()
        for neck in self._middle(_summed(self._narrowing, each) for each in _noted(halves, waiting)):
            widened = [
                widen(neck, half) for widen, half in zip(self._widening, waiting.popleft(), strict=True)
            ]
            yield _summed(self._head, widened)


class _Residual:
    def __init__(self, steps: Sequence[Step], *, even: bool) -> None:
        """`even` says that its rows are sure to have an even length."""
        self._inner = [_Layer(each.paired() if even else each) for each in steps[:-1]]
        self._last = Fused(steps[-1])

    def __call__(self, slabs: Slabs) -> Slabs:
        """The slabs may be overwritten."""
        waiting = deque[Tensor]()
        slabs = _noted(slabs, waiting)
        for layer in self._inner:
            slabs = layer(slabs)
        return (self._last(each, waiting.popleft()) for each in slabs)


class _Layer:
    """A convolution of slabs. A 3³ kernel gets a slice from each neighbour, or zeros at the ends."""

    def __init__(self, step: Step) -> None:
        self._reaches = bool(step.padding[0])
        self._fused = Fused(replace(step, padding=(0, *step.padding[1:])))

    def __call__(self, slabs: Slabs) -> Slabs:
        return map(self._fused, _with_neighbours(slabs) if self._reaches else slabs)


def _with_neighbours(slabs: Slabs) -> Slabs:
    first = next(slabs := iter(slabs))
    before = zeros = torch.zeros_like(first[:1])
    for own, after in pairwise(chain([first], slabs, [zeros])):
        yield torch.cat([before, own, after[:1]])
        before = own[-1:]


def _noted(items: Iterable[_Item], waiting: deque[_Item]) -> Iterator[_Item]:
    """`itertools.tee` would hold on to dozens of slabs."""
    for item in items:
        waiting.append(item)
        yield item


def _steps(residual: nn.Module) -> list[Step]:
    return [Step.of(each) for each in residual.modules() if isinstance(each, Normalised)]


def _summed(steps: Sequence[Fused], halves: Sequence[Tensor]) -> Tensor:
    return steps[1](halves[1], steps[0](halves[0]))
