"""TotalSegmentator's segmentations in the scene, as anatomy for the guideline rules."""

import numpy as np
import slicer

from CervixAutoSegLib.contouring.guideline.classes import CLASS_NUMBERS, ILIAC_VESSELS, class_number
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.geometry import Node, grid_of_image, nodes_of, same_field
from CervixAutoSegPanel.scene.segments import read_segments

_VESSELS = {CLASS_NUMBERS[name] for name in ILIAC_VESSELS}


def anatomies_for(case: Case) -> list[Node]:
    """Those with iliac vessels that were made on this scan, so that no other patient's is ever offered."""
    return [
        node
        for node in nodes_of(case.segmentation.GetScene(), "vtkMRMLSegmentationNode")
        if _VESSELS & set(map(class_number, _classes(node).values())) and is_made_on(node, case)
    ]


def read_labels(node: Node, case: Case) -> list[Structure]:
    """Its segments under their class names, on the grid that the scan is shown on."""
    if node.GetTransformNodeID() != case.volume.GetTransformNodeID():
        raise InputError(f"{node.GetName()} and the scan are under different transforms; give both the same.")
    classes = _classes(node)
    masks = read_segments(node, list(classes), case.stack.shown)
    return [Structure(name, masks[segment_id]) for segment_id, name in classes.items()]


def _classes(node: Node) -> dict[str, str]:
    """By segment id. SlicerTotalSegmentator keeps the class as the id, and renames the segment."""
    segmentation = node.GetSegmentation()
    names = {
        each: each if class_number(each) else segmentation.GetSegment(each).GetName()
        for each in segmentation.GetSegmentIDs()
    }
    return {segment_id: name for segment_id, name in names.items() if class_number(name)}


def is_made_on(node: Node, case: Case) -> bool:
    """One from a file names no volume. It must then have the scan's very field of view."""
    source = node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole())
    if source is case.volume:
        return True
    if source and source.GetImageData():  # Slicer's own copy of the series, or another scan.
        voxels = [slicer.util.arrayFromVolume(volume) for volume in (source, case.volume)]
        if not any(np.array_equal(voxels[0][0], voxels[1][end]) for end in (0, -1)):
            return False
    grid = _reference_grid(node)
    return grid is not None and same_field(grid, case.stack.shown)


def _reference_grid(node: Node) -> Grid | None:
    converter, image = slicer.vtkSegmentationConverter, slicer.vtkOrientedImageData()
    geometry = node.GetSegmentation().GetConversionParameter(
        converter.GetReferenceImageGeometryParameterName()
    )
    return (
        grid_of_image(image)
        if geometry and converter.DeserializeImageGeometry(geometry, image, False)
        else None
    )
