"""Reading and writing segments' voxels, without the temporary nodes that Slicer's helpers make."""

from collections.abc import Sequence

import numpy as np
import slicer
from scipy import ndimage

from CervixAutoSegLib.imaging.grid import Box, Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.resampling import resample_mask
from CervixAutoSegPanel.scene.geometry import Node, array_of_image, fill_image, grid_of_image, ijk_to_ras

# Finer than any geometry that the Segment Editor offers, coarser than a scene file's rounding.
_ON_LATTICE_VOXELS = 0.05
_LABELMAP = "Binary labelmap"


def read_segments(segmentation: Node, segment_ids: Sequence[str], grid: Grid) -> dict[str, Mask]:
    """The segments on the even `grid`, whatever geometry they are stored in and however they share layers."""
    segmentation.CreateBinaryLabelmapRepresentation()
    boxes_by_layer: dict[int, list[Box | None]] = {}
    masks = dict.fromkeys(segment_ids, Mask.empty(grid))
    for segment_id in segment_ids:
        segment = segmentation.GetSegmentation().GetSegment(segment_id)
        layer, value = segment.GetRepresentation(_LABELMAP), segment.GetLabelValue()
        if layer is None or layer.IsEmpty():
            continue
        number = segmentation.GetSegmentation().GetLayerIndex(segment_id)
        if number not in boxes_by_layer:
            boxes_by_layer[number] = ndimage.find_objects(array_of_image(layer))
        if box := dict(enumerate(boxes_by_layer[number], start=1)).get(value):
            start = [side.start for side in box]
            stored = Mask.from_array(array_of_image(layer)[box] == value, grid_of_image(layer), start)
            masks[segment_id] = _carried(stored, grid)
    return masks


def stamp_of(segment: Node) -> object:
    """It changes whenever the segment's voxels may have."""
    layer = segment.GetRepresentation(_LABELMAP)
    return layer and (layer.GetMTime(), segment.GetLabelValue())


def write_segment(segmentation: Node, segment_id: str, mask: Mask) -> None:
    """Replace the segment's voxels, and no other segment's."""
    segmentation.GetSegmentation().SeparateSegmentLabelmap(segment_id)
    if mask.is_empty:
        segmentation.GetSegmentation().ClearSegment(segment_id)
        return
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(ijk_to_ras(mask.grid))
    fill_image(image, mask.voxels.astype(np.uint8), mask.start)
    if not slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(
        image, segmentation, segment_id
    ):
        raise RuntimeError(f"Slicer could not write the segment {segment_id}")


def _carried(mask: Mask, grid: Grid) -> Mask:
    """A layer is usually a box cut from the scan's own voxels, which needs no interpolation."""
    part = mask.grid.crop(mask.box)
    offsets = grid.to_index(part.corners) - part.to_index(part.corners)
    start = np.rint(offsets[0]).astype(int)
    is_inside = start.min() >= 0 and (start + part.shape <= grid.shape).all()
    if is_inside and np.abs(offsets - start).max() < _ON_LATTICE_VOXELS:
        return Mask.from_array(mask.voxels, grid, start)
    return resample_mask(mask, grid)
