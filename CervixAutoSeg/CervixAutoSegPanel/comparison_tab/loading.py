"""Loading physicians' contours: from the DICOM database, from a file, or from the scene."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import qt

from CervixAutoSegLib.cli import comparison_tasks
from CervixAutoSegLib.cli.protocol import Request
from CervixAutoSegLib.errors import InputError
from CervixAutoSegPanel.part import Part, choose, offer
from CervixAutoSegPanel.scene import references
from CervixAutoSegPanel.session import Activity, Session


class Loading(Part):
    def __init__(self, session: Session, ui: Any) -> None:
        super().__init__(session, ui, ui.referenceStatus)
        self._sets: dict[str, str] = {}  # a label for each file in the database
        self.on(ui.loadButton, "clicked()", self._load)
        self.on(ui.fileButton, "clicked()", self._choose_file)
        self.on(ui.unloadButton, "clicked()", lambda: references.remove_reference(self.case))
        self.on(
            ui.referenceCombo,
            "activated(int)",
            lambda _: self.case.remember(reference=ui.referenceCombo.currentData),
        )

    def refresh(self) -> None:
        ui, case = self.ui, self.session.case
        ui.caseLabel.text = case.volume.GetName() if case else "Choose a scan in the Contour tab first."
        ui.referenceStep.enabled = bool(case)
        if not ui.caseLabel.visible:  # The database is asked only while the answer can be seen.
            return
        link = case.record.series if case else None
        self._sets = self.session.database.structure_sets(link.uid) if link else {}
        nodes = references.segmentations_for(case) if case else []
        sources = self._sets | {node.GetID(): f"In the scene: {node.GetName()}" for node in nodes}
        offer(ui.sourceCombo, sources, or_first=True)
        offer(ui.referenceCombo, {label: label for label in (case.record.references if case else ())})
        choose(ui.referenceCombo, case.record.reference if case else None)
        ui.loadButton.enabled, ui.fileButton.enabled = self.can_start and bool(sources), self.can_start
        ui.unloadButton.enabled = bool(case and case.record.references)

    def _load(self) -> None:
        if (key := self.ui.sourceCombo.currentData) in self._sets:
            self._read(Path(key), self._sets[key])
        elif node := self.session.cases.scene.GetNodeByID(key or ""):
            structures = references.read_segmentation(node, self.case)
            was_seen = self.case.record.reference_seen or bool(node.GetDisplayVisibility())
            node.SetDisplayVisibility(False)  # The tab shows its own copy, when the reader may see it.
            self.case.remember(reference_seen=was_seen)
            self._add(node.GetName(), structures, ["Its patient could not be checked."])
        else:
            raise InputError("That segmentation has left the scene.")

    def _choose_file(self) -> None:
        if name := qt.QFileDialog.getOpenFileName(self.ui.fileButton, "Choose an RTSTRUCT"):
            self._read(Path(name), Path(name).stem)

    def _read(self, path: Path, label: str) -> None:
        link = self.case.record.series
        series = (self.session.database.files_of(link), link.uid) if link else ([], None)
        request = Request(comparison_tasks.read_reference, (path, self.case.record.grid, *series))
        self.session.run(Activity("Reading the contours", request, lambda found: self._add(label, *found)))

    def _add(self, label: str, structures: dict[str, str], notes: Sequence[str]) -> None:
        label = references.add_reference(self.case, label, structures)
        self.session.status.say(" ".join([f"Loaded {label}.", *notes[:3], *["…"] * (len(notes) > 3)]))
