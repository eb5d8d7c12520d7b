"""Carrying a contour from MR to the planning CT, once the user has seen the two fused and accepts."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import slicer

from CervixAutoSegLib.cli import tasks
from CervixAutoSegLib.cli.protocol import Request
from CervixAutoSegLib.contouring.checks import check_contours
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Floats
from CervixAutoSegLib.imaging.motion import is_rigid, moved, size_of
from CervixAutoSegLib.imaging.resampling import resample_mask
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegPanel import views
from CervixAutoSegPanel.contour_tab.running import Running
from CervixAutoSegPanel.part import Part, offer
from CervixAutoSegPanel.scene import volumes
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.drafts import structure_of
from CervixAutoSegPanel.scene.geometry import Node, motion_to_world, nodes_of
from CervixAutoSegPanel.scene.overlay import OUTLINE, Layer, Overlay, add_transient, remove_transient
from CervixAutoSegPanel.session import Activity, Session

_SHARED, _RIGID = "the shared frame of reference", "rigid registration"
_NOT_CORRECTED = "Organ motion and DWI distortion are not corrected."
_LEAST_KEPT = 0.9  # of the contour's volume: with less, part of it lies beyond the CT


@dataclass(frozen=True, eq=False)
class _Proposal:
    case: Case
    structure: Structure
    image: Node


class Transfer(Part):
    def __init__(self, session: Session, ui: Any, running: Running) -> None:
        super().__init__(session, ui, ui.reviewStatus)
        self._running, self._overlay = running, Overlay()
        self._sources: dict[str, tuple[Case, str]] = {}
        self._proposal: _Proposal | None = None
        self.on(ui.transferCombo, "activated(int)", lambda _: self.exit())
        self.on(ui.alignmentCombo, "activated(int)", lambda _: self.exit())
        self.on(ui.fuseButton, "clicked()", self._fuse)
        self.on(ui.acceptButton, "clicked()", self._accept)
        self.on(ui.rejectButton, "clicked()", self.exit)
        ui.fusionSlider.connect("valueChanged(int)", lambda _: self._blend())

    def refresh(self) -> None:
        ui, case = self.ui, self.session.case
        if self._proposal and self._proposal.case is not case:
            self.exit()
        self._sources = {
            f"{other.segmentation.GetID()}/{segment_id}": (other, segment_id)
            for other in self.session.cases
            if case and _is_mr_of(other, case)
            for segment_id in other.segment_ids
        }
        labels = {
            key: f"{c.segment(i).GetName()} on {c.volume.GetName()}" for key, (c, i) in self._sources.items()
        }
        offer(ui.transferCombo, labels, or_first=True)
        offer(ui.alignmentCombo, self._alignments() if labels else {}, or_first=True)
        ui.transferBox.visible, ui.transferBox.enabled = bool(labels), self.can_start
        ui.fusionBox.visible = bool(self._proposal)

    def exit(self) -> None:
        """Take the fusion off the screen."""
        if proposal := self._proposal:
            self._proposal = None
            self._overlay.clear()
            remove_transient(proposal.image)

    def _alignments(self) -> dict[str, str]:
        source, _ = self._sources[self.ui.transferCombo.currentData]
        ours, theirs = (
            each.record.series and each.record.series.frame_of_reference_uid for each in (self.case, source)
        )
        methods = [_SHARED, _RIGID] if ours and ours == theirs else [_RIGID]
        transforms = nodes_of(self.session.cases.scene, "vtkMRMLTransformNode")
        own = {
            each.GetID(): f"the transform {each.GetName()}"
            for each in transforms
            if not each.GetHideFromEditors()
        }
        return {each: each for each in methods} | own

    def _fuse(self) -> None:
        self.exit()
        (source, segment_id), combo = self._sources[self.ui.transferCombo.currentData], self.ui.alignmentCombo
        scan = source.scan_wherever_shown()  # It may well be under the transform that the user is making.
        structure = structure_of(source, segment_id)
        if structure.mask.is_empty:
            raise InputError(f"{structure.name} is empty.")
        show = partial(self._show, source, structure, combo.currentText)
        if combo.currentData == _RIGID:
            self.session.run(Activity("Registering", Request(tasks.align, (scan, self.case.scan())), show))
        elif combo.currentData == _SHARED:
            show(np.eye(4))
        else:
            transform = self.session.cases.scene.GetNodeByID(combo.currentData)
            to_ct = np.linalg.inv(motion_to_world(self.case.volume.GetParentTransformNode()))
            motion = np.asarray(to_ct @ motion_to_world(transform), dtype=float)
            if not is_rigid(motion):
                raise InputError("That transform stretches or mirrors; choose one that only moves and turns.")
            show(motion)

    def _show(self, source: Case, structure: Structure, method: str, motion: Floats) -> None:
        case, own = self.case, structure.mask
        if not source.is_in_scene:
            raise InputError("The MR series has left the scene.")
        grid, lifted = case.record.grid, replace(own, grid=moved(own.grid, motion))
        mask = resample_mask(lifted, grid)
        if mask.is_empty or grid.holds(grid.to_index(lifted.points)).mean() < _LEAST_KEPT:
            raise InputError(f"By {method}, {structure.name} does not lie within the CT.")
        shown = volumes.read_volume_node(source.volume, source.stack.shown)
        image = add_transient(
            self.session.cases.scene, slicer.vtkMRMLScalarVolumeNode(), "CervixAutoSeg fusion"
        )
        volumes.show_fused(image, Volume(shown.array, moved(shown.grid, motion)), case.volume)
        shift_mm, degrees = size_of(motion, own.centre)
        origin = f"Carried from MR by {method}. {_NOT_CORRECTED}"
        carried = replace(
            structure,
            mask=mask,
            algorithm="SEMIAUTOMATIC",
            provenance=f"{origin} {structure.provenance}".strip(),
        )
        self._proposal = _Proposal(case, carried, image)
        self._overlay.show(case, [Layer(structure.name, mask, OUTLINE)])
        self.ui.fusionLabel.text = (
            f"The MR is moved by {shift_mm:.1f} mm and turned by {degrees:.1f}°. "
            f"Check the bones and the cervix in all three views. {_NOT_CORRECTED}"
        )
        self._blend()
        views.jump_to_mask(case, mask)
        self.session.status.say("")

    def _blend(self) -> None:
        if proposal := self._proposal:
            views.show_fused(proposal.case, proposal.image, self.ui.fusionSlider.value / 100)

    def _accept(self) -> None:
        if not (proposal := self._proposal):
            return
        self.exit()
        case, structure = proposal.case, proposal.structure
        placed, remarks = self._running.place_all([structure])
        if placed:
            kept = [each for each in case.record.findings if each.structure != structure.name]
            case.remember(findings=kept + check_contours([structure], case.scan()))
        self.session.status.say(" ".join(remarks) or f"{structure.name} is on the CT. Review every slice.")


def _is_mr_of(other: Case, ct: Case) -> bool:
    ours, theirs = ct.record.series, other.record.series
    is_same_patient = ours and theirs and ours.patient_id and ours.patient_id == theirs.patient_id
    return bool(
        is_same_patient
        and ct.record.modality == "CT"
        and other.record.modality in ("DWI", "MR")
        and other.volume
    )
