"""Upright planes through a patient, whatever way the scan is stored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from CervixAutoSegLib.imaging.grid import Floats, Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.resampling import resample, share_inside
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume

_MARGIN_MM = 40
_SMALLEST_FIELD_MM = 170  # enough of the pelvis to find one's way around a small tumour
_TARGET_WEIGHT = 3  # showing a target counts for as much as showing this many organs
# Name, the LPS axis across the picture, the one down it, and the letters at its left and right.
_PLANES = (("Axial", 0, 1, "RL"), ("Coronal", 0, 2, "RL"), ("Sagittal", 1, 2, "AP"))


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    sides: str
    grid: Grid  # of one slice

    def of_volume(self, volume: Volume) -> NDArray[np.float32]:
        """The image on this plane; NaN beyond the scan."""
        return resample(volume, self.grid, outside=np.nan).array[0]

    def of_mask(self, mask: Mask) -> tuple[NDArray[np.float32], tuple[int, int]]:
        """From 0 outside the mask to 1 inside, on the part of the plane near it; and that part's left top."""
        inside = share_inside(mask)
        box = self.grid.box_around(inside.grid.corners)
        part = self.grid.crop(box)
        share = np.zeros((0, 0), np.float32) if 0 in part.shape else resample(inside, part).array[0]
        return share, (box[2].start, box[1].start)


def choose_sections(grid: Grid, structures: Sequence[Structure], width: int, most_rows: int) -> list[Section]:
    """The three planes that show most of the structures, none of them empty; or the scan's middle.

    They are equally high, and together at most `width` pixels wide.
    """
    low, high = grid.corners.min(axis=0), grid.corners.max(axis=0)
    centre = grid.to_patient(np.array(grid.shape) // 2)
    if structures:
        clouds = [each.mask.grid.to_patient(each.mask.some_indices) for each in structures]
        first, last = np.concatenate(clouds).min(axis=0), np.concatenate(clouds).max(axis=0)
        margin = np.maximum(_MARGIN_MM, (_SMALLEST_FIELD_MM - (last - first)) / 2)
        low = np.minimum(np.maximum(low, first - margin), first - 1)
        high = np.maximum(np.minimum(high, last + margin), last + 1)
        weights = [_TARGET_WEIGHT if each.roi_type.endswith("TV") else 1 for each in structures]
        centre = np.array([_best_level([cloud[:, axis] for cloud in clouds], weights) for axis in range(3)])
    size_mm = high - low
    ratios = [size_mm[across] / size_mm[down] for _, across, down, _ in _PLANES]
    rows, sections = int(np.clip(width / sum(ratios), 1, most_rows)), []
    for (name, across, down, sides), ratio in zip(_PLANES, ratios, strict=True):
        normal, pixel_mm, affine = 3 - across - down, size_mm[down] / rows, np.eye(4)
        shape = 1, rows, int(np.clip(rows * ratio, 1, width))
        affine[:3, :3] = np.eye(3)[:, [normal, down, across]] * (1, -1 if down == 2 else 1, 1) * pixel_mm
        middle = np.where(np.arange(3) == normal, centre, (low + high) / 2)
        affine[:3, 3] = middle - affine[:3, :3] @ (np.array(shape) - 1) / 2
        title = f"{name}  {'xyz'[normal]} = {round(centre[normal])} mm"
        sections.append(Section(title, sides, Grid(shape, affine)))
    return sections


def _best_level(positions: list[Floats], weights: list[int]) -> float:
    """The voxel position along one axis where the structures' cross-sections are nearest their largest."""
    together = np.concatenate(positions)
    edges = np.arange(together.min() - 1, together.max() + 6, 5.0)
    areas = [np.histogram(each, edges)[0] for each in positions]
    smooth = [ndimage.gaussian_filter1d(each / 1.0, 1, mode="constant") * (each > 0) for each in areas]
    best = np.argmax(np.dot(weights, [np.sqrt(each / each.max()) for each in smooth]))
    return float(together[np.abs(together - edges[best : best + 2].mean()).argmin()])
