"""Between the library's grids (LPS, slice-row-column) and Slicer's matrices (RAS, column-row-slice)."""

from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike, NDArray
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Floats, Grid, as_shape

Node = Any  # Slicer's classes come without type information

_FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])
_REVERSE = np.eye(4)[[2, 1, 0, 3]]
# Scene files round a matrix to six digits, which adds up over a scan; another scan is whole voxels away.
_SAME_CORNER_MM = 0.1


def nodes_of(scene: Node, class_name: str) -> list[Node]:
    return [scene.GetNthNodeByClass(n, class_name) for n in range(scene.GetNumberOfNodesByClass(class_name))]


def flipped(point: ArrayLike) -> Floats:
    """RAS for LPS, and LPS for RAS."""
    return np.asarray(point) * np.diag(_FLIP)[:3]


def ijk_to_ras(grid: Grid) -> vtk.vtkMatrix4x4:
    return slicer.util.vtkMatrixFromArray(_FLIP @ grid.affine @ _REVERSE)


def motion_to_world(transform: Node) -> Floats:
    """A transform node's matrix on LPS points. No node moves nothing."""
    if transform is None:
        return np.eye(4)
    if not transform.IsTransformToWorldLinear():
        raise InputError(f"{transform.GetName()} warps; choose a transform that only moves and turns.")
    return _FLIP @ slicer.util.arrayFromTransformMatrix(transform, toWorld=True) @ _FLIP


def grid_of_volume(volume: Node) -> Grid:
    """Its own geometry, whatever transform it is under."""
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return _grid(matrix, volume.GetImageData())


def grid_of_image(image: Node) -> Grid:
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    return _grid(matrix, image)


def array_of_image(image: Node) -> NDArray[Any]:
    """A view of the image's own memory."""
    return vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])


def fill_image(image: Node, array: NDArray[Any], start: ArrayLike = (0, 0, 0), *, copy: bool = True) -> None:
    """Without a `copy`, the image shares the array's memory and keeps it alive."""
    low = np.asarray(start)
    image.SetExtent(*np.stack([low, low + array.shape - 1], axis=1)[::-1].ravel().tolist())
    image.GetPointData().SetScalars(numpy_to_vtk(array.ravel(), deep=copy))


def same_field(first: Grid, second: Grid) -> bool:
    """Whether both cover the same box, in any order of axes: Slicer reverses some volumes on loading."""
    distances = np.linalg.norm(first.corners[:, None] - second.corners, axis=-1)
    return bool(distances.min(axis=1).max() < _SAME_CORNER_MM)


def _grid(matrix: vtk.vtkMatrix4x4, image: Node) -> Grid:
    affine = _FLIP @ slicer.util.arrayFromVTKMatrix(matrix) @ _REVERSE
    affine[:3, 3] += affine[:3, :3] @ image.GetExtent()[::2][::-1]
    return Grid(as_shape(image.GetDimensions()[::-1]), affine)
