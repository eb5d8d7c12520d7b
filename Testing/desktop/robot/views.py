"""The slice views and the window."""

import ctk
import numpy as np
import qt
import slicer

from .state import case


def place_in_view(point_lps):
    """Bring the point's slice into the red view, and say where the point is on the screen."""
    view = slicer.app.layoutManager().sliceWidget("Red").sliceView()
    ras = [-point_lps[0], -point_lps[1], point_lps[2]]
    view.mrmlSliceNode().JumpSliceByOffsetting(*ras)
    x, y, _ = view.convertRASToXYZ(ras)
    point = view.mapToGlobal(qt.QPoint(round(x), view.height - 1 - round(y)))
    return point.x(), point.y()


def distance_from_view(point_lps):
    node = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
    to_slice = np.linalg.inv(slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS()))
    return float(abs(to_slice[2] @ [-point_lps[0], -point_lps[1], point_lps[2], 1]))


def layers():
    node = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceCompositeNode()
    volumes = [
        slicer.mrmlScene.GetNodeByID(each or "")
        for each in (node.GetBackgroundVolumeID(), node.GetForegroundVolumeID())
    ]
    return [volume and volume.GetName() for volume in volumes]


def use_style(name):
    slicer.app.setStyle(qt.QStyleFactory.create(name))
    slicer.app.setPalette(slicer.app.style().standardPalette())


def show_in_3d():
    case().segmentation.CreateClosedSurfaceRepresentation()
    view = slicer.app.layoutManager().threeDWidget(0).threeDView()
    view.mrmlViewNode().SetBoxVisible(False)
    view.mrmlViewNode().SetAxisLabelsVisible(False)
    view.resetFocalPoint()


def screenshot(path):
    slicer.util.forceRenderAllViews()
    assert ctk.ctkWidgetsUtils.grabWidget(slicer.app.activeModalWidget() or slicer.util.mainWindow()).save(
        path
    )
