"""Cases on disk as the networks see them. Only the block that a patch needs is ever read back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.cohort.found import Labelled
from CervixAutoSegLib.contouring.ensemble import window_around
from CervixAutoSegLib.contouring.network_input import in_step_with, normalised, on_working_grid
from CervixAutoSegLib.imaging.grid import Floats, Grid, as_box
from CervixAutoSegLib.imaging.resampling import resample, share_inside
from CervixAutoSegLib.models.intensity import own_window
from CervixAutoSegLib.output import replace_file
from CervixAutoSegLib.training.clinic.plan import View

CACHED = "case-*.npy"
_SPARE_VOXELS = 20  # around the targets or the patch, for turning and straying
_POINTS = 32  # kept of each target, on which to place patches


@dataclass(frozen=True, eq=False)
class Cached:
    """Positions are voxel indices."""

    image: Path  # float16, NaN beyond the scan
    labels: Path  # (target, z, y, x): the share of each voxel that is inside, as a byte
    shape: tuple[int, ...]
    known: tuple[bool, ...]  # for each target
    darkest: float
    points: tuple[NDArray[np.int16], ...]  # in each target that shows
    bounds: Floats  # (low and high, z y x) of the targets

    def block(self, start: NDArray[np.int_], shape: NDArray[np.int_]) -> NDArray[np.float32]:
        """(image and then each target, z, y, x). It may reach beyond the scan."""
        block = np.zeros((1 + len(self.known), *shape), dtype=np.float32)
        block[0] = np.nan
        first, last = np.maximum(start, 0), np.minimum(start + shape, self.shape)
        if (first < last).all():
            source, place = as_box(first, last), as_box(first - start, last - start)
            block[0, *place] = np.load(self.image, mmap_mode="r")[source]
            block[1:, *place] = np.load(self.labels, mmap_mode="r")[:, *source] * np.float32(1 / 255)
        return block


def cached(
    folder: Path, case: Case, view: View, targets: Sequence[str], load: Callable[[], Labelled]
) -> Cached:
    """The files are named by all that decides their content, so those of an earlier run are safe to use."""
    key = sha256(ascii((case.digest, view, tuple(targets))).encode()).hexdigest()[:24]
    paths = [folder / CACHED.replace("*", f"{key}-{part}") for part in ("image", "labels")]
    if all(path.exists() for path in paths):
        image, labels = map(np.load, paths)
    else:
        image, labels = _arrays(load(), view, targets)
        replace_file(paths[0], partial(np.save, arr=image))
        replace_file(paths[1], partial(np.save, arr=labels))
    inside = [np.argwhere(each > each.max() // 2).astype(np.int16) for each in labels if each.any()]
    inside = inside or [np.array([image.shape], dtype=np.int16) // 2]
    everywhere = np.concatenate(inside)
    return Cached(
        paths[0],
        paths[1],
        image.shape,
        tuple(target in case.outlines for target in targets),
        float(np.nanmin(image.astype(np.float32))) if view.window is None else view.window[0][1],
        tuple(np.random.default_rng(0).choice(each, _POINTS) for each in inside),
        np.array([everywhere.min(axis=0), everywhere.max(axis=0)], dtype=float),
    )


def _arrays(
    labelled: Labelled, view: View, targets: Sequence[str]
) -> tuple[NDArray[np.float16], NDArray[np.uint8]]:
    scan, grid = labelled.scan.volume, _grid(labelled, view)
    image = on_working_grid(scan, grid)
    window = view.window or (None if view.fixed_window else own_window(scan, peak_scaled=view.peak_scaled))
    values = np.where(np.isnan(image.array), np.nan, normalised(image, window).array).astype(np.float16)
    labels = np.zeros((len(targets), *grid.shape), dtype=np.uint8)
    for name, mask in labelled.masks.items():
        if 0 not in grid.crop(box := grid.box_around(mask.corners)).shape:
            share = resample(share_inside(mask), grid.crop(box)).array * view.label_gain
            labels[targets.index(name)][box] = np.rint(255 * share.clip(0, 1))
    return values, labels


def _grid(labelled: Labelled, view: View) -> Grid:
    scan, spacing_mm = labelled.scan.volume.grid, np.array(view.spacing_mm)
    if view.fixed_window:
        return window_around(scan.corners.mean(axis=0, keepdims=True), spacing_mm)
    whole = in_step_with(Grid.upright_around(scan.corners, spacing_mm), scan)
    if view.around_targets is None:
        return whole
    corners = whole.to_index(np.concatenate([mask.corners for mask in labelled.masks.values()]))
    middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
    reach = np.maximum(np.ptp(corners, axis=0), view.around_targets) / 2 + _SPARE_VOXELS
    return whole.crop(whole.box_around(whole.to_patient([middle - reach, middle + reach])))
