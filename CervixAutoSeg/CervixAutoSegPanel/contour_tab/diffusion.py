"""For diffusion MRI: the ADC, the ensemble's votes and their threshold, and a click in the tumour."""

from dataclasses import replace
from typing import Any

import qt
import slicer

from CervixAutoSegLib.cli import tasks
from CervixAutoSegLib.contouring.checks import check_contours
from CervixAutoSegLib.contouring.votes import tumour_from_votes
from CervixAutoSegPanel import views
from CervixAutoSegPanel.contour_tab.running import Running
from CervixAutoSegPanel.part import Part
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.geometry import Node
from CervixAutoSegPanel.session import Session

_CALLS_FOR_A_CLICK = {"no-tumour", "disagreement"}


class Diffusion(Part):
    def __init__(self, session: Session, ui: Any, running: Running) -> None:
        super().__init__(session, ui, ui.reviewStatus)
        self._running = running
        self._shown_for: Case | None = None
        self._seed: Node = None  # a markups node, while the click is awaited
        for check in (ui.adcCheck, ui.votesCheck):
            self.on(check, "clicked()", self._show_layers)
        self.on(ui.thresholdSlider, "valueChanged(int)", self._move_threshold)
        self.on(ui.seedButton, "clicked(bool)", lambda down: self._await_click() if down else self.exit())

    def refresh(self) -> None:
        ui, case = self.ui, self.session.case
        if case is not self._shown_for:
            self._shown_for = case
            self.exit()
        ui.adcCheck.checked = views.is_background(case and case.adc)
        ui.votesCheck.checked = views.is_foreground(case and case.votes)
        voting = case.record.voting if case and case.votes else None
        ui.adcCheck.visible = has_adc = bool(case and case.adc)
        ui.votesCheck.visible = ui.thresholdSlider.visible = ui.thresholdLabel.visible = bool(voting)
        ui.diffusionBox.visible = has_adc or bool(voting)
        ui.seedBox.visible = bool(case) and _wants_click(self.case)
        ui.seedBox.enabled = ui.thresholdSlider.enabled = self.can_start
        if voting:
            ui.thresholdSlider.blockSignals(True)
            ui.thresholdSlider.maximum, ui.thresholdSlider.value = voting.members, voting.threshold
            ui.thresholdSlider.blockSignals(False)
            ui.thresholdLabel.text = f"{voting.threshold} of {voting.members} agree"

    def exit(self) -> None:
        """Stop waiting for the click."""
        self.ui.seedButton.checked = False
        if seed := self._seed:
            self._seed = None
            self.removeObservers()
            slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
            if slicer.mrmlScene.IsNodePresent(seed):
                slicer.mrmlScene.RemoveNode(seed)

    def _show_layers(self) -> None:
        views.show_layers(self.case, adc=self.ui.adcCheck.checked, votes=self.ui.votesCheck.checked)

    def _move_threshold(self, threshold: int) -> None:
        case = self.case
        if not (voting := case.record.voting):
            return
        provenance = voting.provenance
        if threshold != voting.model_threshold:
            provenance += f" The vote threshold was moved to {threshold} of {voting.members}."
        votes = case.read_volume(case.votes)
        tumour, findings = tumour_from_votes(votes, threshold, voting.members, voting.target)
        structure = voting.target.structure(tumour, provenance)
        placed, remarks = self._running.place_all([structure], voting.run)
        case.remember(voting=replace(voting, threshold=threshold))
        if placed:  # What was found in the last draft does not hold for this one.
            kept = [
                each
                for each in case.record.findings
                if each.structure != structure.name or each.code in _CALLS_FOR_A_CLICK
            ]
            findings += [] if tumour.is_empty else check_contours([structure], case.scan())
            case.remember(findings=kept + findings)
        if tumour.is_empty:
            remarks.insert(0, "No tumour at this threshold, which does not exclude disease.")
        elif any(each.code == "no-tumour" for each in case.record.findings):
            remarks.insert(
                0, f"{tumour.volume_ml:.1f} mL at this threshold; at its own the model finds none."
            )
        else:
            remarks.insert(0, f"{tumour.volume_ml:.1f} mL at this threshold.")
        self.session.status.say(" ".join(remarks))

    def _await_click(self) -> None:
        self.ui.editor.setActiveEffect(None)
        self._seed = seed = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Tumour")
        seed.SaveWithSceneOff()
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        slicer.modules.markups.logic().SetActiveList(seed)
        interaction.SwitchToSinglePlaceMode()
        # Placing ends with the click, with a right click, or with another tool.
        self.addObserver(interaction, interaction.InteractionModeChangedEvent, self._placing_ended)

    def _placing_ended(self, *_: Any) -> None:
        qt.QTimer.singleShot(0, lambda: self.act(self._grow))

    def _grow(self) -> None:
        seed = self._seed
        is_placed = seed and seed.GetNumberOfDefinedControlPoints()
        point = views.point_in_scan(self.case, seed.GetNthControlPointPositionWorld(0)) if is_placed else None
        self.exit()
        if point:
            self._running.start("Contouring", tasks.contour, None, point, then=self._running.show)


def _wants_click(case: Case) -> bool:
    """After one click, too, so that it can be tried elsewhere."""
    was_clicked = case.record.voting and any(
        drafts[-1].algorithm == "SEMIAUTOMATIC" for drafts in case.record.drafts.values()
    )
    return bool(was_clicked) or any(finding.code in _CALLS_FOR_A_CLICK for finding in case.record.findings)
