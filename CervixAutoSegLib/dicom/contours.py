"""Planar contours in patient coordinates, put on the slices of a grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from CervixAutoSegLib.imaging.filling import fill_outlines
from CervixAutoSegLib.imaging.grid import Floats, Grid
from CervixAutoSegLib.imaging.mask import Mask

BETWEEN_SLICES = "has contours between this image's slices, so each slice takes the nearest"

_ON_SLICE = 0.2  # of the slice spacing: rounding, or a planning system's own resampling of positions
_FLAT = 0.5  # of the slice spacing: a loop that climbs more was drawn on differently angled images
_SAME_PLANE_MM = 0.03  # coordinates with two decimals wobble this much on an oblique plane
_THICKEST_SLICE_MM = 10  # planes further apart than this belong to separate parts of a structure


@dataclass(frozen=True, eq=False)
class Placed:
    mask: Mask
    remarks: tuple[str, ...] = ()  # each completes a sentence that starts with the structure's name


def place_contours(loops: Sequence[Floats], grid: Grid) -> Placed:
    """Fill closed loops of LPS points. The mask is empty, with the reason, where they give no voxel."""
    sizes = np.array([len(loop) for loop in loops])
    starts = sizes.cumsum() - sizes
    points = np.concatenate(loops)
    indices = grid.to_index(points)
    lowest, highest = (extreme.reduceat(indices[:, 0], starts) for extreme in (np.minimum, np.maximum))
    if (highest - lowest).max() > _FLAT:
        return Placed(Mask.empty(grid), ("was drawn on planes at an angle to this image's slices",))
    levels = (lowest + highest) / 2
    slices = np.rint(np.clip(levels, -1, grid.shape[0])).astype(int)
    within = (slices >= 0) & (slices < grid.shape[0])
    beside = (indices[:, 1:] < -1).any() or (indices[:, 1:] > grid.shape[1:]).any()
    remarks = ["reaches beyond the image, and is cut at its edge"] if beside or not within.all() else []
    if (np.abs(levels - slices)[within] <= _ON_SLICE).all():
        chosen, slices = np.flatnonzero(within), slices[within]
    else:
        chosen, slices = _nearest_planes(levels, grid)
        remarks.append(BETWEEN_SLICES)
    in_plane = np.split(_rows_and_columns(points, grid), starts[1:])
    mask = fill_outlines([in_plane[number] for number in chosen], slices.tolist(), grid)
    if mask.is_empty:
        remarks = ["lies outside the image" if beside or not within.any() else "covers no voxel's centre"]
    return Placed(mask, tuple(remarks))


def _rows_and_columns(points: Floats, grid: Grid) -> NDArray[np.float32]:
    """In single precision, as plastimatch has them.

    Some programs trace through voxel centres, and rounding then decides each voxel on the outline.
    """
    inverse = np.linalg.inv(grid.affine[:3, :3])[1:].astype(np.float32)
    return (points.astype(np.float32) - grid.affine[:3, 3].astype(np.float32)) @ inverse.T


def _nearest_planes(levels: Floats, grid: Grid) -> tuple[NDArray[np.int_], NDArray[np.int_]]:
    """Pairs of loop and slice. Loops of two planes never meet on a slice, where they would cancel."""
    depths_mm = grid.position_of_slice(levels) * grid.spacing_mm[0]
    ordered = np.sort(depths_mm)
    planes_mm = ordered[np.diff(ordered, prepend=-np.inf) > _SAME_PLANE_MM]
    plane_of_loop = np.searchsorted(planes_mm, depths_mm, side="right") - 1
    distances_mm = np.abs(grid.slice_positions[:, None] * grid.spacing_mm[0] - planes_mm)
    nearest = distances_mm.argmin(axis=1)
    pitch_mm = np.diff(planes_mm).min(initial=np.inf)
    in_slab = np.rint(grid.slice_at_position(planes_mm / grid.spacing_mm[0]))[nearest] == range(grid.shape[0])
    in_reach = (distances_mm.min(axis=1) < pitch_mm / 2 + _SAME_PLANE_MM) & (pitch_mm <= _THICKEST_SLICE_MM)
    loops, slices = np.nonzero((plane_of_loop[:, None] == nearest) & (in_slab | in_reach))
    return loops, slices
