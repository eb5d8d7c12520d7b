"""The intensity normalisation that training and inference share."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.card import Window

_PEAK_ML = 3.0  # this much of the scan is brighter than its peak, so that the peak is no speck
_ROOTS = np.array([0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1, 1.5, 3])  # where a peak window bends


def own_window(scan: Volume, *, peak_scaled: bool) -> Window:
    """For intensities with no fixed scale: the whole scan's z-score, whichever part of it is looked at.

    Or the root of each voxel's share of the scan's peak, which does not depend on how much air is in view.
    """
    array = scan.array
    low, high = float(array.min()), float(array.max())
    if not low < high:
        raise InputError("The image is blank.")
    if peak_scaled:
        rank = int(min(_PEAK_ML / scan.grid.voxel_volumes_ml.mean(), array.size / 100)) + 1
        peak = float(np.partition(array, -rank, axis=None)[-rank])
        return tuple((low + root**2 * (peak - low or high - low), 3 * root - 1.2) for root in _ROOTS.tolist())
    mean, spread = float(array.mean(dtype=np.float64)), float(array.std(dtype=np.float32))
    return (low, (low - mean) / spread), (high, (high - mean) / spread)


def normalise(image: Tensor, window: Window | None) -> Tensor:
    """Map intensities through `window` or, with none, take the z-score (Kano 2021).

    NaN marks voxels beyond the scan: they are left out of the statistics and become as dark as air.
    """
    if window is not None:
        darkest = window[0][1]
        result = torch.full_like(image, darkest)
        for (low, below), (high, above) in pairwise(window):
            result.add_(image.clamp(low, high).sub_(low), alpha=(above - below) / (high - low))
        return result.nan_to_num_(darkest)
    centred = image - image.nanmean()
    scores = centred / centred.square().nanmean().sqrt().clamp(min=torch.finfo(image.dtype).tiny)
    return torch.where(scores.isnan(), scores.nan_to_num(0).min(), scores)
