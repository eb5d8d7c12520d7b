"""Slicer's DICOM database, as a source of file lists only: the library reads the headers itself."""

from pathlib import Path
from typing import Any

import ctk
import qt
import slicer

from CervixAutoSegLib.errors import InputError
from CervixAutoSegPanel.scene.cases import SERIES_UID
from CervixAutoSegPanel.scene.record import SeriesLink

_IMAGE_MODALITIES = ("CT", "MR", "PT")
_STRUCTURE_SET_TAGS = ("3006,0002", "3006,0008", "3006,0009")  # its label, date and time


class Database:
    """Patients go by the database's own keys, which mean nothing outside it."""

    def __init__(self, store: Any) -> None:
        self.store = store  # a ctkDICOMDatabase, which is not open on a fresh profile

    def patients(self) -> dict[str, str]:
        """A label for each key, the latest import first."""
        keys = self.store.patients() if self.store.isOpen else ()
        return {key: self._label(key) for key in sorted(keys, key=int, reverse=True)}

    def id_of(self, patient: str) -> str:
        return self.store.fieldForPatient("PatientID", patient)

    def image_files(self, patient: str) -> list[Path]:
        return [
            file for uid in self._series_of(patient, _IMAGE_MODALITIES) for file in self.series_files(uid)
        ]

    def files_of_patient(self, patient: str) -> list[str]:
        """Images and structure sets. They stay text, as there may be a hundred thousand."""
        uids = self._series_of(patient, (*_IMAGE_MODALITIES, "RTSTRUCT"))
        return [file for uid in uids for file in self.store.filesForSeries(uid)]

    def structure_sets(self, series_uid: str) -> dict[str, str]:
        """A label for the file of each that the series' patient has, the latest first."""
        patient, labels = self.patient_with(series_uid), {}
        for uid in self._series_of(patient, ("RTSTRUCT",)) if patient else ():
            for file in self.store.filesForSeries(uid):
                label, date, time = (self.store.fileValue(file, tag).strip() for tag in _STRUCTURE_SET_TAGS)
                labels[file] = (
                    date + time,
                    f"{label} {as_day(date)} {time[:2]}{':' * bool(time)}{time[2:4]}".strip(),
                )
        return {file: labels[file][1] for file in sorted(labels, key=labels.__getitem__, reverse=True)}

    def files_of(self, link: SeriesLink) -> list[Path]:
        """From the database, or else where they were last seen."""
        return self.series_files(link.uid) or [Path(file) for file in link.files]

    def series_files(self, series_uid: str) -> list[Path]:
        return [Path(file) for file in self.store.filesForSeries(series_uid)] if self.store.isOpen else []

    def patient_with(self, series_uid: str) -> str | None:
        if not self.store.isOpen:
            return None
        return self.store.patientForStudy(self.store.studyForSeries(series_uid)) or None

    def series_of(self, volume: Any) -> str | None:
        """The series from which Slicer or the panel loaded a volume node."""
        if (uid := volume.GetAttribute(SERIES_UID)) and self.series_files(uid):
            return uid
        hierarchy = volume.GetScene().GetSubjectHierarchyNode()  # A sequence names its series only here.
        item = hierarchy.GetItemByDataNode(volume)
        if item and (uid := hierarchy.GetItemUID(item, "DICOM")) and self.series_files(uid):
            return uid
        instances = (volume.GetAttribute("DICOM.instanceUIDs") or "").split()
        if not instances or not self.store.isOpen:
            return None
        return self.store.seriesForFile(self.store.fileForInstance(instances[0])) or None

    def add(self, files: list[Path], instance_uid: str) -> None:
        """Copy the files in, and make sure of one of them: the indexer reports no failure."""
        self._open_default()
        indexer = ctk.ctkDICOMIndexer()
        indexer.addListOfFiles(self.store, [str(file) for file in files], True)
        indexer.waitForImportFinished()
        if not self.store.fileForInstance(instance_uid):
            raise InputError(f"The DICOM database in {self.store.databaseDirectory} did not take the files.")

    def _open_default(self) -> None:
        """Start a database where Slicer expects one, unless something is there already."""
        if self.store.isOpen:
            return
        folder = Path(qt.QSettings().value(slicer.dicomDatabaseDirectorySettingsKey, ""))
        if folder.is_absolute() and not any(folder.glob("*")):
            folder.mkdir(parents=True, exist_ok=True)
            self.store.openDatabase(str(folder / "ctkDICOM.sql"))
        if not self.store.isOpen:
            raise InputError("Slicer's DICOM database is not open; set it up with Import DICOM.")

    def _series_of(self, patient: str, modalities: tuple[str, ...]) -> list[str]:
        studies = self.store.studiesForPatient(patient)
        series = (uid for study in studies for uid in self.store.seriesForStudy(study))
        return [uid for uid in series if self.store.fieldForSeries("Modality", uid) in modalities]

    def _label(self, key: str) -> str:
        name = self.store.nameForPatient(key).replace("^", " ").strip()
        return f"{name} ({self.id_of(key)})"


def as_day(date: str) -> str:
    return f"{date[:4]}-{date[4:6]}-{date[6:]}" if date else "undated"
