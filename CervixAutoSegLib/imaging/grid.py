"""Where each voxel of an array lies in the patient."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

Shape = tuple[int, int, int]
Box = tuple[slice, slice, slice]
Floats = NDArray[np.float64]

# Headers round positions to about a micrometre; a real difference is a sizeable part of a voxel.
SAME_POSITION_MM = 0.01
_SAME_GAP = 0.001  # They make gaps differ by this share without being different.


@dataclass(frozen=True, eq=False)
class Grid:
    """The geometry of an array indexed (slice, row, column).

    `affine` maps (slice, row, column, 1) to LPS millimetres. It may be oblique, mirrored or sheared (gantry
    tilt). For unevenly spaced slices, `planes` holds the increasing value that stands for each slice's
    number in that product.
    """

    shape: Shape
    affine: Floats
    planes: Floats | None = None

    @classmethod
    def upright(cls, shape: Shape, spacing_mm: ArrayLike, centre: ArrayLike = (0, 0, 0)) -> Grid:
        """Axial slices from feet to head, rows towards the back, columns towards the patient's left.

        `spacing_mm` is in array order; `centre` is an LPS point.
        """
        affine = np.eye(4)
        affine[:3, :3] = np.eye(3)[::-1] * np.asarray(spacing_mm)
        affine[:3, 3] = np.asarray(centre) - affine[:3, :3] @ (np.array(shape) - 1) / 2
        return cls(shape, affine)

    @classmethod
    def upright_around(cls, points: Floats, spacing_mm: ArrayLike, *, multiple: int = 1) -> Grid:
        """The smallest upright grid that covers LPS `points` and whose sides divide by `multiple`."""
        low, high = points.min(axis=0), points.max(axis=0)
        blocks = np.ceil((high - low - SAME_POSITION_MM)[::-1] / np.asarray(spacing_mm) / multiple)
        return cls.upright(as_shape(np.maximum(blocks, 1) * multiple), spacing_mm, (low + high) / 2)

    @property
    def spacing_mm(self) -> Floats:
        """The length of one step of the affine along each array axis."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def slice_positions(self) -> Floats:
        return np.arange(self.shape[0], dtype=float) if self.planes is None else self.planes

    @property
    def voxel_volumes_ml(self) -> Floats:
        """One voxel's volume on each slice. A slice reaches halfway to its neighbours."""
        edges = self.position_of_slice(np.arange(self.shape[0] + 1) - 0.5)
        return np.diff(edges) * abs(np.linalg.det(self.affine[:3, :3])) / 1000

    @property
    def corners(self) -> Floats:
        """The eight outer corners of the outermost voxels, in LPS."""
        return self.to_patient(list(product(*[(-0.5, size - 0.5) for size in self.shape])))

    def position_of_slice(self, number: ArrayLike) -> Floats:
        """The affine's first coordinate for a slice number, which may be fractional or beyond the ends."""
        return _piecewise_linear(number, np.arange(self.shape[0], dtype=float), self.slice_positions)

    def slice_at_position(self, position: ArrayLike) -> Floats:
        return _piecewise_linear(position, self.slice_positions, np.arange(self.shape[0], dtype=float))

    def to_patient(self, indices: ArrayLike) -> Floats:
        """LPS points (..., 3) of array indices (..., 3)."""
        steps = np.array(indices, dtype=float)
        if self.planes is not None:
            steps[..., 0] = self.position_of_slice(steps[..., 0])
        return steps @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_index(self, points: ArrayLike) -> Floats:
        """Fractional array indices (..., 3) of LPS points (..., 3)."""
        indices = (np.asarray(points) - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T
        if self.planes is not None:
            indices[..., 0] = self.slice_at_position(indices[..., 0])
        return indices

    def holds(self, indices: Floats) -> NDArray[np.bool_]:
        """Which fractional indices (..., 3) lie within the outer faces of the outermost voxels."""
        size = np.array(self.shape)
        return np.asarray((np.abs(indices - (size - 1) / 2) <= size / 2).all(axis=-1))

    def box_around(self, points: Floats) -> Box:
        """The part of this grid that spans LPS `points`; empty where they miss it."""
        indices = self.to_index(points)
        start = np.clip(np.floor(indices.min(axis=0)), 0, self.shape)
        return as_box(start, np.clip(np.ceil(indices.max(axis=0)) + 1, start, self.shape))

    def crop(self, box: Box) -> Grid:
        """The grid of `array[box]`. The box's starts and stops are explicit and not negative."""
        start = np.array([side.start for side in box], dtype=float)
        planes = None
        if self.planes is not None:
            planes, start[0] = self.planes[box[0]], 0
        affine = self.affine.copy()
        affine[:3, 3] += affine[:3, :3] @ start
        return Grid(as_shape([side.stop - side.start for side in box]), affine, planes)

    def evenly_spaced(self) -> Grid:
        """This grid, or one at its smallest slice gap for formats that cannot hold uneven slices."""
        if self.planes is None:
            return self
        span = self.planes[-1] - self.planes[0]
        steps = int(np.ceil(span / np.diff(self.planes).min() * (1 - _SAME_GAP))) if span else 0
        affine = self.affine.copy()
        affine[:3, 3] += affine[:3, 0] * self.planes[0]
        affine[:3, 0] *= span / steps if steps else 1
        return Grid((steps + 1, self.shape[1], self.shape[2]), affine)

    def repeated_slices(self) -> NDArray[np.int_]:
        """For each slice of `evenly_spaced`, the nearest of this grid's. None of those is left out.

        Saved scenes depend on how its ties fall, so its arithmetic must stay as it is.
        """
        if self.planes is None or self.shape[0] == 1:
            return np.arange(self.shape[0])
        first, last = self.planes[[0, -1]]
        positions, step = np.linspace(first, last, self.evenly_spaced().shape[0], retstep=True)
        owners = np.rint(self.slice_at_position(positions)).astype(int)
        owners[np.rint((self.planes - first) / step).astype(int)] = np.arange(self.shape[0])
        return owners

    def matches(self, other: Grid) -> bool:
        """Whether the same index means the same place on both grids."""
        if self.shape != other.shape:
            return False
        slices, rows, columns = self.shape
        probes = list(product(range(slices), (0, rows - 1), (0, columns - 1)))
        return np.allclose(self.to_patient(probes), other.to_patient(probes), rtol=0, atol=SAME_POSITION_MM)


def as_shape(sizes: ArrayLike) -> Shape:
    slices, rows, columns = (int(size) for size in np.asarray(sizes))
    return slices, rows, columns


def as_box(start: ArrayLike, stop: ArrayLike) -> Box:
    slices, rows, columns = map(slice, as_shape(start), as_shape(stop))
    return slices, rows, columns


def _piecewise_linear(values: ArrayLike, knots: Floats, results: Floats) -> Floats:
    """Interpolate, and continue the first and last segments beyond the ends."""
    x = np.asarray(values, dtype=float)
    if len(knots) == 1:
        return x - knots[0] + results[0]
    left = np.clip(np.searchsorted(knots, x) - 1, 0, len(knots) - 2)
    return results[left] + (x - knots[left]) * (np.diff(results) / np.diff(knots))[left]
