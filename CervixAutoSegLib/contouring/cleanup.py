"""Post-processing: which connected parts of a prediction are kept, and how a target ends."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from CervixAutoSegLib.contouring.result import Finding
from CervixAutoSegLib.contouring.slicewise import holes_in_slices, pieces_in_slices
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.resampling import region_above
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.card import ModelTarget

# Removed specks below this are noise, and reporting them would bury the findings that matter.
_REPORTED_ML = 1.0
# An end slice is part of a dome while it has less than half the area found this much further in.
_DOME_MM = 6.0
_LEAST_PIECE_MM2 = 80  # a smaller piece on a slice is the tip of a part that has ended
_CERTAIN = 6.0  # logits are capped here, so that a removed part cannot drag the outline beside it
_SMOOTHING_VOXELS = 0.8  # hides the lattice that transposed convolutions leave
_LARGEST_HOLE_MM2 = 150  # nobody draws a smaller hole on purpose


def outline(logits: Volume, target: ModelTarget, grid: Grid) -> tuple[Mask, list[Finding]]:
    """From a network's logits on an upright grid, NaN beyond the scan, to a smooth mask on `grid`."""
    drawn = Mask.from_array(logits.array > 0, logits.grid)
    kept, findings = kept_parts(with_flat_ends(drawn) if target.flat_ends else drawn, target)
    if kept.is_empty:
        return Mask.empty(grid), findings
    box = logits.grid.box_around(kept.corners)
    values = logits.array[box].clip(-_CERTAIN, _CERTAIN)
    values[~kept.to_array(box) & (values > 0)] = -_CERTAIN
    if (beyond := np.isnan(values)).any():  # Continue outwards, or the scan's last slice would be lost.
        values = values[*ndimage.distance_transform_edt(beyond, return_distances=False, return_indices=True)]
    if target.tidied:
        values = ndimage.gaussian_filter(values, _SMOOTHING_VOXELS, mode="nearest", truncate=2.5)
    mask, split_off = kept_parts(region_above(Volume(values, logits.grid.crop(box)), 0, grid), target)
    if target.tidied and not mask.is_empty:
        holes = holes_in_slices(mask.voxels, _LARGEST_HOLE_MM2 / grid.spacing_mm[1:].prod())
        mask = replace(mask, voxels=mask.voxels | holes)
    return mask, findings + split_off


def kept_parts(mask: Mask, target: ModelTarget) -> tuple[Mask, list[Finding]]:
    """The parts that `target` keeps, and a finding for each sizeable one that it does not."""
    if mask.is_empty:
        return mask, []
    parts = ndimage.label(mask.voxels)[0][mask.voxels]
    voxel_ml = np.repeat(mask.grid.voxel_volumes_ml[mask.box[0]], np.count_nonzero(mask.voxels, axis=(1, 2)))
    volumes_ml = np.bincount(parts, voxel_ml)
    keep = (volumes_ml > 0) & (volumes_ml >= target.smallest_part_ml)
    if target.largest_only:
        keep &= np.arange(len(keep)) == volumes_ml.argmax()
    if keep[1:].all():
        return mask, []
    places, findings = np.flatnonzero(mask.voxels), []
    for part in np.flatnonzero(~keep & (volumes_ml >= _REPORTED_ML)):
        middle = np.mean(np.unravel_index(places[parts == part], mask.voxels.shape), axis=1)
        x, y, z = mask.grid.to_patient(middle + mask.start).tolist()
        message = f"A separate part of {target.name}, {volumes_ml[part]:.1f} mL, was left out."
        findings.append(Finding("removed-part", message, target.name, (x, y, z)))
    kept = mask.voxels.copy()
    kept.flat[places[~keep[parts]]] = False
    return Mask.from_array(kept, mask.grid, mask.start), findings


def with_flat_ends(mask: Mask) -> Mask:
    """Drop the tips of parts, and each chain's top and bottom domes, from a mask on an upright grid."""
    if mask.is_empty:
        return mask
    depth = max(1, round(_DOME_MM / mask.grid.spacing_mm[0]))
    pieces = pieces_in_slices(mask.voxels)
    voxels = (
        mask.voxels
        & (np.bincount(pieces.ravel()) * mask.grid.spacing_mm[1:].prod() >= _LEAST_PIECE_MM2)[pieces]
    )
    for end in (voxels, voxels[::-1]):
        for half in np.array_split(end, 2, axis=2):  # left and right seldom end on one slice
            areas = np.count_nonzero(half, axis=(1, 2))
            if len(areas) > depth:
                half[: np.argmax((areas[:-depth] > 0) & (2 * areas[:-depth] >= areas[depth:]))] = False
    return Mask.from_array(voxels, mask.grid, mask.start)
