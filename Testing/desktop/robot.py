"""Runs inside Slicer and answers the tests' questions. Clicks and keys come from outside, through X."""

import os
import re
import sys
import traceback
from multiprocessing.connection import Client
from pathlib import Path

import ctk
import numpy as np
import qt
import slicer
import vtk
from DICOMLib import DICOMUtils
from scipy import ndimage


def panel():
    return slicer.util.getModuleWidget("CervixAutoSeg").panel


def case():
    return panel().session.case


def widget(name):
    """By its name in a .ui file, or by the text of a button in the dialog that is open."""
    if dialog := slicer.app.activeModalWidget():
        return next(
            each
            for each in dialog.findChildren("QAbstractButton")
            if name in (each.objectName, each.text.replace("&", ""))
        )
    return slicer.util.findChild(panel().widget, name)


def read(name, attribute):
    return getattr(widget(name), attribute)


def write(name, attribute, value):
    setattr(widget(name), attribute, value)


def focus(name):
    widget(name).setFocus()


def items(name):
    return [_combo(name).itemText(row) for row in range(_combo(name).count)]


def place_of(name):
    return _on_screen(widget(name))


def is_under_mouse(name):
    return widget(name).enabled and widget(name).underMouse()


def place_of_item(name, row):
    """In a combo box's open list."""
    view = _combo(name).view()
    index = view.model().index(row, 0, view.rootIndex())
    view.scrollTo(index)
    return _global(view.viewport(), view.visualRect(index).center())


def place_of_tab(title):
    bar = widget("tabs").tabBar()
    _on_screen(bar)
    (rect,) = (bar.tabRect(number) for number in range(bar.count) if bar.tabText(number) == title)
    return _global(bar, rect.center())


def place_of_row(name, text):
    """In a list, or in a table's first column."""
    view, model = widget(name), widget(name).model()
    _on_screen(view)
    index = next(i for row in range(model.rowCount()) if text in (i := model.index(row, 0)).data())
    view.scrollTo(index)
    return _global(view.viewport(), view.visualRect(index).center())


def cells(name):
    """A table's texts by its first column, with what each list in it shows."""
    table = slicer.util.findChild(slicer.app.activeModalWidget() or panel().widget, name)
    rows = [
        [
            combo.currentText if (combo := table.cellWidget(row, column)) else table.item(row, column).text()
            for column in range(table.columnCount)
        ]
        for row in range(table.rowCount)
    ]
    return {row[0]: row[1:] for row in rows}


def tip_of(name, row):
    return widget(name).item(row, 0).toolTip()


def place_of_finding(row):
    return _on_screen(
        [each for each in widget("findingsBox").findChildren("QPushButton") if each.visible][row]
    )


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


def dialog_text():
    dialog = slicer.app.activeModalWidget()
    return dialog and getattr(dialog, "text", dialog.windowTitle)


def name_file(path):
    """In a file dialog. Typing would open its list of completions."""
    slicer.util.findChild(slicer.app.activeModalWidget(), "fileNameEdit").text = path


def is_busy():
    return panel().session.is_busy


def status():
    return panel().session.status.text


def is_measuring():
    return panel().comparison_tab.scoring.is_measuring


def training_status():
    training = panel().models_tab.training
    return bool(training.job), training.status.text


def training_worker_id():
    return panel().models_tab.training.worker._process.processId()


def record():
    """All that the scene keeps of the case besides its voxels."""
    return case().record.to_json()


def timings():
    return {case().segment(each).GetName(): vars(own) for each, own in case().record.timings.items()}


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


def use_style(name):
    slicer.app.setStyle(qt.QStyleFactory.create(name))
    slicer.app.setPalette(slicer.app.style().standardPalette())


def library_folder():
    return str(sys.modules["CervixAutoSegPanel"].ROOT)


def process_id():
    return os.getpid()


def findings():
    return [(each.code, each.point_lps) for each in case().record.findings]


def show_run(contours):
    """As if the chosen model had returned them."""
    running = panel().contour_tab.running
    running.act(running.show_run, running.model, contours)


def worker_id():
    process = panel().session.worker._process
    return process.processId() if process else None


def worker_is_idle():
    return not panel().session.worker._jobs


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


def select_module(name):
    slicer.util.selectModule(name)


def delete(part):
    slicer.mrmlScene.RemoveNode(getattr(case(), part))


def close_scene():
    slicer.mrmlScene.Clear(0)


def close_scene_but_keep_an_idle_worker():
    """Between tests, so that each need not wait for torch."""
    session = panel().session
    worker = session.worker
    if not session.is_busy:
        session.worker = type(worker)()
    close_scene()
    session.worker = worker


def save_scene(path):
    assert slicer.util.saveScene(path)


def load_scene(path):
    slicer.util.loadScene(path)


def reload():
    slicer.util.reloadScriptedModule("CervixAutoSeg")


def self_test():
    slicer.selfTests["CervixAutoSeg"]()


def forget():
    """Between tests: added models, a clinic's names, unsaved work, the blinding and the tab."""
    for name in ("ModelFolders", "Styles"):
        qt.QSettings().remove(f"CervixAutoSeg/{name}")
    panel().session.models.read()
    for path in panel().session.attendant.recovery.folder.glob("*.json"):
        path.unlink()
    panel().contour_tab.parts[1]._look_again()
    write("blindedCheck", "checked", False)
    write("overlayCheck", "checked", False)
    write("tabs", "currentIndex", 0)
    panel().session.notify()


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


def complaints():
    """Warnings and errors since the last call: an exception in a slot is only logged."""
    return re.findall(r"^\[(?:WARNING|ERROR|CRITICAL|FATAL)\].*? - (.*)", log.read(), re.MULTILINE)


def leave():
    qt.QTimer.singleShot(0, lambda: slicer.util.exit(0))


def _global(control, point):
    point = control.mapToGlobal(point)
    return point.x(), point.y()


def _combo(name):
    return widget(name) if widget(name).inherits("QComboBox") else widget(name).findChild("QComboBox")


def _on_screen(control):
    if not slicer.app.activeModalWidget():
        slicer.util.mainWindow().findChild("qSlicerModulePanel").findChild("QScrollArea").ensureWidgetVisible(
            control
        )
    point = control.mapToGlobal(control.rect.center())
    if control.inherits("QCheckBox"):
        point.setX(control.mapToGlobal(qt.QPoint(8, 0)).x())
    return point.x(), point.y()


def _answer():
    if connection.poll():  # One at a time, so that the event loop runs in between.
        name, arguments = connection.recv()
        try:
            connection.send((True, globals()[name](*arguments)))
        except Exception:
            connection.send((False, traceback.format_exc()))


slicer.app.setDoubleClickInterval(50)
slicer.util.mainWindow().showMaximized()
slicer.util.setDataProbeVisible(False)
slicer.util.setStatusBarVisible(False)
slicer.util.setApplicationLogoVisible(False)
slicer.util.selectModule("CervixAutoSeg")
log = Path(slicer.app.errorLogModel().filePath).open(errors="replace")  # noqa: SIM115
connection = Client(sys.argv[-1])
timer = qt.QTimer()
timer.connect("timeout()", _answer)
timer.start(10)
