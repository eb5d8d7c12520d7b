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
    def __init__(self, folded: VBNet) -> None:
        down = [(level.get_submodule("0"), level.get_submodule("1")) for level in folded.down]
        *merging, (narrowing, middle, widening) = map(_steps, folded.merge)
        self._stem = Fused(replace(Step.of(folded.stem), padding=(0, 0, 0)).paired())
        self._halvings = [Fused(Step.of(halving)) for halving, _ in down]
        self._down = [_Residual(_steps(units), even=units is not down[-1][1]) for _, units in down]
        self._doublings = [Fused(Step.of(each)) for each in folded.up]
        self._up = [_Residual(steps, even=True) for steps in merging]
        self._narrowing, self._middle = [*map(Fused, narrowing.of_inputs())], _Layer(middle.paired())
        self._widening = [*map(Fused, widening.of_outputs())]
        self._head = [*map(Fused, Step.of(folded.head, activated=False).of_inputs())]

    def __call__(self, image: Tensor) -> Slabs:
        """The logits of an image (z, y, x)."""
        most = CPU_SLAB_VOXELS if image.is_cpu else _GPU_SLAB_VOXELS
        slices, padded = (
            _THINNEST * max(most // image[:_THINNEST].numel(), 1),
            pad(image, (1,) * 6)[..., None],
        )

        def stem() -> Slabs:  # Computing it twice is quicker than keeping it.
            return (self._stem(padded[first : first + slices + 2]) for first in range(0, len(image), slices))

        skips = [list(self._down[0](map(self._halvings[0], stem())))]
        features = [torch.cat([*map(self._halvings[1], skips[0])])]
        for level in (1, 2):
            skips.append(features := list(self._down[level](features)))
            features = [self._halvings[level + 1](features[0])]
        features = list(self._down[3](features))
        for level in (0, 1):
            features = list(self._merged(level, features, skips.pop()))
        wide = self._merged(2, features[0].split(slices // _THINNEST), skips.pop())
        return self._top(zip(map(self._doublings[3], wide), stem(), strict=True))

    def _merged(self, level: int, below: Slabs, skips: Slabs) -> Slabs:
        halves = zip(map(self._doublings[level], below), skips, strict=True)
        return self._up[level](torch.cat(each, dim=-1) for each in halves)

    def _top(self, halves: Iterable[tuple[Tensor, Tensor]]) -> Slabs:
        """The last residual unit and the head. Joining the two halves would take a fifth of their time."""
        waiting = deque[tuple[Tensor, Tensor]]()
        for neck in self._middle(_summed(self._narrowing, each) for each in _noted(halves, waiting)):
            widened = [
                widen(neck, half) for widen, half in zip(self._widening, waiting.popleft(), strict=True)
            ]
            yield _summed(self._head, widened)


class _Residual:
    def __init__(self, steps: Sequence[Step], *, even: bool) -> None:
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
