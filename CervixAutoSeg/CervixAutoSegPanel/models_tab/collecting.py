"""Adding the open case to a training cohort, so that corrections improve the next model."""

from typing import Any

from CervixAutoSegLib.cli import training_tasks
from CervixAutoSegLib.cli.protocol import Request
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegPanel.contour_tab.exporting import Exporting
from CervixAutoSegPanel.part import Part
from CervixAutoSegPanel.session import Activity, Session
from CervixAutoSegPanel.settings import FolderField


class Collecting(Part):
    def __init__(self, session: Session, ui: Any, cohort: FolderField, exporting: Exporting) -> None:
        super().__init__(session, ui, ui.addCaseStatus)
        self._cohort = cohort
        self.on(ui.addCaseButton, "clicked()", lambda: exporting.review("Add", cohort, self._add))

    def refresh(self) -> None:
        ui = self.ui
        ui.addCaseButton.visible = ui.originCombo.currentData == "folder"
        ui.addCaseButton.enabled = self.can_start and bool(self.case.record.series and self.case.segment_ids)

    def _add(self, structures: list[Structure]) -> None:
        if link := self.case.record.series:
            arguments = self._cohort.path, structures, self.session.database.files_of(link), link.uid
            request, say = Request(training_tasks.add_to_cohort, arguments), self.session.status.say
            self.session.run(
                Activity("Copying the case", request, lambda to: say(f"Added to {to}."), can_cancel=False)
            )
