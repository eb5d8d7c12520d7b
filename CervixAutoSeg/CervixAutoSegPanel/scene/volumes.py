"""Volume nodes for a scan, its ADC map and an ensemble's votes."""

from hashlib import sha256

import numpy as np
import vtk

from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.hounsfield import SOFT_TISSUE_WINDOW_HU
from CervixAutoSegLib.imaging.resampling import resample
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegPanel.scene.geometry import Node, array_of_image, fill_image, grid_of_volume, ijk_to_ras

ADC_UNIT = 1e-6  # mm²/s: scanners show ADC in these units
ADC_WINDOW = (0, 3000)  # up to free water


def add_volume(scene: Node, name: str) -> Node:
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", scene.GenerateUniqueName(name))
    display = scene.AddNewNodeByClass("vtkMRMLScalarVolumeDisplayNode")
    display.SetDefaultColorMap()
    node.SetAndObserveDisplayNodeID(display.GetID())
    return node


def write_volume_node(node: Node, volume: Volume, window: tuple[float, float]) -> None:
    display = node.GetDisplayNode()
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(*window)
    image = vtk.vtkImageData()
    fill_image(image, volume.array, copy=False)  # Copying a CT would stall the window.
    node.SetIJKToRASMatrix(ijk_to_ras(volume.grid))
    node.SetAndObserveImageData(image)


def read_volume_node(node: Node, grid: Grid) -> Volume:
    stored = Volume(array_of_image(node.GetImageData()), grid_of_volume(node))
    if stored.grid.matches(grid):
        return Volume(stored.array, grid)
    array = resample(stored, grid).array  # Slicer reverses a left-handed volume when it reopens a scene.
    return Volume(
        array if stored.array.dtype.kind == "f" else np.rint(array).astype(stored.array.dtype), grid
    )


def digest_of_volume(node: Node) -> str:
    """Tells one patient's image from another's, whichever way its slices are ordered."""
    sums = np.sort(array_of_image(node.GetImageData()).sum(axis=(1, 2), dtype=np.float64))
    return sha256(sums.astype(np.float32).tobytes()).hexdigest()


def show_fused(node: Node, volume: Volume, beneath: Node) -> None:
    """In warm colours, to lie over the grey of `beneath`."""
    display = node.GetScene().AddNewNodeByClass("vtkMRMLScalarVolumeDisplayNode")
    display.SaveWithSceneOff()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeFileInferno.txt")
    node.SetAndObserveDisplayNodeID(display.GetID())
    node.SetAndObserveTransformNodeID(beneath.GetTransformNodeID())
    write_volume_node(node, volume, (0, float(np.percentile(volume.array[:, ::2, ::2], 99))))


def window_for(modality: str | None, volume: Volume) -> tuple[float, float]:
    if modality == "CT":
        return SOFT_TISSUE_WINDOW_HU
    return 0, float(np.percentile(volume.array[:, ::2, ::2], 99.9))


def style_votes(node: Node) -> None:
    """Whole voxels from dark (one vote) to bright (all), and nothing where no network voted."""
    display = node.GetDisplayNode()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeFileViridis.txt")
    display.InterpolateOff()
    display.SetThreshold(1, np.iinfo(np.uint8).max)
    display.ApplyThresholdOn()
