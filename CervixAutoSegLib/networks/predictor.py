"""A trained network made ready for fast inference."""

from copy import deepcopy

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from CervixAutoSegLib.networks.hardware import channels_last
from CervixAutoSegLib.networks.layers import Normalised
from CervixAutoSegLib.networks.streamed import Slabs, StreamedVBNet
from CervixAutoSegLib.networks.vbnet import VBNet


class Predictor:
    """A copy of `network` with its normalisation folded away, channels last, in `dtype`."""

    def __init__(self, network: nn.Module, device: torch.device, dtype: torch.dtype) -> None:
        network = deepcopy(network).eval()
        for layer in [each for each in network.modules() if isinstance(each, Normalised)]:
            layer.fold()
        self._network = channels_last(network.to(device, dtype))
        self._logits = StreamedVBNet(network) if isinstance(network, VBNet) else self._whole
        self.device, self.dtype = device, dtype

    @torch.inference_mode()
    def __call__(self, image: NDArray[np.float32], outputs: list[int]) -> NDArray[np.float32]:
        """Logits (output, z, y, x) of the numbered `outputs` for a normalised image, in one pass."""
        logits, first = torch.empty(len(outputs), *image.shape, device=self.device), 0
        for slab in self._logits(torch.from_numpy(image).to(self.device, self.dtype)):
            for wanted, output in zip(logits, outputs, strict=True):
                wanted[first : first + len(slab)] = slab[..., output]
            first += len(slab)
        return logits.cpu().numpy()

    def _whole(self, image: Tensor) -> Slabs:
        return [self._network(image[None, None].to(memory_format=torch.channels_last_3d))[0].movedim(0, -1)]
