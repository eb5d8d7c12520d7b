"""Contours by rule: the nodal CTV from TotalSegmentator's labels, and the parametria from a cervix."""

from dataclasses import replace
from typing import Any

import slicer

from CervixAutoSegLib.cli import tasks
from CervixAutoSegLib.contouring.guideline import DEFAULT, PRESETS
from CervixAutoSegLib.contouring.result import Contours
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.nomenclature import NODAL_CTV, PARAMETRIUM
from CervixAutoSegPanel.contour_tab.running import Running
from CervixAutoSegPanel.part import Part, choose, offer
from CervixAutoSegPanel.scene.anatomy import anatomies_for, read_labels
from CervixAutoSegPanel.scene.drafts import structure_of, target_of
from CervixAutoSegPanel.session import Session


class Guideline(Part):
    def __init__(self, session: Session, ui: Any, running: Running) -> None:
        super().__init__(session, ui, ui.contourStatus)
        self._running = running
        offer(ui.presetCombo, {name: name for name in PRESETS})
        choose(ui.presetCombo, DEFAULT.name)
        self.on(ui.presetCombo, "activated(int)", lambda _: None)
        self.on(ui.guidelineButton, "clicked()", self._draw)

    def refresh(self) -> None:
        ui, case = self.ui, self.session.case
        anatomies = anatomies_for(case) if case and case.record.modality in ("CT", None) else []
        offer(ui.anatomyCombo, {node.GetID(): node.GetName() for node in anatomies})
        ui.anatomyCombo.currentIndex = max(ui.anatomyCombo.currentIndex, 0)
        ui.presetLabel.text = PRESETS[ui.presetCombo.currentData].summary
        ui.guidelineBox.visible, ui.guidelineBox.enabled = bool(anatomies), self.can_start

    def _draw(self) -> None:
        labels = read_labels(slicer.mrmlScene.GetNodeByID(self.ui.anatomyCombo.currentData), self.case)
        preset, running = PRESETS[self.ui.presetCombo.currentData], self._running
        running.start("Applying the rules", tasks.contour_by_guideline, labels, preset, then=running.show)


class Parametrium(Part):
    """It appears once there is a nodal CTV and a segment that the physician has added."""

    def __init__(self, session: Session, ui: Any, running: Running) -> None:
        super().__init__(session, ui, ui.reviewStatus)
        self._running = running
        self.on(ui.parametriumButton, "clicked()", self._draw)

    def refresh(self) -> None:
        ui, case = self.ui, self.session.case
        ids = case.segment_ids if case else ()
        own = {each: self.case.segment(each).GetName() for each in ids if each not in self.case.record.drafts}
        offer(ui.cervixCombo, own)
        if len(own) == 1:
            ui.cervixCombo.currentIndex = 0
        ui.parametriumBox.visible = bool(own) and any(
            target_of(self.case, each) == NODAL_CTV.name for each in ids
        )
        ui.parametriumBox.enabled = self.can_start

    def _draw(self) -> None:
        case, cervix = self.case, self.ui.cervixCombo.currentData
        if not cervix:
            raise InputError("Choose the segment that holds the cervix or the tumour.")
        # Of two segments for one target the rule takes the last: let that be the first that is visible.
        is_visible = case.segmentation.GetDisplayNode().GetSegmentVisibility
        ids = sorted(case.segment_ids, key=is_visible, reverse=True)[::-1]
        structures = [replace(structure_of(case, each), name=target_of(case, each)) for each in ids]
        task = tasks.contour_parametrium
        self._running.start(
            "Drawing the parametria", task, case.read_mask(cervix), structures, then=self._show
        )

    def _show(self, contours: Contours) -> None:
        """What was said of the other structures still holds."""
        record = self.case.record
        others = tuple(each for each in record.findings if each.structure != PARAMETRIUM.name)
        self._running.show(replace(contours, notes=tuple(record.notes), findings=others + contours.findings))
