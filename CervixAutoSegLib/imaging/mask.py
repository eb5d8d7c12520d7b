"""A set of voxels, stored as its bounding box so that many fit in memory."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from CervixAutoSegLib.imaging.grid import Box, Floats, Grid, as_box

Bools = NDArray[np.bool_]
_SAMPLED = 20_000


@dataclass(frozen=True, eq=False)
class Mask:
    """`voxels` fills `box`, the tight bounding box on `grid`. Build one with `from_array`."""

    grid: Grid
    box: Box
    voxels: Bools

    @classmethod
    def from_array(cls, array: NDArray[Any], grid: Grid, start: ArrayLike = (0, 0, 0)) -> Mask:
        """The non-zero voxels of `array`, whose first voxel is at index `start` of `grid`."""
        slices = np.flatnonzero(array.any(axis=(1, 2)))
        if not slices.size:
            return cls.empty(grid)
        shadow = np.asarray(array[slices[0] : slices[-1] + 1].any(axis=0))
        spans = slices, np.flatnonzero(shadow.any(axis=1)), np.flatnonzero(shadow.any(axis=0))
        low, high = np.array([(span[0], span[-1] + 1) for span in spans]).T
        offset = np.asarray(start)
        return cls(grid, as_box(low + offset, high + offset), array[as_box(low, high)] != 0)

    @classmethod
    def empty(cls, grid: Grid) -> Mask:
        return cls(grid, as_box((0, 0, 0), (0, 0, 0)), np.zeros((0, 0, 0), dtype=bool))

    @property
    def is_empty(self) -> bool:
        return not self.voxels.size

    @property
    def start(self) -> NDArray[np.int_]:
        return np.array([side.start for side in self.box])

    @property
    def volume_ml(self) -> float:
        return float(np.count_nonzero(self.voxels, axis=(1, 2)) @ self.grid.voxel_volumes_ml[self.box[0]])

    @property
    def points(self) -> Floats:
        """Where its voxels lie in the patient, in the order of `voxels`."""
        return self.grid.to_patient(np.argwhere(self.voxels) + self.start)

    @property
    def some_indices(self) -> NDArray[np.int_]:
        """Those of all of its voxels, or of a fair sample of many."""
        places = np.flatnonzero(self.voxels)
        if len(places) > _SAMPLED:
            places = np.random.default_rng(0).choice(places, _SAMPLED)
        return np.transpose(np.unravel_index(places, self.voxels.shape)) + self.start

    @property
    def centre(self) -> Floats:
        return self.grid.to_patient(np.argwhere(self.voxels).mean(axis=0) + self.start)

    @property
    def corners(self) -> Floats:
        """Those of its bounding box, in the patient."""
        return self.grid.crop(self.box).corners

    def to_array(self, box: Box | None = None) -> Bools:
        """The mask on the whole grid, or on a box that may cut it or reach beyond the grid."""
        low, high = np.array([(s.start, s.stop) for s in box or as_box((0, 0, 0), self.grid.shape)]).T
        array = np.zeros(high - low, dtype=bool)
        first, last = np.maximum(low, self.start), np.minimum(high, self.start + self.voxels.shape)
        if (first < last).all():
            array[as_box(first - low, last - low)] = self.voxels[
                as_box(first - self.start, last - self.start)
            ]
        return array

    def union(self, other: Mask) -> Mask:
        """With a mask on the same grid."""
        if self.is_empty or other.is_empty:
            return other if self.is_empty else self
        stops = (each.start + each.voxels.shape for each in (self, other))
        box = as_box(np.minimum(self.start, other.start), np.maximum(*stops))
        return Mask(self.grid, box, self.to_array(box) | other.to_array(box))

    def without(self, other: Mask) -> Mask:
        """Less a mask on the same grid."""
        return Mask.from_array(self.voxels & ~other.to_array(self.box), self.grid, self.start)

    def same_voxels(self, other: Mask) -> bool:
        return self.box == other.box and np.array_equal(self.voxels, other.voxels)
