"""Reordering an array's axes without resampling it."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from CervixAutoSegLib.imaging.grid import Grid, as_shape
from CervixAutoSegLib.imaging.volume import Volume


def turned_upright(volume: Volume, towards: ArrayLike = (1, 1, 1)) -> Volume:
    """A view whose axes run as nearly as they can like `Grid.upright`'s, or against them where −1.

    Uneven slices are given their mean spacing, so that they may lie along any axis.
    """
    grid = volume.grid
    affine = grid.affine.copy()
    affine[:3, 3] = grid.to_patient((0, 0, 0))
    if grid.shape[0] > 1:
        affine[:3, 0] *= np.diff(grid.slice_positions).mean()
    directions = affine[2::-1, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    _, order = linear_sum_assignment(np.abs(directions), maximize=True)
    array, affine = volume.array.transpose(order), affine[:, [*order, 3]]
    for axis in np.flatnonzero(directions[range(3), order] * np.asarray(towards) < 0).tolist():
        array = np.flip(array, axis)
        affine[:, 3] += affine[:, axis] * (array.shape[axis] - 1)
        affine[:, axis] *= -1
    return Volume(array, Grid(as_shape(array.shape), affine))
