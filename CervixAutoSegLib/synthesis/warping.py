"""Random smooth deformations. Positions are millimetres from the first voxel, in array order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate

from CervixAutoSegLib.synthesis.chance import Chance


@dataclass(frozen=True)
class Warp:
    """How far a deformation may go. The default changes nothing."""

    degrees: tuple[float, float, float] = (0, 0, 0)  # about the z, y and x axes
    stretch: float = 0.0  # each axis by up to this share
    bend_mm: float = 0.0  # the standard deviation of a smooth displacement, at most
    bend_length_mm: float = 80.0

    def points(
        self, shape: Sequence[int], spacing_mm: ArrayLike, centre: ArrayLike, chance: Chance
    ) -> list[Tensor]:
        """Where each voxel of a block around `centre` takes its value from: three tensors of `shape`."""
        turn = Rotation.from_rotvec(chance.spread(self.degrees), degrees=True).as_matrix()
        matrix = turn * (1 + chance.spread([self.stretch] * 3))
        # The displacement is smooth, so it is worked out on a lattice and interpolated.
        extent = (np.array(shape) - 1) * np.asarray(spacing_mm)
        knots = np.ceil(4 * extent / self.bend_length_mm).astype(int) + 2
        lattice = (np.moveaxis(np.indices(knots), 0, -1) / (knots - 1) - 0.5) * extent
        moved = np.moveaxis(lattice @ matrix.T + np.asarray(centre), -1, 0)
        points = torch.from_numpy(moved.astype(np.float32)).to(chance.device, non_blocking=True)
        bend_mm = chance.between(0, self.bend_mm)
        points += bend_mm * torch.stack([chance.field(knots, 4) for _ in range(3)])
        return list(interpolate(points[None], tuple(shape), mode="trilinear", align_corners=True)[0])


class Lookup:
    """Reads arrays of one shape at the same points. `inside` says which points fall within them."""

    def __init__(self, points: Sequence[Tensor], shape: Sequence[int], spacing_mm: ArrayLike) -> None:
        spacings = np.broadcast_to(np.asarray(spacing_mm), 3).tolist()
        sides = zip(torch.broadcast_tensors(*points), shape, spacings, strict=True)
        shares = [point * (2 / (spacing * size)) + (1 / size - 1) for point, size, spacing in sides]
        self._grid = torch.stack(shares[::-1], dim=-1)[None]
        self.inside = self._grid[0].abs().amax(dim=-1) <= 1

    def smooth(self, array: Tensor) -> Tensor:
        return self._read(array, "bilinear")

    def nearest(self, array: Tensor) -> Tensor:
        return self._read(array, "nearest").to(array.dtype)

    def _read(self, array: Tensor, mode: str) -> Tensor:
        """`array` may have channels first. They go in as a batch, which torch shares among its threads."""
        channels = array.reshape(-1, 1, *array.shape[-3:]).float()
        grid = self._grid.expand(len(channels), -1, -1, -1, -1)
        values = grid_sample(channels, grid, mode, "border", align_corners=False)
        return values.reshape(*array.shape[:-3], *self.inside.shape)
