"""The embedded Segment Editor, tied to the open case, with its timer and the way back to the draft."""

import time
from typing import Any

import qt
import slicer

from CervixAutoSegLib.study.timer import in_all
from CervixAutoSegPanel.part import Part
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.drafts import automatic_of, revert
from CervixAutoSegPanel.scene.geometry import Node
from CervixAutoSegPanel.session import Session
from CervixAutoSegPanel.tables import as_clock

_EFFECTS = (
    *("Paint", "Draw", "Erase", "Scissors", "Fill between slices", "Smoothing", "Margin", "Islands"),
    *("Logical operators", "Threshold", "Level tracing"),
)
_SETTINGS_TAG = "CervixAutoSeg"


class Editing(Part):
    def __init__(self, session: Session, ui: Any) -> None:
        super().__init__(session, ui, ui.reviewStatus)
        self._editing: Case | None = None
        ui.editor.setEffectNameOrder(_EFFECTS)
        slicer.util.findChild(ui.editor, "MaskingGroupBox").collapsed = True
        ui.editor.setMRMLSegmentEditorNode(_settings_node())
        ui.editor.setMRMLScene(slicer.mrmlScene)
        ui.editor.connect(
            "currentSegmentIDChanged(QString)", lambda _: qt.QTimer.singleShot(0, session.notify)
        )
        self.on(ui.revertButton, "clicked()", self._revert)
        self.on(ui.pauseButton, "clicked()", lambda: self.case.timer.stop())
        session.attendant.on_tick = self._show_time

    def refresh(self) -> None:
        case, editor = self.session.case, self.ui.editor
        editor.visible, self.ui.timerBox.visible = bool(case), bool(case and case.segment_ids)
        selected = editor.currentSegmentID()
        automatic = automatic_of(case, selected) if case and selected in case.digests else None
        self.ui.revertButton.enabled = bool(case and automatic and automatic.digest != case.digests[selected])
        self._show_time()
        if case is not self._editing:
            self._editing = case
            self._hand_over(case)

    def _hand_over(self, case: Case | None) -> None:
        editor = self.ui.editor
        self._put_tool_down()
        editor.setSourceVolumeNode(None)  # Otherwise it picks another volume when this one leaves the scene.
        if case:
            editor.setMRMLSegmentEditorNode(_settings_node())
        editor.setSegmentationNode(case and case.segmentation)
        if case:
            editor.setSourceVolumeNode(case.volume)

    def enter(self) -> None:
        self.ui.editor.installKeyboardShortcuts()

    def exit(self) -> None:
        self._put_tool_down()
        self.ui.editor.uninstallKeyboardShortcuts()

    def close(self) -> None:
        super().close()
        self.session.attendant.on_tick = lambda: None
        self.ui.editor.setSegmentationNode(None)  # After Reload its table would go on watching the segments.
        self.ui.editor.setMRMLSegmentEditorNode(None)
        self.ui.editor.setMRMLScene(None)

    def _put_tool_down(self) -> None:
        self.ui.editor.setActiveEffect(None)
        self.ui.editor.removeViewObservations()

    def _revert(self) -> None:
        self.ui.editor.saveStateForUndo()
        revert(self.case, self.ui.editor.currentSegmentID())

    def _show_time(self) -> None:
        if not (case := self.session.case):
            return
        self.ui.pauseButton.enabled = is_counting = case.timer.is_counting(time.time())
        active = as_clock(in_all(list(case.record.timings.values())).active_seconds)
        state = "Editing" if is_counting else "Paused" if case.timer.is_stopped else "Idle"
        self.ui.timerLabel.text = (
            f"{state} at {active}" if case.record.timings else "Timing starts with an edit"
        )


def _settings_node() -> Node:
    """Our own, so that the Segment Editor module keeps its selection and tools."""
    node = slicer.mrmlScene.GetSingletonNode(_SETTINGS_TAG, "vtkMRMLSegmentEditorNode")
    if node is None:
        node = slicer.vtkMRMLSegmentEditorNode()
        node.SetSingletonTag(_SETTINGS_TAG)
        node.SaveWithSceneOff()
        node = slicer.mrmlScene.AddNode(node)
    return node
