"""What was not contoured, and what the checks found, each with a button to its slice."""

from typing import Any

import qt

from CervixAutoSegLib.contouring.result import Finding
from CervixAutoSegPanel import views
from CervixAutoSegPanel.part import Part
from CervixAutoSegPanel.session import Session

_UNEVEN = (
    "The slices are unevenly spaced, so the thicker ones are shown more than once; "
    "an edit applies to all copies of its slice."
)


class Findings(Part):
    def __init__(self, session: Session, ui: Any) -> None:
        super().__init__(session, ui, ui.reviewStatus)
        self._shown: list[Finding] = []
        self._rows: list[qt.QWidget] = []

    def refresh(self) -> None:
        case = self.session.case
        notes, findings = [], []
        if case:
            notes = [*case.record.scan_notes, *case.record.notes, *([] if case.stack.is_even else [_UNEVEN])]
            findings = case.record.findings
        self.ui.notesLabel.text = " ".join(dict.fromkeys(notes))
        self.ui.notesLabel.visible = bool(notes)
        self.ui.findingsBox.visible = bool(findings)
        if findings != self._shown:
            for row in self._rows:
                row.hide()
                row.deleteLater()
            self._shown, self._rows = findings, [self._add_row(finding) for finding in findings]

    def _add_row(self, finding: Finding) -> qt.QWidget:
        row = qt.QWidget(self.ui.findingsBox)
        self.ui.findingsBox.layout().addWidget(row)
        layout = qt.QHBoxLayout(row)
        layout.setContentsMargins(0, 0, 0, 0)
        sign, label = qt.QLabel(row), qt.QLabel(row)
        sign.pixmap = row.style().standardIcon(qt.QStyle.SP_MessageBoxWarning).pixmap(16, 16)
        label.textFormat, label.wordWrap, label.text = qt.Qt.PlainText, True, finding.message
        layout.addWidget(sign)
        layout.addWidget(label, 1)
        if (point := finding.point_lps) is not None:
            button = qt.QPushButton(f"Slice {finding.slice_number}" if finding.slice_number else "Show", row)
            self.on(button, "clicked()", lambda: views.jump_to(self.case, point))
            layout.addWidget(button)
        return row
