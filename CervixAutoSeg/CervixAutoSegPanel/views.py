"""What the slice views show, and where they look."""

from collections.abc import Iterable

import numpy as np
import slicer
from numpy.typing import ArrayLike

from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.geometry import Node, flipped, ijk_to_ras

_VOTES_OPACITY = 0.5


def show_case(case: Case | None, cases: Iterable[Case]) -> None:
    """Its scan on the planes that were acquired, and no other patient's contours on top."""
    _show_only_contours_of(case, cases)
    if case is None:
        slicer.util.setSliceViewerLayers(background=None, foreground=None, label=None)
        return
    axes = slicer.util.arrayFromVTKMatrix(ijk_to_ras(case.stack.shown))
    axes[:3, 2] = np.cross(axes[:3, 0], axes[:3, 1])  # With gantry tilt the slices step along another line.
    for view in _slice_nodes():
        view.SetOrientationToDefault()
        view.RotateToAxes(slicer.util.vtkMatrixFromArray(axes))
    slicer.util.setSliceViewerLayers(background=case.volume, foreground=None, label=None, fit=True)
    grid = case.record.grid
    jump_to(case, grid.to_patient(np.array(grid.shape) // 2))


def bring_back(case: Case, cases: Iterable[Case]) -> None:
    """Slicer shows whatever was loaded last, which may be another patient under this one's contours."""
    if is_background(case.volume) or is_background(case.adc):
        _show_only_contours_of(case, cases)
    else:
        show_case(case, cases)


def is_background(volume: Node) -> bool:
    return bool(volume) and any(each.GetBackgroundVolumeID() == volume.GetID() for each in _layer_nodes())


def is_foreground(volume: Node) -> bool:
    return bool(volume) and any(each.GetForegroundVolumeID() == volume.GetID() for each in _layer_nodes())


def show_layers(case: Case, *, adc: bool, votes: bool) -> None:
    slicer.util.setSliceViewerLayers(
        background=case.adc if adc else case.volume,
        foreground=case.votes if votes else None,
        foregroundOpacity=_VOTES_OPACITY,
    )


def show_fused(case: Case, image: Node, opacity: float) -> None:
    slicer.util.setSliceViewerLayers(background=case.volume, foreground=image, foregroundOpacity=opacity)


def slice_offsets() -> list[float]:
    return [view.GetSliceOffset() for view in _slice_nodes()]


def jump_to_slice(case: Case, index: int) -> None:
    """The other two views stay where they are."""
    grid, views = case.record.grid, _slice_nodes()
    across = np.linalg.inv(grid.affine)[0, :3]
    view = max(
        views,
        key=lambda each: abs(flipped(slicer.util.arrayFromVTKMatrix(each.GetSliceToRAS())[:3, 2]) @ across),
    )
    jump_to(case, grid.to_patient((index, grid.shape[1] / 2, grid.shape[2] / 2)), [view])


def jump_to_mask(case: Case, mask: Mask) -> None:
    """To its voxel nearest its centre: the centre of a nodal CTV lies between its two sides."""
    voxels = mask.some_indices
    nearest = np.linalg.norm((voxels - voxels.mean(axis=0)) * mask.grid.spacing_mm, axis=1).argmin()
    jump_to(case, mask.grid.to_patient(voxels[nearest]))


def jump_to(case: Case, point_lps: ArrayLike, views: Iterable[Node] = ()) -> None:
    world = [0.0] * 3
    case.volume.TransformPointToWorld(flipped(point_lps).tolist(), world)
    for view in views or _slice_nodes():
        view.JumpSliceByOffsetting(*world)


def point_in_scan(case: Case, world_ras: ArrayLike) -> tuple[float, float, float]:
    local = [0.0] * 3
    case.volume.TransformPointFromWorld(world_ras, local)
    left, posterior, superior = flipped(local).tolist()
    return left, posterior, superior


def _show_only_contours_of(case: Case | None, cases: Iterable[Case]) -> None:
    for each in cases:
        each.segmentation.SetDisplayVisibility(each is case)


def _layer_nodes() -> list[Node]:
    return slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")


def _slice_nodes() -> list[Node]:
    return slicer.util.getNodesByClass("vtkMRMLSliceNode")
