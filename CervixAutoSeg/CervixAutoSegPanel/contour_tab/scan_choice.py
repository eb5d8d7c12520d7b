"""Step 1: a series from the DICOM database, a loaded volume, or the phantom."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import qt
import slicer

from CervixAutoSegLib.cli import tasks
from CervixAutoSegLib.cli.protocol import Request
from CervixAutoSegLib.dicom.series import Series
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegPanel import views
from CervixAutoSegPanel.contour_tab.series_labels import ImageChoice, image_choices, series_label, volume_name
from CervixAutoSegPanel.part import Part, choose, offer
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.geometry import Node
from CervixAutoSegPanel.scene.record import SeriesLink
from CervixAutoSegPanel.session import Activity, Session


class ScanChoice(Part):
    def __init__(self, session: Session, ui: Any) -> None:
        super().__init__(session, ui, ui.scanStatus)
        self._patient: str | None = None
        self._series: dict[str, Series] = {}
        self._images: dict[str, ImageChoice] = {}
        self._image: str | None = None  # the label of the one that is shown
        self._patients_are_stale = self._has_new_scene = True
        self._is_entered = False
        completer = ui.patientCombo.completer()
        completer.setCompletionMode(qt.QCompleter.PopupCompletion)
        completer.setFilterMode(qt.Qt.MatchContains)
        ui.volumeCombo.setMRMLScene(session.cases.scene)
        self.on(
            ui.patientCombo, "activated(int)", lambda row: self.open_patient(ui.patientCombo.itemData(row))
        )
        ui.patientCombo.lineEdit().connect(
            "editingFinished()", lambda: qt.QTimer.singleShot(0, self._name_patient)
        )
        self.on(ui.seriesCombo, "activated(int)", lambda row: self.open_series(ui.seriesCombo.itemData(row)))
        self.on(ui.imageCombo, "activated(int)", lambda row: self._open_image(ui.imageCombo.itemData(row)))
        self.on(ui.volumeCombo, "nodeActivated(vtkMRMLNode*)", self._open_volume)
        self.on(ui.phantomButton, "clicked()", self._make_phantom)
        ui.importButton.connect("clicked()", lambda: slicer.util.selectModule("DICOM"))
        for signal in ("opened()", "closed()", "databaseChanged()"):
            slicer.dicomDatabase.connect(signal, self._database_changed)
        scene = session.cases.scene
        self.addObserver(scene, scene.EndImportEvent, self._scene_loaded)

    def enter(self) -> None:
        self._is_entered = True
        if self._patients_are_stale:
            self.act(self.list_patients)
        if self._has_new_scene:
            self.act(self._resume)
        if self.session.case:
            views.bring_back(self.case, self.session.cases)

    def exit(self) -> None:
        self._is_entered = False

    def close(self) -> None:
        super().close()
        for signal in ("opened()", "closed()", "databaseChanged()"):
            slicer.dicomDatabase.disconnect(signal, self._database_changed)

    def refresh(self) -> None:
        ui, case, activity = self.ui, self.session.case, self.session.activity
        link = case.record.series if case else None
        ui.scanStep.enabled = not activity or activity.can_cancel
        if not self.session.is_busy:  # While a choice is being read, it stays in view.
            choose(ui.seriesCombo, link.uid if link else None)
            choose(ui.imageCombo, self._image)
        ui.seriesCombo.enabled = bool(self._series)
        ui.imageLabel.visible = ui.imageCombo.visible = bool(link) and len(self._images) > 1
        ui.volumeCombo.setCurrentNode(case.volume if case else None)

    def list_patients(self) -> None:
        self._patients_are_stale = False
        combo, patients = self.ui.patientCombo, self.session.database.patients()
        chosen = combo.itemText(combo.findData(self._patient)) if self._patient else None
        offer(combo, patients)
        if patients.get(self._patient or "") != chosen:  # In another database the key is somebody else's.
            self._leave_patient()
        choose(combo, self._patient)
        combo.lineEdit().placeholderText = "Name or ID" if patients else "No patient in the DICOM database"

    def open_patient(self, patient: str | None, series_uid: str | None = None) -> None:
        """List her series, and open the one that is named or the only one there is."""
        if patient != self._patient:
            self.session.switch_to(None)
            self._leave_patient()
        self._patient = patient
        choose(self.ui.patientCombo, patient)
        if patient:
            modalities = [each for each in ("CT", "DWI", "MR", "PT") if self.session.models.fitting(each)]
            request = Request(tasks.list_series, (self.session.database.image_files(patient), modalities))
            self.session.run(
                Activity("Looking for series", request, lambda found: self._list(found, series_uid))
            )

    def open_series(self, uid: str) -> None:
        self.session.switch_to(None)
        choose(self.ui.seriesCombo, uid)
        self._images = image_choices(self._series[uid])
        offer(self.ui.imageCombo, {label: label for label in self._images})
        self._open_image(next(iter(self._images)))

    def take_up(self, case: Case, *, keep_views: bool = False) -> None:
        """Go on with a case from a saved scene or from recovered work, with its patient's series listed."""
        if case is not self.session.case:
            self.session.switch_to(case, keep_views=keep_views)
            self._leave_patient()
            link = case.record.series
            if patient := link and self.session.database.patient_with(link.uid):
                self._patient = patient
                self.open_patient(patient)

    def _list(self, found: list[Series], wanted: str | None) -> None:
        self._series = {series.uid: series for series in found}
        offer(self.ui.seriesCombo, {series.uid: series_label(series) for series in found})
        acquired = [series.uid for series in found if series.kind != "computed-dwi"]
        if not found:
            raise InputError("This patient has no CT or diffusion MRI series in the DICOM database.")
        if wanted and wanted not in self._series:
            raise InputError(
                "That volume is neither a CT nor a diffusion MRI; choose one of the patient's series."
            )
        if wanted or (len(acquired) == 1 and not self.session.case):
            self.open_series(wanted or acquired[0])
        elif not self.session.case:
            self.session.status.say(f"Choose one of the patient's {len(found)} series.")

    def _open_image(self, label: str) -> None:
        series, image = self._series[self.ui.seriesCombo.currentData], self._images[label]

        def show(scan: Scan) -> None:
            files = [str(file) for file in series.files]
            link = SeriesLink(series.uid, series.patient_id, files, series.frame_of_reference_uid)
            case = self.session.cases.open_series(link, scan, volume_name(series))
            self._image = label
            if case is not self.session.case:
                self.session.switch_to(case)

        choose(self.ui.imageCombo, label)
        request = Request(tasks.read, (series, image.b_value, image.volume))
        self.session.run(Activity("Reading the series", request, show))

    def _open_volume(self, volume: Node) -> None:
        """One that came from DICOM is read afresh: Slicer misplaces uneven slices and mixes b-values."""
        cases, database = self.session.cases, self.session.database
        case = cases.holding(volume) if volume else None
        if volume and not case and (uid := database.series_of(volume)):
            self.open_patient(database.patient_with(uid), uid)
        elif case is None or case is not self.session.case:
            if volume and not case:
                notes = _turn_to_highest_b(volume)
                (case := cases.open_volume(volume)).remember(scan_notes=notes)
            self.session.switch_to(case)
            self._leave_patient()

    def _make_phantom(self) -> None:
        self.session.require_packages()
        folder = TemporaryDirectory(
            dir=slicer.app.temporaryPath, prefix="CervixAutoSeg-", ignore_cleanup_errors=True
        )

        def add(written: tasks.Written) -> None:
            database = self.session.database
            database.add(written.files, written.instance_uid)
            self.list_patients()
            self.open_patient(database.patient_with(written.series_uid), written.series_uid)

        request = Request(tasks.write_demonstration, (Path(folder.name) / "phantom",))
        self.session.run(Activity("Making the phantom", request, add, clean_up=folder.cleanup))

    def _resume(self) -> None:
        """Take up the case that was on screen when its scene was saved."""
        self._has_new_scene = False
        for case in self.session.cases:
            if case is not self.session.case and case.volume and case.segmentation.GetDisplayVisibility():
                self.take_up(case, keep_views=True)
                break
        self.session.cases.require_readable()

    def _scene_loaded(self, *_: Any) -> None:
        self._has_new_scene = True
        if self._is_entered:
            qt.QTimer.singleShot(0, lambda: self.act(self._resume))

    def _name_patient(self) -> None:
        """A search that was given up must not stay above another patient's scan."""
        combo = self.ui.patientCombo
        if combo:  # Editing also finishes when Slicer quits.
            choose(combo, self._patient)
            combo.setEditText(combo.itemText(combo.currentIndex))

    def _leave_patient(self) -> None:
        self._patient, self._series, self._images = None, {}, {}
        choose(self.ui.patientCombo, None)
        self.ui.seriesCombo.clear()

    def _database_changed(self) -> None:
        if not self._patients_are_stale and self._is_entered:
            qt.QTimer.singleShot(0, lambda: self.act(self.list_patients))
        self._patients_are_stale = True


def _turn_to_highest_b(volume: Node) -> list[str]:
    """A sequence opens at its first frame, which for DWI is b = 0. Signal falls as b rises."""
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(volume)
    if not (sequence := browser and browser.GetSequenceNode(volume)):
        return []
    frames = [
        slicer.util.arrayFromVolume(sequence.GetNthDataNode(n))
        for n in range(sequence.GetNumberOfDataNodes())
    ]
    if len(frames) < 2 or frames[0].min() < 0:  # CT
        return []
    browser.SetPlaybackActive(False)
    darkest = min(range(len(frames)), key=lambda number: frames[number].mean())
    browser.SetSelectedItemNumber(darkest)
    return [f"The darkest frame, {darkest + 1} of {len(frames)}, was taken for the highest b-value."]
