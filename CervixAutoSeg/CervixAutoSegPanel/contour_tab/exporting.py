"""The export: check what is on screen, have the user confirm it, write it, and file it."""

from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import qt

from CervixAutoSegLib.cli import tasks
from CervixAutoSegLib.cli.protocol import Request
from CervixAutoSegLib.contouring.checks import check_contours
from CervixAutoSegLib.contouring.result import Finding
from CervixAutoSegLib.dicom.export import check_names
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.mask_files import file_stems, write_masks
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegPanel import views
from CervixAutoSegPanel.contour_tab.review import ORIGINS, confirm_review
from CervixAutoSegPanel.part import Part
from CervixAutoSegPanel.scene.drafts import structures_on_screen, target_of
from CervixAutoSegPanel.session import Activity, Session
from CervixAutoSegPanel.settings import FolderField

_OF_THE_RUN = ("disagreement", "removed-part", "not-found")  # No check of the contours finds these again.


class Exporting(Part):
    def __init__(self, session: Session, ui: Any) -> None:
        super().__init__(session, ui, ui.reviewStatus)
        self.confirm = confirm_review
        documents = qt.QStandardPaths.writableLocation(qt.QStandardPaths.DocumentsLocation)
        self._folder = FolderField(
            ui.exportFolder, "ExportFolder", "to export to", f"{documents}/CervixAutoSeg"
        )
        self.on(ui.exportButton, "clicked()", lambda: self.review("Export", self._folder, self._export))

    def refresh(self) -> None:
        case = self.session.case
        self.ui.exportButton.enabled = self.can_start and bool(self.case.segment_ids)
        self.ui.exportButton.text = (
            "Export masks (NIfTI)" if case and not case.record.series else "Export RTSTRUCT"
        )

    def review(self, verb: str, folder: FolderField, then: Callable[[list[Structure]], None]) -> None:
        """Check what is on screen, and hand it on if the user confirms having reviewed it."""
        case = self.case
        checked, _ = structures_on_screen(case)
        views.bring_back(case, self.session.cases)
        if not checked:
            raise InputError("There is nothing to export: every segment is hidden or empty.")
        folder.writable()  # Before the user is asked anything.
        if case.record.series:
            check_names([structure.name for structure in checked])

        def decide(findings: list[Finding]) -> None:
            structures, left_out = structures_on_screen(case)
            if not _same(structures, checked):  # The user went on editing meanwhile.
                self.review(verb, folder, then)
                return
            names = {target_of(case, each) for each in case.segment_ids}
            kept = [
                each
                for each in case.record.findings
                if (each.structure is None or each.code in _OF_THE_RUN)
                and not (each.code == "not-found" and each.structure in names)
            ]
            case.remember(findings=kept + findings)
            if self.confirm(case, structures, [*left_out, *(each.message for each in findings)], verb):
                then(structures)
            else:
                self.session.status.say("Nothing was written.")

        self.session.run(
            Activity("Checking the contours", Request(check_contours, (checked, case.scan())), decide)
        )

    def _export(self, structures: list[Structure]) -> None:
        case, database = self.case, self.session.database
        exported = dict(case.digests) if len(structures) == len(case.segment_ids) else None
        if link := case.record.series:
            path = self._new_path(f"RS_{link.patient_id}", ".dcm")
            request = Request(tasks.export, (path, structures, database.files_of(link), link.uid))
        else:
            path = self._new_path(case.volume.GetName(), "")
            request = Request(write_masks, (path, structures))

        def file_it(written: tasks.Written | None) -> None:
            case.is_safe |= case.digests == exported
            try:
                if written:
                    database.add(written.files, written.instance_uid)
            except (InputError, OSError) as error:
                raise InputError(f"{_summary(structures, path)} {error}") from error
            self.session.status.say(
                _summary(structures, path) + " It is in the DICOM database too." * bool(written)
            )

        self.session.run(Activity("Exporting", request, file_it, can_cancel=False))

    def _new_path(self, label: str, suffix: str) -> Path:
        folder = self._folder.path
        stem = f"{file_stems([label])[0]}_{datetime.now():%Y%m%d-%H%M%S}"
        paths = (folder / f"{stem}{f'_{n}' if n > 1 else ''}{suffix}" for n in count(1))
        return next(path for path in paths if not path.exists())


def _same(first: Sequence[Structure], second: Sequence[Structure]) -> bool:
    return len(first) == len(second) and all(
        one.name == other.name and one.mask.same_voxels(other.mask)
        for one, other in zip(first, second, strict=True)
    )


def _summary(structures: Sequence[Structure], path: Path) -> str:
    return (
        f"Exported {', '.join(f'{each.name} ({ORIGINS[each.algorithm]})' for each in structures)} to {path}."
    )
