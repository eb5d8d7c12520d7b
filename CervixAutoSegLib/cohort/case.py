"""What is kept in memory of each case: enough to plan training, and none of its voxels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from scipy import ndimage

from CervixAutoSegLib.cohort.found import Labelled, Source
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Floats
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.orientation import turned_upright
from CervixAutoSegLib.imaging.scan import Scan

_SAMPLED = 2000  # voxels of a target, at most, whose intensities are looked at


@dataclass(frozen=True, eq=False)
class Outline:
    """One target in one case."""

    volume_ml: float
    largest_part_ml: float
    bounds: Floats  # (low and high, z y x), in millimetres from the middle of the scan
    intensities: tuple[float, float]  # the 1st and 99th percentiles


@dataclass(frozen=True, eq=False)
class Case:
    source: Source
    image_digest: str  # the same for the same voxels, however they are stored
    digest: str  # of the image, its geometry and the contours
    shape: tuple[int, ...]  # like the next two: between axial slices, front to back, right to left
    spacing_mm: Floats
    size_mm: Floats
    measures: Mapping[str, float]  # `Scan.measures`
    outlines: Mapping[str, Outline]

    @classmethod
    def of(cls, source: Source, labelled: Labelled) -> Case:
        scan = labelled.scan
        upright = turned_upright(scan.volume)
        if upright.array.min() == upright.array.max():
            raise InputError("Its image is blank.")
        image = sha256()
        for plane in upright.array:
            image.update(np.ascontiguousarray(plane, dtype=np.float32).data)
        whole = sha256(image.digest() + scan.volume.grid.corners.round(2).tobytes())
        for name, mask in sorted(labelled.masks.items()):
            whole.update(ascii((name, mask.box)).encode() + np.packbits(mask.voxels).tobytes())
        return cls(
            source,
            image.hexdigest(),
            whole.hexdigest(),
            upright.grid.shape,
            upright.grid.spacing_mm,
            np.ptp(scan.volume.grid.corners, axis=0)[::-1],
            scan.measures,
            {name: _outline(mask, scan) for name, mask in labelled.masks.items()},
        )

    @property
    def patient(self) -> str:
        """For splitting. Exports of different years pad and capitalise one ID differently."""
        return self.source.patient if self.source.is_file else self.source.patient.upper().lstrip("0")

    @property
    def code(self) -> str:
        """Names the case where its patient must not be named."""
        return self.image_digest[:8]

    @property
    def bounds(self) -> Floats:
        """As `Outline.bounds`, around all of its targets."""
        corners = np.concatenate([each.bounds for each in self.outlines.values()])
        return np.array([corners.min(axis=0), corners.max(axis=0)])


def _outline(mask: Mask, scan: Scan) -> Outline:
    parts = np.bincount(ndimage.label(mask.voxels)[0][mask.voxels])
    values = scan.volume.array[mask.box][mask.voxels]
    low, high = np.percentile(values[:: -(-len(values) // _SAMPLED)], (1, 99)).tolist()
    corners = (mask.corners - scan.volume.grid.corners.mean(axis=0))[:, ::-1]
    bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
    return Outline(mask.volume_ml, mask.volume_ml * parts.max() / parts.sum(), bounds, (low, high))
