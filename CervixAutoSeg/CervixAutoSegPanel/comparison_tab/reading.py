"""One reader's work on the open case: its times, its grades, and the records that finish it."""

from datetime import datetime
from functools import partial
from typing import Any

from CervixAutoSegLib.cli import comparison_tasks
from CervixAutoSegLib.cli.protocol import Request
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.study.records import GRADES, SENIORITIES, Record
from CervixAutoSegLib.study.timer import Timing, in_all
from CervixAutoSegPanel import settings
from CervixAutoSegPanel.part import Part, choose, offer
from CervixAutoSegPanel.scene import references
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.drafts import automatic_of, target_of
from CervixAutoSegPanel.session import Activity, Session
from CervixAutoSegPanel.tables import Sheet, as_clock

_UNTOUCHED = Timing(0, 0)
_GRADES = {"": "no grade"} | {str(grade): f"{grade}  {meaning}" for grade, meaning in GRADES.items()}


class Reading(Part):
    def __init__(self, session: Session, ui: Any, folder: settings.FolderField) -> None:
        super().__init__(session, ui, ui.studyStatus)
        self._folder, self._times = folder, Sheet(ui.timesTable, stretched=3)
        offer(ui.seniorityCombo, {"": "Seniority…"} | {each: each for each in SENIORITIES})
        ui.readerEdit.text, seniority, ui.blindedCheck.checked = settings.recall("Reader", ["", "", False])
        choose(ui.seniorityCombo, seniority)
        self.on(ui.readerEdit, "textEdited(QString)", self._store)
        self.on(ui.seniorityCombo, "activated(int)", self._store)
        self.on(ui.blindedCheck, "clicked()", self._store)
        self.on(ui.finishButton, "clicked()", self._finish)

    def refresh(self) -> None:
        ui, case = self.ui, self.session.case
        ui.timesTable.visible = ui.timesLabel.visible = has_segments = bool(case and case.segment_ids)
        ui.finishButton.enabled = self.can_start and has_segments
        if not (case and has_segments):
            return
        record, rows = case.record, []
        for segment_id in case.segment_ids:
            own = record.timings.get(segment_id, _UNTOUCHED)
            rows.append(
                (
                    case.segment(segment_id).GetName(),
                    as_clock(own.active_seconds),
                    as_clock(own.elapsed_seconds),
                    "",
                )
            )
        self._times.fill(("Structure", "Active", "Elapsed", "Grade of the automatic contour"), rows)
        for row, segment_id in enumerate(references.origin_of(case, each) for each in case.segment_ids):
            labels = _GRADES if segment_id in record.drafts else {"": "drawn by hand"}
            self._times.choice(
                row,
                3,
                labels,
                str(record.grades.get(segment_id, "")),
                partial(self.act, self._grade, segment_id),
            )
        total = in_all(list(record.timings.values()))
        runs = {drafts[-1].run for drafts in record.drafts.values()}
        ui.timesLabel.text = " ".join(
            [f"In all {as_clock(total.active_seconds)} active and {as_clock(total.elapsed_seconds)} elapsed."]
            + sorted(f"{run.model} took {run.seconds:.1f} s." for run in runs if run)
        )

    def _store(self, *_: Any) -> None:
        ui = self.ui
        settings.store("Reader", [ui.readerEdit.text, ui.seniorityCombo.currentData, ui.blindedCheck.checked])

    def _grade(self, segment_id: str, grade: str) -> None:
        others = {each: own for each, own in self.case.record.grades.items() if each != segment_id}
        self.case.remember(grades=others | ({segment_id: int(grade)} if grade else {}))

    def _finish(self) -> None:
        case, reader, seniority = (
            self.case,
            self.ui.readerEdit.text.strip(),
            self.ui.seniorityCombo.currentData,
        )
        if not (reader and seniority):
            raise InputError("Give the reader and the seniority first.")
        if case.record.reader.casefold() not in ("", reader.casefold()):
            raise InputError(
                f"These contours are {case.record.reader}'s. Close the scene to start another reading."
            )
        case.require_alignment()
        folder, is_visible = self._folder.writable(), case.segmentation.GetDisplayNode().GetSegmentVisibility
        readings = [
            (
                _record(case, segment_id, name, reader, seniority),
                references.versions_of(case, segment_id, name),
            )
            for segment_id, name in references.pairs_of(case).items()
            if is_visible(segment_id)
            and (segment_id in case.record.drafts or not case.read_mask(segment_id).is_empty)
        ]
        if not readings:
            raise InputError("There is nothing to record: every segment is hidden or empty.")
        keys = [(record.reading, record.assisted) for record, _ in readings]
        if twice := [
            record.structure for record, _ in readings if keys.count((record.reading, record.assisted)) > 1
        ]:
            raise InputError(f"Two segments stand for {twice[0]}; hide one.")
        case.timer.stop()

        def finished(_: None) -> None:
            if case.is_in_scene:
                case.remember(reader=reader)
            lacking = {
                "No reference": [record.structure for record, versions in readings if not versions.reference],
                "No grade": [
                    record.structure for record, _ in readings if record.assisted and not record.grade
                ],
            }
            remarks = (f" {what}: {', '.join(names)}." for what, names in lacking.items() if names)
            self.session.status.say(f"Saved the reading to {folder}.{''.join(remarks)}")

        request = Request(comparison_tasks.finish_reading, (folder, readings))
        self.session.run(Activity("Saving the reading", request, finished, can_cancel=False))


def blinds(ui: Any, case: Case | None) -> bool:
    """Whether the reference and all scores must stay hidden."""
    return bool(case and ui.blindedCheck.checked and not case.record.reader)


def _record(case: Case, segment_id: str, paired_with: str, reader: str, seniority: str) -> Record:
    """Manual and assisted readings are paired by the reference's name, which they share."""
    record, origin = case.record, references.origin_of(case, segment_id)
    timing = in_all([record.timings[each] for each in {segment_id, origin} if each in record.timings])
    run = automatic.run if (automatic := automatic_of(case, origin)) else None
    return Record(
        patient_id=record.series.patient_id if record.series else record.image_digest[:8],
        scan=record.series.uid if record.series else record.image_digest,
        reader=reader,
        seniority=seniority,
        structure=paired_with or target_of(case, segment_id),
        assisted=origin in record.drafts,
        blinded=not record.reference_seen,
        finished=datetime.now().astimezone().isoformat(),
        active_seconds=round(timing.active_seconds, 1),
        elapsed_seconds=round(timing.elapsed_seconds, 1),
        edits=timing.edits,
        grade=record.grades.get(origin),
        model=run.model if run else "",
        model_sha256=run.sha256 if run else "",
        model_seconds=run.seconds if run else None,
    )
