"""What a user does to the scene and the DICOM database outside the panel, and what is in them."""

import os

import numpy as np
import slicer
import vtk
from DICOMLib import DICOMUtils
from scipy import ndimage

from .controls import widget
from .state import case


def overlays():
    """The voxel counts of the segments that are only shown."""
    nodes = (
        each for each in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if each.GetHideFromEditors()
    )
    return {
        node.GetSegmentation().GetSegment(each).GetName(): int(
            np.count_nonzero(slicer.util.arrayFromSegmentBinaryLabelmap(node, each, case().volume))
        )
        for node in nodes
        for each in node.GetSegmentation().GetSegmentIDs()
    }


def restyle(name, new_name, colour):
    segment = case().segment(case().segmentation.GetSegmentation().GetSegmentIdBySegmentName(name))
    segment.SetName(new_name)
    segment.SetColor(*colour)


def add_transform(name, matrix, volume_name=None):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode", name)
    slicer.util.updateTransformMatrixFromArray(node, np.array(matrix))
    if volume_name:
        slicer.util.getNode(volume_name).SetAndObserveTransformNodeID(node.GetID())


def load_sequence(paths):
    """As Slicer shows a series of several b-values. Returns the name of the volume that shows it."""
    sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", "Diffusion")
    for number, path in enumerate(paths):
        frame = slicer.util.loadVolume(path)
        sequence.SetDataNodeAtValue(frame, str(number))
        slicer.mrmlScene.RemoveNode(frame)
    browser = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
    return browser.GetProxyNode(sequence).GetName()


def load_segmentation(path):
    slicer.util.loadSegmentation(path)


def segments():
    """What Slicer itself says is on screen: by name, the flat indices of its voxels in the scan's volume."""
    node = case().segmentation
    return {
        node.GetSegmentation().GetSegment(each).GetName(): np.flatnonzero(
            slicer.util.arrayFromSegmentBinaryLabelmap(node, each, case().volume)
        )
        .astype("<i4")
        .tobytes()
        for each in node.GetSegmentation().GetSegmentIDs()
    }


def geometry():
    """The scan's shape, and its matrix from (column, row, slice) to RAS."""
    matrix = vtk.vtkMatrix4x4()
    case().volume.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVolume(case().volume).shape, slicer.util.arrayFromVTKMatrix(matrix).tolist()


def segment_count():
    """In the whole scene."""
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return sum(node.GetSegmentation().GetNumberOfSegments() for node in nodes)


def take_up_brush(segment_name, effect="Paint", module="CervixAutoSeg"):
    segmentation = case().segmentation
    editor = widget("editor")
    if module == "SegmentEditor":
        editor = slicer.util.getModuleWidget(module).editor
        editor.setSegmentationNode(segmentation)
        editor.setSourceVolumeNode(case().volume)
    editor.setCurrentSegmentID(segmentation.GetSegmentation().GetSegmentIdBySegmentName(segment_name))
    editor.setActiveEffectByName(effect)
    editor.activeEffect().setCommonParameter("BrushDiameterIsRelative", 0)
    editor.activeEffect().setCommonParameter("BrushAbsoluteDiameter", 12)


def add_segment(name, voxels=b""):
    node = case().segmentation
    segment_id = node.GetSegmentation().AddEmptySegment("", name)
    if voxels:
        array = np.zeros_like(slicer.util.arrayFromVolume(case().volume), dtype=np.uint8)
        array.flat[np.frombuffer(voxels, "<i4")] = 1
        slicer.util.updateSegmentBinaryLabelmapFromArray(array, node, segment_id, case().volume)


def load_anatomy(path, names):
    """As SlicerTotalSegmentator leaves it: a label file's segments under their classes' names."""
    node = slicer.util.loadSegmentation(path)
    node.SetReferenceImageGeometryParameterFromVolumeNode(case().volume)
    for segment in map(node.GetSegmentation().GetSegment, node.GetSegmentation().GetSegmentIDs()):
        segment.SetName(names[segment.GetLabelValue()])


def load_volume(path):
    slicer.util.loadVolume(path)


def load_series(uid):
    DICOMUtils.loadSeriesByUID([uid])


def import_dicom(folder):
    if not slicer.dicomDatabase.isOpen:
        slicer.dicomDatabase.openDatabase(f"{os.environ['HOME']}/ctkDICOM.sql")
    DICOMUtils.importDicom(folder)


def database_file():
    return slicer.dicomDatabase.databaseFilename


def database_instances():
    return sorted(map(slicer.dicomDatabase.instanceForFile, slicer.dicomDatabase.allFiles()))


def brightest_index():
    """In the middle of the scan, away from the coils."""
    array = slicer.util.arrayFromVolume(case().volume)
    start = np.array(array.shape) // 3
    middle = ndimage.uniform_filter(array[tuple(slice(each, 2 * each) for each in start)], (1, 3, 3))
    return (start + np.unravel_index(middle.argmax(), middle.shape)).tolist()


def delete(part):
    slicer.mrmlScene.RemoveNode(getattr(case(), part))


def close_scene():
    slicer.mrmlScene.Clear(0)


def save_scene(path):
    assert slicer.util.saveScene(path)


def load_scene(path):
    slicer.util.loadScene(path)
