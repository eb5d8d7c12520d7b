"""The cases of a scene, kept safe in whichever Segment Editor they are edited."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any

import slicer
import vtk
from slicer.util import VTKObservationMixin

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegPanel.scene.case import RECORD, SCAN, Case
from CervixAutoSegPanel.scene.drafts import keep_untouched_contours
from CervixAutoSegPanel.scene.geometry import Node, grid_of_volume, nodes_of
from CervixAutoSegPanel.scene.record import Record, SeriesLink
from CervixAutoSegPanel.scene.stack import Stack
from CervixAutoSegPanel.scene.volumes import digest_of_volume

SERIES_UID = "CervixAutoSeg.SeriesUID"  # on a scan's volume, which can outlive its contours
_OWN_OVERWRITE_MODE = "CervixAutoSeg.OwnOverwriteMode"  # on an editor node, while it edits a case
_FILL_OPACITY = 0.12  # the anatomy under a contour must stay readable


class Cases(VTKObservationMixin):
    """`later` calls a function once the edit that is under way has ended."""

    def __init__(self, scene: Node, later: Callable[[Callable[[], None]], None]) -> None:
        super().__init__()
        self.scene, self._later = scene, later
        self._known: dict[Node, Case] = {}
        self._unsettled: set[Case] = set()
        self.on_change: list[Callable[[Case], None]] = []  # called after an edit, or a change to a record
        self.on_leaving: list[Callable[[Case], None]] = []
        self.addObserver(scene, scene.EndSaveEvent, self._saved)
        self.addObserver(scene, scene.NodeAddedEvent, self._watch_if_editor)
        self.addObserver(scene, scene.NodeRemovedEvent, self._forget)
        self.addObserver(scene, scene.EndImportEvent, self._take_stock)
        self._take_stock()

    def __iter__(self) -> Iterator[Case]:
        """Those that this version can read."""
        found = []
        for node in self._nodes():
            with suppress(InputError):
                found.append(self._case_of(node))
        return iter(found)

    def require_readable(self) -> None:
        for node in self._nodes():
            self._case_of(node)

    def open_series(self, link: SeriesLink, scan: Scan, name: str) -> Case:
        """The series' case, with its segments if it has been open before."""
        grid = scan.volume.grid
        same_series = (case for case in self if case.record.series and case.record.series.uid == link.uid)
        case = next((each for each in same_series if each.record.grid.matches(grid)), None)
        case = case or self._add(Record(grid), name)
        case.remember(series=link)
        case.show_scan(scan, name)
        case.volume.SetAttribute(SERIES_UID, link.uid)
        return case

    def open_volume(self, volume: Node) -> Case:
        """A new case on a volume that is not known as DICOM."""
        image = volume.GetImageData()
        if image is None or image.GetNumberOfScalarComponents() != 1 or min(image.GetDimensions()) < 2:
            raise InputError(f"{volume.GetName()} is not a three-dimensional grey-value image.")
        if (transform := volume.GetParentTransformNode()) and not transform.IsTransformToWorldLinear():
            raise InputError(
                f"{volume.GetName()} is under a warping transform; harden it in the Data module."
            )
        case = self._add(
            Record(grid_of_volume(volume), image_digest=digest_of_volume(volume)), volume.GetName()
        )
        case.segmentation.SetNodeReferenceID(SCAN, volume.GetID())
        case.segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        case.segmentation.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        return case

    def holding(self, volume: Node) -> Case | None:
        return next(
            (case for case in self if case.volume and volume in (case.volume, case.adc, case.votes)), None
        )

    def remove(self, case: Case) -> None:
        """With the volumes that were loaded for it. A volume that the user loaded stays."""
        for node in (case.votes, case.adc, case.record.series and case.volume, case.segmentation):
            if node:
                self.scene.RemoveNode(node)

    def _nodes(self) -> list[Node]:
        return [node for node in nodes_of(self.scene, "vtkMRMLSegmentationNode") if node.GetAttribute(RECORD)]

    def _add(self, record: Record, name: str) -> Case:
        Stack.of(record.grid)  # It may refuse, and then nothing must be left in the scene.
        name = self.scene.GenerateUniqueName(f"{name} contours")
        node = self.scene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
        node.SetAttribute(RECORD, record.to_json())
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetOpacity2DFill(_FILL_OPACITY)
        node.GetDisplayNode().SetSliceIntersectionThickness(2)
        return self._case_of(node)

    def _case_of(self, node: Node) -> Case:
        if node not in self._known:
            self._known[node] = Case(node, self._settle_later)
            for event in _edit_events():
                self.addObserver(node, event, self._segments_changed)
        return self._known[node]

    def _take_stock(self, *_: Any) -> None:
        for editor in nodes_of(self.scene, "vtkMRMLSegmentEditorNode"):
            self._watch_if_editor(self.scene, None, editor)
        for case in self:
            case.edited_segments()  # What was loaded is no edit.
            keep_untouched_contours(case)
            if (
                not (case.record.series or case.record.image_digest)
                and case.volume
                and case.volume.GetImageData()
            ):
                case.remember(image_digest=digest_of_volume(case.volume))  # Format 1 has none.

    def _saved(self, *_: Any) -> None:
        """The Save dialog may have left the segmentation out."""
        for case in self:
            case.is_safe |= not case.segmentation.GetModifiedSinceRead()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _forget(self, _scene: Node, _event: str, node: Node) -> None:
        if case := self._known.pop(node, None):
            self._unsettled.discard(case)
            for listener in self.on_leaving:
                listener(case)
        for observed, event, method, *_ in self.Observations:
            if observed is node:
                self.removeObserver(node, event, method)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _watch_if_editor(self, _scene: Node, _event: str | None, node: Node) -> None:
        if node.IsA("vtkMRMLSegmentEditorNode"):
            for event in (
                vtk.vtkCommand.ModifiedEvent,
                node.ReferenceAddedEvent,
                node.ReferenceModifiedEvent,
            ):
                if not self.hasObserver(node, event, _allow_overlap):
                    self.addObserver(node, event, _allow_overlap)
            _allow_overlap(node)

    def _segments_changed(self, node: Node, *_: Any) -> None:
        self._settle_later(self._known[node])

    def _settle_later(self, case: Case) -> None:
        if self._known.get(case.segmentation) is not case:  # It has left the scene.
            return
        if not self._unsettled:
            self._later(self._settle)
        self._unsettled.add(case)

    def _settle(self) -> None:
        """Book the edits, and tell the listeners. What they change in turn is settled the next time."""
        if self.scene.IsImporting():
            self._unsettled.clear()
        try:
            for case in list(self._unsettled):
                self._book_edits(case)
        finally:  # Otherwise no later edit would be settled.
            settled, self._unsettled = self._unsettled, set()
        for case, listener in product(settled, self.on_change):
            listener(case)

    def _book_edits(self, case: Case) -> None:
        if edited := case.edited_segments():
            for other in set(self._known.values()) - {case}:
                other.timer.stop()
            case.timer.book(edited, time.time())
            case.remember(timings=case.timer.timings)


def _allow_overlap(editor: Node, *_: Any) -> None:
    """An editor erases the segments under a stroke by default. It gets its mode back with other work."""
    segmentation, own_mode = editor.GetSegmentationNode(), editor.GetAttribute(_OWN_OVERWRITE_MODE)
    if segmentation and segmentation.GetAttribute(RECORD):
        if own_mode is None:
            editor.SetAttribute(_OWN_OVERWRITE_MODE, str(editor.GetOverwriteMode()))
        editor.SetOverwriteMode(editor.OverwriteNone)
    elif own_mode is not None:
        editor.RemoveAttribute(_OWN_OVERWRITE_MODE)
        editor.SetOverwriteMode(int(own_mode))


def _edit_events() -> tuple[int, ...]:
    events = slicer.vtkSegmentation
    return (
        events.SourceRepresentationModified,
        events.SegmentModified,
        events.SegmentAdded,
        events.SegmentRemoved,
    )
