"""A scan as a network sees it: on a working grid, normalised."""

import math

import numpy as np
import torch

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.resampling import resample
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.card import Window
from CervixAutoSegLib.models.intensity import normalise

# A pelvis with both femora at 1 mm is about 20 million voxels.
MOST_WORKING_VOXELS = 40_000_000
_CACHED_VOXELS = 2**17
_SAME_STEP = 1e-3  # headers round the voxel size


def on_working_grid(volume: Volume, grid: Grid) -> Volume:
    """Voxels beyond the scan are NaN."""
    if math.prod(grid.shape) > MOST_WORKING_VOXELS:
        size = " × ".join(f"{length:.0f}" for length in grid.shape * grid.spacing_mm)
        raise InputError(f"A region of {size} mm is too large for this model; check the scan's voxel size.")
    return resample(volume, grid, outside=np.nan)


def normalised(image: Volume, window: Window | None) -> Volume:
    """A window is applied to as many voxels at a time as stay in the processor's cache."""
    voxels = torch.from_numpy(image.array).flatten()
    parts = [normalise(part, window) for part in voxels.split(_CACHED_VOXELS if window else len(voxels))]
    return Volume(torch.cat(parts).numpy().reshape(image.grid.shape), image.grid)


def in_step_with(grid: Grid, scan: Grid) -> Grid:
    """`grid`, moved by up to half a voxel along each axis where that spares the scan an interpolation."""
    steps = np.abs(np.linalg.solve(grid.affine[:3, :3], scan.affine[:3, :3]))
    same = (np.abs(steps - 1) < _SAME_STEP).any(axis=1)
    index = grid.to_index(scan.to_patient(np.rint(scan.to_index(grid.corners.mean(axis=0)))))
    affine = grid.affine.copy()
    affine[:3, 3] += affine[:3, :3] @ np.where(same, index - np.rint(index), 0)
    return Grid(grid.shape, affine)
