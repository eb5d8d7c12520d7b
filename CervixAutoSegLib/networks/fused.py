"""A convolution for inference, together with the sum and the ReLU that follow it.

On a CPU the three are one call of oneDNN. Left to itself, torch reads and writes every feature again for
each, and in float32 passes small and 1³ convolutions to a routine that is several times slower.
"""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import conv3d, conv_transpose3d, pad

_LANES = 16  # output channels that one vector instruction computes
_ONES, _ZEROS = (1, 1, 1), (0, 0, 0)
_ONEDNN = torch.ops.mkldnn


@dataclass(frozen=True, eq=False)
class Step:
    kernel: Tensor
    bias: Tensor
    activated: bool = True
    stride: tuple[int, ...] = _ONES
    padding: tuple[int, ...] = _ZEROS
    transposed: bool = False
    in_pairs: bool = False  # it computes two neighbouring voxels at a time

    @classmethod
    def of(cls, layer: nn.Module, *, activated: bool = True) -> Self:
        """From a module that holds one convolution, and no normalisation that is not folded."""
        (own,) = (each for each in layer.modules() if isinstance(each, nn.Conv3d | nn.ConvTranspose3d))
        assert own.bias is not None
        assert not isinstance(own.padding, str)
        return cls(own.weight.detach(), own.bias.detach(), activated, own.stride, own.padding, own.transposed)

    def of_inputs(self) -> tuple[Self, Self]:
        """For each half of the input channels; the second is to add the first's result."""
        first, second = self.kernel.chunk(2, dim=1)
        return replace(self, kernel=first, bias=0 * self.bias, activated=False), replace(self, kernel=second)

    def of_outputs(self) -> list[Self]:
        """For each half of the output channels."""
        halves = zip(self.kernel.chunk(2), self.bias.chunk(2), strict=True)
        return [replace(self, kernel=kernel, bias=bias) for kernel, bias in halves]

    def paired(self) -> Self:
        """For rows of an even length. Where a 3³ kernel has few channels, pairs fill the idle lanes."""
        outputs, inputs, *sides = self.kernel.shape
        if sides != [3, 3, 3] or (2 * outputs > _LANES and inputs > 1):
            return self
        kernel = torch.cat([pad(self.kernel, (0, 1)), pad(self.kernel, (1, 0))])
        step = replace(self, kernel=kernel, bias=self.bias.repeat(2), stride=(1, 1, 2), in_pairs=True)
        if inputs == 1 and not any(self.padding):  # An instruction takes two input channels too.
            return replace(step, kernel=kernel[:, 0].unflatten(-1, (2, 2)).movedim(-1, 1), stride=_ONES)
        return step


class Fused:
    def __init__(self, step: Step) -> None:
        self._step, self._kernel = step, step.kernel.contiguous(memory_format=torch.channels_last_3d)
        self._by_onednn = has_onednn(step.kernel)
        if self._by_onednn:
            usual_shape = (1, step.kernel.shape[not step.transposed], 16, 64, 64)  # The layout suits any.
            reorder = (
                _ONEDNN._reorder_convolution_transpose_weight
                if step.transposed
                else _ONEDNN._reorder_convolution_weight
            )
            self._kernel = reorder(self._kernel, *self._geometry, usual_shape)

    def __call__(self, features: Tensor, plus: Tensor | None = None) -> Tensor:
        """Features are (z, y, x, channel). `plus` may be overwritten."""
        step, run = self._step, self._onednn if self._by_onednn else self._plain
        if step.in_pairs:
            features = _with_channels(features, step.kernel.shape[1])
        result = run(_as_batch(features), None if plus is None else _as_batch(plus))[0].movedim(0, -1)
        return _with_channels(result, len(step.bias) // 2) if step.in_pairs else result

    @property
    def _geometry(self) -> tuple[object, ...]:
        return self._step.padding, *[_ZEROS] * self._step.transposed, self._step.stride, _ONES, 1

    def _onednn(self, features: Tensor, plus: Tensor | None) -> Tensor:
        step = self._step
        arguments = features, self._kernel, step.bias, *self._geometry
        if plus is not None:
            after = "relu" if step.activated else None
            return _ONEDNN._convolution_pointwise_.binary(plus, *arguments, "add", 1.0, after, [], "")
        convolve = (
            _ONEDNN._convolution_transpose_pointwise if step.transposed else _ONEDNN._convolution_pointwise
        )
        return convolve(*arguments, "relu" if step.activated else "none", [], "")

    def _plain(self, features: Tensor, plus: Tensor | None) -> Tensor:
        step = self._step
        convolve = conv_transpose3d if step.transposed else conv3d
        result = convolve(features, self._kernel, step.bias, step.stride, step.padding)
        result = result if plus is None else result.add_(plus)
        return result.relu_() if step.activated else result


def has_onednn(like: Tensor) -> bool:
    if not (like.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    return like.dtype == torch.float32 or _ONEDNN._is_mkldnn_bf16_supported()


def _with_channels(features: Tensor, channels: int) -> Tensor:
    """The same memory, with neighbouring voxels' channels joined or parted."""
    return features.reshape(*features.shape[:2], -1, channels)


def _as_batch(features: Tensor) -> Tensor:
    return features[None].movedim(-1, 1)
