"""The one building block of every network here: a convolution and its batch normalisation."""

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

Convolution = nn.Conv2d | nn.Conv3d | nn.ConvTranspose2d | nn.ConvTranspose3d

_MOMENTUM = 0.02  # batches of a few patches need a long running average
# On a CPU, torch 2.13's bfloat16 gradient of a 3³ kernel is garbage where a level is two voxels deep.
_THINNEST_HALVED = 2


def as_head(convolution: Convolution) -> Convolution:
    """Start a last layer at "background", as most voxels are, which saves the first steps of training."""
    if convolution.bias is not None:
        nn.init.constant_(convolution.bias, -4)
    return convolution


class Normalised(nn.Module):
    def __init__(self, convolution: Convolution) -> None:
        super().__init__()
        self.convolution = convolution
        norm = nn.BatchNorm3d if len(convolution.kernel_size) == 3 else nn.BatchNorm2d
        self.norm: nn.Module = norm(convolution.out_channels, momentum=_MOMENTUM)

    def forward(self, features: Tensor) -> Tensor:
        if self.training and features.is_cpu and min(features.shape[2:]) <= _THINNEST_HALVED:
            with torch.autocast("cpu", enabled=False):
                return self.norm(self.convolution(features.float())).to(features.dtype)
        return self.norm(self.convolution(features))

    def fold(self) -> None:
        """Merge the normalisation into the convolution's weights, which ends training."""
        if isinstance(self.norm, nn.BatchNorm2d | nn.BatchNorm3d):
            self.convolution = fuse_conv_bn_eval(self.convolution, self.norm, self.convolution.transposed)
            self.norm = nn.Identity()
