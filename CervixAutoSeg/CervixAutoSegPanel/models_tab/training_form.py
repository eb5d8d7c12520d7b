"""What to train, and on which cases. It is remembered, so that a run can resume after a restart."""

from typing import Any

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.training.clinic.settings import DEFAULT_MINUTES, TARGET_PRESETS
from CervixAutoSegPanel import settings
from CervixAutoSegPanel.part import Part, choose, offer
from CervixAutoSegPanel.session import Session

_TASKS = {
    "dCTV1": "dCTV1: nodal CTV, definitive",
    "dCTV2": "dCTV2: parametrial CTV, definitive",
    "pCTV1": "pCTV1: post-operative CTV",
    "GTVp": "GTVp: tumour on DWI",
    "vbnet": "Other targets, by VB-Net",
    "unet-ensemble": "Another tumour, by U-Net vote",
}


class TrainingForm(Part):
    def __init__(self, session: Session, ui: Any) -> None:
        super().__init__(session, ui, ui.addCaseStatus)
        self.cohort = settings.FolderField(ui.cohortFolder, "CohortFolder", "with the cases")
        self.output = settings.FolderField(ui.modelFolder, "NewModelFolder", "to save the model as")
        self._patients: dict[str, str] | None = None  # as the list shows them
        saved = settings.recall("Training", {})
        self._chosen_ids, self._start = set(saved.get("patients", ())), saved.get("start", "")
        offer(ui.originCombo, {"folder": "A folder", "database": "Patients in the DICOM database"})
        offer(ui.taskCombo, _TASKS)
        choose(ui.originCombo, saved.get("origin", "folder"))
        choose(ui.taskCombo, saved.get("task", "dCTV1"))
        ui.targetsEdit.text, ui.minutesSpin.value = (
            saved.get("targets", ""),
            saved.get("minutes", DEFAULT_MINUTES),
        )
        for combo in (ui.originCombo, ui.taskCombo):
            self.on(combo, "activated(int)", lambda _: None)
        self.on(ui.startCombo, "activated(int)", self._choose_start)
        self.on(ui.modelFolder, "currentPathChanged(QString)", lambda _: None)
        ui.patientsFilter.connect("textChanged(QString)", lambda _: self._filter())

    def refresh(self) -> None:
        ui, task, models = self.ui, self.ui.taskCombo.currentData, self.session.models
        from_database = ui.originCombo.currentData == "database"
        ui.cohortFolder.visible = ui.cohortFolderLabel.visible = not from_database
        ui.patientsBox.visible = ui.patientsBoxLabel.visible = from_database
        if not ui.patientsBox.visible:
            self._patients = None
        elif self._patients is None:
            self._list_patients()
        preset = TARGET_PRESETS.get(task)
        ui.targetsEdit.placeholderText = (
            f"Optional: {task}=your name,another" if preset else "NAME=your name,another; NAME…"
        )
        recipe, modality = (preset.recipe, preset.modality) if preset else (task, None)
        fitting = (each for each in models.fitting(modality) if each.card.recipe == recipe)
        labels = {"": "Scratch"} | {str(each.folder): models.label(str(each.folder)) for each in fitting}
        offer(ui.startCombo, labels)
        choose(ui.startCombo, self._start if self._start in labels else "")

    def options(self) -> dict[str, Any]:
        """The keywords of `train`."""
        ui, task, database = self.ui, self.ui.taskCombo.currentData, self.session.database
        cohort: Any
        keys = list(self._patients or ())
        if ui.originCombo.currentData == "folder":
            cohort = self.cohort.path
        elif chosen := [keys[index.row()] for index in ui.patientsList.selectedIndexes()]:
            self._chosen_ids = set(map(database.id_of, chosen))
            cohort = [file for patient in chosen for file in database.files_of_patient(patient)]
        else:
            raise InputError("Choose the patients to learn from.")
        form = {"origin": ui.originCombo.currentData, "task": task, "targets": ui.targetsEdit.text}
        form |= {"minutes": ui.minutesSpin.value, "start": self._start, "patients": sorted(self._chosen_ids)}
        settings.store("Training", form)
        return {
            "cohort": cohort,
            "output": self.output.path,
            "targets": [each for each in ui.targetsEdit.text.split(";") if each.strip()],
            "minutes": ui.minutesSpin.value,
            "start_from": ui.startCombo.currentData or None,
        } | ({"presets": [task]} if task in TARGET_PRESETS else {"recipe": task})

    def _choose_start(self, _: int) -> None:
        self._start = self.ui.startCombo.currentData

    def _list_patients(self) -> None:
        listing, database = self.ui.patientsList, self.session.database
        self._patients = database.patients()
        listing.clear()
        listing.addItems(list(self._patients.values()))
        for row, key in enumerate(self._patients if self._chosen_ids else ()):
            listing.item(row).setSelected(database.id_of(key) in self._chosen_ids)
        self._filter()

    def _filter(self) -> None:
        text = self.ui.patientsFilter.text.casefold()
        for row, label in enumerate((self._patients or {}).values()):
            self.ui.patientsList.setRowHidden(row, text not in label.casefold())
