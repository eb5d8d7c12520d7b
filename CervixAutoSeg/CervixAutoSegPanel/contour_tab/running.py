"""Step 2: the model, what is known of it, and the run that puts its contours on screen."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import slicer

from CervixAutoSegLib.cli import tasks
from CervixAutoSegLib.cli.protocol import Request
from CervixAutoSegLib.contouring.autocontour import warm_up
from CervixAutoSegLib.contouring.result import Contours
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.models.catalogue import Model, preselected
from CervixAutoSegPanel import interpreter, views
from CervixAutoSegPanel.contour_tab.review import in_clinics_style
from CervixAutoSegPanel.part import Part, choose, offer
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.drafts import place
from CervixAutoSegPanel.scene.record import Run, Voting
from CervixAutoSegPanel.session import Activity, Session


class Running(Part):
    def __init__(self, session: Session, ui: Any) -> None:
        super().__init__(session, ui, ui.contourStatus)
        self._models: dict[str, Model] = {}
        self._offered_for: tuple[Case | None, object] = None, None
        self.on(ui.modelCombo, "activated(int)", lambda _: self._warm_up())
        self.on(ui.addModelButton, "clicked()", self._add_model)
        self.on(ui.contourButton, "clicked()", self.contour)

    @property
    def model(self) -> Model | None:
        return self._models.get(self.ui.modelCombo.currentData)

    def refresh(self) -> None:
        ui, case = self.ui, self.session.case
        if case is not self._offered_for[0] or self.session.models.by_folder is not self._offered_for[1]:
            self._offer_models(case)
        ui.modelCombo.enabled = ui.addModelButton.enabled = self.can_start
        ui.contourButton.enabled = self.can_start and bool(self.model)
        ui.standingLabel.visible = bool(case)
        if model := self.model:
            names = ", ".join(target.name for target in model.card.targets)
            ui.standingLabel.text = f"Draws {names}. {model.card.standing}"
        else:
            ui.standingLabel.text = "Choose the model that fits this scan and the treatment."

    def contour(self) -> None:
        if (model := self.model) is None:
            raise InputError("Choose a model first.")
        self.start("Contouring", tasks.contour, model, None, then=partial(self.show_run, model))

    def show_run(self, model: Model, contours: Contours) -> None:
        run = Run(model.card.name, model.sha256, round(sum(contours.seconds.values()), 2))
        if contours.votes is not None and (threshold := model.card.vote_threshold):
            target, members = model.card.targets[0], len(model.card.networks)
            self.case.show_votes(contours.votes, members)
            self.case.remember(voting=Voting(target, members, threshold, threshold, model.provenance, run))
            if (
                not contours.structures
            ):  # An unedited draft at another threshold must not pass for this run's.
                self.place_all([target.structure(Mask.empty(contours.votes.grid), model.provenance)])
        self.show(contours, run)

    def start(
        self, label: str, task: Callable[..., Contours], *arguments: Any, then: Callable[[Contours], None]
    ) -> None:
        """Run a task on the scan as it is in the scene."""
        self.session.require_packages()
        self.case.timer.stop()  # The wait is the model's time, not the reader's.
        self.session.run(Activity(label, Request(task, (self.case.scan(), *arguments)), then))

    def show(self, contours: Contours, run: Run | None = None) -> None:
        case = self.case
        notes = [note for note in contours.notes if note not in case.record.scan_notes]
        case.remember(notes=notes, findings=list(contours.findings))
        views.bring_back(case, self.session.cases)
        if not contours.structures:
            self.session.status.say("Nothing was contoured; see below.")
            return
        with slicer.util.NodeModify(case.segmentation):  # The views and the editor then update only once.
            placed, remarks = self.place_all(contours.structures, run)
        if placed:
            self.ui.editor.setCurrentSegmentID(placed[0])
        views.jump_to_mask(case, contours.structures[0].mask)
        self.session.status.say(" ".join(["Done. Review every slice.", *remarks]))

    def place_all(
        self, structures: Iterable[Structure], run: Run | None = None
    ) -> tuple[list[str], list[str]]:
        """The ids of the segments that were written, and a remark for each edited one that was kept."""
        case, placed, remarks = self.case, [], []
        before = case.segment_ids
        if before:
            self.ui.editor.saveStateForUndo()  # Otherwise Undo would take the user's last stroke too.
        for structure in structures:
            shown_as = in_clinics_style(structure)
            segment_id = place(case, structure, shown_as=shown_as, run=run)
            if segment_id:
                placed.append(segment_id)
                name = case.segment(segment_id).GetName()
                if segment_id not in before and name != shown_as.name:
                    remarks.append(f"Your {shown_as.name} was kept; the new draft is {name}.")
            elif not structure.mask.is_empty:
                remarks.append(f"Your edited {shown_as.name} was kept; the draft has not changed.")
        return placed, remarks

    def _offer_models(self, case: Case | None, chosen: Model | None = None) -> None:
        models = self.session.models
        models.read()
        self._offered_for = case, models.by_folder
        fitting = models.fitting(case.record.modality) if case else []
        self._models = {str(model.folder): model for model in fitting}
        offer(self.ui.modelCombo, {folder: models.label(folder) for folder in self._models})
        chosen = chosen or preselected(fitting)
        choose(self.ui.modelCombo, str(chosen.folder) if chosen else None)
        self._warm_up()

    def _add_model(self) -> None:
        if model := self.session.models.ask_for_one(self.ui.modelCombo):
            if not model.card.accepts(modality := self.case.record.modality):
                raise InputError(
                    f"{model.card.name} is offered for {model.card.scans}; this scan is {modality}."
                )
            self._offer_models(self.case, model)
            self.session.status.say("")

    def _warm_up(self) -> None:
        """Load the model while the user looks at the scan. Any failure will show again at the click."""
        if self.model and not interpreter.missing_packages():
            self.session.prepare(Request(warm_up, (self.model,)))
