"""A study's tables in the panel, and its report."""

from datetime import datetime
from typing import Any

from CervixAutoSegLib.cli.protocol import Request
from CervixAutoSegLib.jobs import study as job
from CervixAutoSegPanel.comparison_tab.reading import blinds
from CervixAutoSegPanel.part import Part, offer, open_page
from CervixAutoSegPanel.session import Activity, Session
from CervixAutoSegPanel.settings import FolderField
from CervixAutoSegPanel.tables import Sheet


class Results(Part):
    def __init__(self, session: Session, ui: Any, folder: FolderField) -> None:
        super().__init__(session, ui, ui.studyStatus)
        self._folder, self._sheet = folder, Sheet(ui.resultsTable, stretched=None)
        self._study: job.Study | None = None
        self.on(ui.resultsButton, "clicked()", self._read)
        self.on(ui.reportButton, "clicked()", self._write)
        self.on(ui.resultsCombo, "activated(int)", lambda _: None)

    def refresh(self) -> None:
        """Other readers' scores would unblind this one."""
        ui, case = self.ui, self.session.case
        is_blinded = blinds(ui, case)
        ui.resultsButton.enabled = ui.reportButton.enabled = not (self.session.is_busy or is_blinded)
        ui.resultsBox.visible = bool(self._study) and not is_blinded
        if self._study:
            titles = {name: table.title for name, table in self._study.tables.items() if table.rows}
            offer(ui.resultsCombo, titles, or_first=True)
            table = self._study.tables[ui.resultsCombo.currentData]
            self._sheet.fill(table.headings, table.texts)
            ui.resultsLabel.text = table.note

    def _read(self) -> None:
        self.session.run(Activity("Reading the study", Request(job.study, (self._folder.path,)), self._show))

    def _write(self) -> None:
        self.session.require_packages()
        folder = self._folder.writable()
        output = folder / f"report-{datetime.now():%Y%m%d-%H%M%S}"

        def written(study: job.Study) -> None:
            self._show(study, f"Wrote {output}.")
            open_page(output / job.PAGE)

        self.session.run(
            Activity("Writing the report", Request(job.study, (folder, output)), written, can_cancel=False)
        )

    def _show(self, study: job.Study, *remarks: str) -> None:
        self._study = study
        self.session.status.say(" ".join([*remarks, study.summary, *study.notes]))
