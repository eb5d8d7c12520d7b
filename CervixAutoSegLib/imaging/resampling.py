"""Carrying volumes and masks from one grid to another."""

from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

from CervixAutoSegLib.imaging.grid import Floats, Grid, as_box, as_shape
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.volume import Volume

# Axes count as parallel while ignoring the angle between them moves no voxel by more than this.
_PARALLEL_VOXELS = 0.01
_RIM_VOXELS = 2  # beyond a new grid, for averaging and interpolating


def resample(volume: Volume, grid: Grid, *, outside: float = 0.0) -> Volume:
    """Interpolate linearly to float32, averaging over each new voxel that is larger than the old ones."""
    steps = (np.linalg.inv(volume.grid.affine) @ grid.affine)[:3]
    follows = np.abs(steps[:, :3]).argmax(axis=1)  # the new axis along which each old axis runs
    drift = np.abs(steps[:, :3]) * grid.shape
    drift[range(3), follows] = 0
    if len(set(follows)) == 3 and drift.max() < _PARALLEL_VOXELS:
        return Volume(_along_axes(volume, grid, steps, follows, outside), grid)
    return Volume(_obliquely(volume, grid, outside), grid)


def region_above(volume: Volume, level: float, grid: Grid) -> Mask:
    """Where `volume`, interpolated on `grid`, exceeds `level`. Only that neighbourhood is resampled."""
    found = Mask.from_array(volume.array > level, volume.grid)
    if found.is_empty:
        return Mask.empty(grid)
    box = grid.box_around(found.corners)
    part = grid.crop(box)
    if 0 in part.shape:
        return Mask.empty(grid)
    above = resample(volume, part, outside=level - 1).array > level
    return Mask.from_array(above, grid, [side.start for side in box])


def resample_mask(mask: Mask, grid: Grid) -> Mask:
    """The voxels of `grid` that are more than half inside `mask`."""
    if mask.is_empty:
        return Mask.empty(grid)
    if mask.grid.matches(grid):
        return Mask(grid, mask.box, mask.voxels)
    return region_above(share_inside(mask), 0.5, grid)


def share_inside(mask: Mask) -> Volume:
    """A mask that is not empty as a volume to interpolate: with a rim of zeros, where its grid has room."""
    stop = mask.start + mask.voxels.shape
    box = as_box(np.maximum(mask.start - 1, 0), np.minimum(stop + 1, mask.grid.shape))
    return Volume(mask.to_array(box), mask.grid.crop(box))


def _along_axes(
    volume: Volume, grid: Grid, steps: Floats, follows: NDArray[np.int_], outside: float
) -> NDArray[np.float32]:
    """Three sparse products, one an axis. Dense ones would wake BLAS's threads, which then hinder torch's."""
    weights, used, inside = [], [], []
    for old, new in enumerate(follows):
        step = steps[old, new]
        centres = (grid.slice_positions if new == 0 else np.arange(grid.shape[new])) * step + steps[old, 3]
        count = max(1, round(abs(step)))
        samples = centres[:, None] + ((np.arange(count) + 0.5) / count - 0.5) * step
        if old == 0:
            centres, samples = (volume.grid.slice_at_position(each) for each in (centres, samples))
        size = volume.grid.shape[old]
        matrix, span = _interpolation_matrix(np.clip(samples, 0, size - 1))
        weights.append(matrix)
        used.append(span)
        inside.append(_within(centres, size))
    source = volume.array[tuple(used)]
    across, down, along = weights
    planes = np.empty((len(source), down.shape[0], along.shape[0]), dtype=np.float32)
    for plane, stored in zip(planes, source, strict=True):
        plane[...] = (along @ (down @ stored.astype(np.float32)).T).T
    result = (across @ planes.reshape(len(planes), -1)).reshape(-1, *planes.shape[1:])
    result[~inside[0]] = result[:, ~inside[1]] = result[:, :, ~inside[2]] = outside
    return np.ascontiguousarray(result.transpose(np.argsort(follows)))


def _interpolation_matrix(samples: Floats) -> tuple[sparse.csr_array, slice]:
    """Weights that average each row's linear samples, and the span of old voxels they apply to."""
    below, above = np.floor(samples).astype(int), np.ceil(samples).astype(int)
    span = slice(below.min(), above.max() + 1)
    weights = np.hstack([1 - (samples - below), samples - below]) / samples.shape[1]
    columns = np.hstack([below, above]) - span.start
    places = np.indices(columns.shape)[0].ravel(), columns.ravel()
    return sparse.csr_array((weights.ravel(), places), dtype=np.float32), span


def _obliquely(volume: Volume, grid: Grid, outside: float) -> NDArray[np.float32]:
    rim = np.array(list(product(*[(-_RIM_VOXELS, size - 1 + _RIM_VOXELS) for size in grid.shape])))
    box = volume.grid.box_around(grid.to_patient(rim))
    if 0 in volume.array[box].shape:
        return np.full(grid.shape, outside, dtype=np.float32)
    source = _coarsened(volume.crop(box), grid.spacing_mm.min())
    result = np.empty(grid.shape, dtype=np.float32)
    indices = np.moveaxis(np.indices((1, *grid.shape[1:]), dtype=float), 0, -1)[0]
    for number, plane in enumerate(result):
        indices[..., 0] = number
        at = source.grid.to_index(grid.to_patient(indices))
        ndimage.map_coordinates(source.array, np.moveaxis(at, -1, 0), plane, order=1, mode="nearest")
        plane[~_within(at, np.array(source.grid.shape)).all(axis=-1)] = outside
    return result


def _coarsened(volume: Volume, spacing_mm: float) -> Volume:
    """The same field of view with voxels no finer than about `spacing_mm`, against aliasing."""
    if (volume.grid.spacing_mm > spacing_mm / 1.5).all():
        return volume
    even = volume.grid.evenly_spaced()
    shape = np.ceil(even.shape * np.minimum(even.spacing_mm / spacing_mm, 1))
    scaling = np.diag([*(even.shape / shape), 1])
    scaling[:3, 3] = (even.shape / shape - 1) / 2
    return resample(volume, Grid(as_shape(shape), even.affine @ scaling))


def _within(indices: Floats, size: int | NDArray[np.int_]) -> NDArray[np.bool_]:
    return np.abs(indices - (size - 1) / 2) <= size / 2 + _PARALLEL_VOXELS
