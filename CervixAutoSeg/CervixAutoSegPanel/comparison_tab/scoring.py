"""The scores against the reference. The worker measures them after each edit, so nobody waits."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import qt

from CervixAutoSegLib.cli import comparison_tasks
from CervixAutoSegLib.cli.comparison_tasks import Agreements
from CervixAutoSegLib.cli.protocol import Done, Failed, Request
from CervixAutoSegLib.evaluation.metrics import DEFAULT_TOLERANCE_MM, DEFINITIONS, Agreement
from CervixAutoSegLib.evaluation.scores import METRICS
from CervixAutoSegLib.imaging.packing import pack, unpack
from CervixAutoSegPanel import views
from CervixAutoSegPanel.comparison_tab.reading import blinds
from CervixAutoSegPanel.comparison_tab.slice_plot import SlicePlot
from CervixAutoSegPanel.part import Part
from CervixAutoSegPanel.scene import references
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.drafts import automatic_of
from CervixAutoSegPanel.scene.overlay import OUTLINE, Layer, Overlay
from CervixAutoSegPanel.session import Session
from CervixAutoSegPanel.tables import Sheet
from CervixAutoSegPanel.worker import Job

_TIPS = DEFINITIONS | {
    "surface_dsc": f"{DEFINITIONS['surface_dsc']} The tolerance is {DEFAULT_TOLERANCE_MM:g} mm.",
    "bottom_offset_mm": DEFINITIONS["top_offset_mm"],
    "reference_volume_ml": "The volume of the reference's voxels.",
    "test_volume_ml": "The volume of the contour's voxels.",
}
_BLUE, _ORANGE = (60, 150, 255), (255, 150, 30)
_MEASURING = "…"


class Scoring(Part):
    def __init__(self, session: Session, ui: Any) -> None:
        super().__init__(session, ui, ui.referenceStatus)
        self._pairs, self._metrics = Sheet(ui.pairsTable, stretched=1), Sheet(ui.metricsTable)
        self._readers, self.overlay = Sheet(ui.readersTable), Overlay()
        self.plot = SlicePlot(lambda number: self.act(self._go_to_slice, number))
        ui.plotPlace.layout().addWidget(self.plot)
        self._case: Case | None = None
        self._known: dict[Hashable, tuple[Hashable, Any]] = {}  # by question: its inputs, and the answer
        self._job: Job | None = None
        self._overlaid: Hashable = None
        self._selected: Agreement | None = None
        self._failure = ""
        ui.pairsTable.connect("itemSelectionChanged()", lambda: qt.QTimer.singleShot(0, session.notify))
        self.on(ui.overlayCheck, "clicked()", lambda: None)
        self.on(ui.farthestButton, "clicked()", self._go_to_farthest)

    @property
    def is_measuring(self) -> bool:
        return self._job is not None

    def refresh(self) -> None:
        ui, case = self.ui, self.session.case
        is_in_view = ui.caseLabel.visible
        if case is not self._case or (self._failure and not is_in_view):  # Coming back tries again.
            self._case, self._known, self._job, self._failure = case, {}, None, ""
        if self._job and self._job.was_dropped:
            self._job = None
        pairs = references.pairs_of(case) if case and case.record.references else {}
        is_blinded = blinds(ui, case)
        selected = [*pairs][min(max(ui.pairsTable.currentRow(), 0), len(pairs) - 1)] if pairs else ""
        may_show = bool(pairs.get(selected)) and not is_blinded
        ui.pairsTable.visible, ui.detailsBox.visible = bool(pairs), may_show
        ui.scoresLabel.text = self._failure or _advice(case, is_blinded=is_blinded)
        ui.scoresLabel.visible = bool(ui.scoresLabel.text)
        if case and pairs and is_in_view:
            if not (is_blinded or case.record.reference_seen):
                case.remember(reference_seen=True)
            if may_show:
                self._show_details(case, selected, pairs[selected])
            self._show_pairs(case, pairs, selected, is_blinded=is_blinded)
        # The differences stay in the views while the user edits elsewhere.
        if case and may_show and case.record.reference_seen and (is_in_view or ui.overlayCheck.checked):
            self._show_overlay(case, selected, pairs[selected])
        else:
            self._clear_overlay()

    def exit(self) -> None:
        if not self.ui.overlayCheck.checked:
            self._clear_overlay()

    def close(self) -> None:
        super().close()
        self._clear_overlay()

    def _clear_overlay(self) -> None:
        self._overlaid = None
        self.overlay.clear()

    def _show_pairs(self, case: Case, pairs: dict[str, str], selected: str, *, is_blinded: bool) -> None:
        rows = []
        for segment_id, name in pairs.items():
            scores = ["", ""]
            if name and not is_blinded:
                found = self._agreements(case, segment_id, name)
                scores = (
                    [_text(each, "dsc", ".3f") for each in (found.automatic, found.edited)]
                    if found
                    else [_MEASURING] * 2
                )
            rows.append((case.segment(segment_id).GetName(), "", *scores))
        self._pairs.fill(("Structure", "Reference", "DSC, automatic", "DSC, edited"), rows)
        labels = {"": "none"} | {name: name for name in references.reference_of(case)}
        for row, (segment_id, name) in enumerate(pairs.items()):
            self._pairs.choice(row, 1, labels, name, partial(self.act, self._pair, segment_id))
        if self.ui.pairsTable.currentRow() < 0:
            self.ui.pairsTable.selectRow([*pairs].index(selected))

    def _show_details(self, case: Case, segment_id: str, name: str) -> None:
        found = self._agreements(case, segment_id, name)
        versions = (found.automatic, found.edited) if found else ()
        rows = [
            (heading, *([_text(each, metric, style) for each in versions] or [_MEASURING] * 2))
            for metric, heading, style in METRICS
        ]
        headings = (f"{case.segment(segment_id).GetName()} against {name}", "Automatic", "Edited")
        self._metrics.fill(headings, rows, [_TIPS[metric] for metric, _, _ in METRICS])
        self._selected = found.edited if found else None
        self.ui.farthestButton.enabled = bool(self._selected and self._selected.hd_point_lps)
        if found:
            self.plot.show_slices(*(each.slices if each else () for each in versions))
        self._show_readers(case, segment_id, name)

    def _show_readers(self, case: Case, segment_id: str, name: str) -> None:
        readers = {
            label: structures[own]
            for label, structures in case.record.references.items()
            if (own := references.namesake(name, list(structures)))
        }
        self.ui.readersBox.visible = len(readers) > 1

        def request() -> Request:
            versions = references.versions_of(case, segment_id, name)
            ours = {"Automatic": versions.automatic, "Edited": pack(versions.edited)}
            everyone = readers | {f"({label})": text for label, text in ours.items() if text}
            return Request(comparison_tasks.between_readers, (everyone, case.record.grid))

        if len(readers) > 1:
            table = self._answer("readers", (_inputs(case, segment_id, name), *readers.items()), request)
            self._readers.fill(*((table.headings, table.texts) if table else ([""], [[_MEASURING]])))

    def _show_overlay(self, case: Case, segment_id: str, name: str) -> None:
        differences = self.ui.overlayCheck.checked
        key = case, references.reference_of(case)[name], differences and case.digests.get(segment_id)
        if key != self._overlaid:
            self._overlaid, reference = key, unpack(key[1], case.record.grid)
            layers = [Layer("Reference", reference, OUTLINE)]
            if differences:  # An outline would cover the thin ones.
                edited = case.read_mask(segment_id)
                layers = [
                    Layer("Only in the reference", reference.without(edited), _BLUE, is_filled=True),
                    Layer("Only in the contour", edited.without(reference), _ORANGE, is_filled=True),
                ]
            self.overlay.show(case, layers)

    def _agreements(self, case: Case, segment_id: str, name: str) -> Agreements | None:
        def request() -> Request:
            return Request(comparison_tasks.agreements, (references.versions_of(case, segment_id, name),))

        return self._answer(segment_id, _inputs(case, segment_id, name), request)

    def _answer(self, question: Hashable, inputs: Hashable, request: Callable[[], Request]) -> Any:
        """None until the worker has answered for these very inputs. It is asked one thing at a time."""
        known = self._known
        if question in known and known[question][0] == inputs:
            return known[question][1]

        def take(reply: Done | Failed) -> None:
            known[question] = inputs, reply.result if isinstance(reply, Done) else None
            if job is self._job:
                self._job = None
                self._failure = reply.message if isinstance(reply, Failed) else self._failure
                self.session.notify()

        if self._job is None:
            self._job = job = Job(request(), on_end=take)
            self.session.worker.submit(job)
        return None

    def _pair(self, segment_id: str, name: str) -> None:
        self.case.remember(pairs=self.case.record.pairs | {segment_id: name})
        self.ui.pairsTable.selectRow(self.case.segment_ids.index(segment_id))

    def _go_to_farthest(self) -> None:
        if self._selected and self._selected.hd_point_lps:
            views.bring_back(self.case, self.session.cases)
            views.jump_to(self.case, self._selected.hd_point_lps)

    def _go_to_slice(self, number: int) -> None:
        views.bring_back(self.case, self.session.cases)
        views.jump_to_slice(self.case, number - 1)


def _inputs(case: Case, segment_id: str, name: str) -> Hashable:
    automatic = automatic_of(case, references.origin_of(case, segment_id))
    return case.digests.get(segment_id), automatic and automatic.digest, references.reference_of(case)[name]


def _text(agreement: Agreement | None, metric: str, style: str) -> str:
    if agreement is None:
        return "–"
    return "empty" if (value := getattr(agreement, metric)) is None else f"{value:{style}}"


def _advice(case: Case | None, *, is_blinded: bool) -> str:
    if not (case and case.record.references):
        return "Load a physician's contours to score against."
    if not case.segment_ids:
        return "There is no segment to score yet."
    return "Blinded: the reference and the scores appear when you finish this reading." if is_blinded else ""
