"""The models that are offered, and their cards."""

from typing import Any

from CervixAutoSegLib.contouring.suitability import MEASURES
from CervixAutoSegLib.evaluation.scores import as_text
from CervixAutoSegLib.models.catalogue import REPORT_FILE, Model
from CervixAutoSegPanel.part import Part, open_page
from CervixAutoSegPanel.session import Session


class Listing(Part):
    def __init__(self, session: Session, ui: Any) -> None:
        super().__init__(session, ui, ui.modelsStatus)
        self._shown: dict[str, Model | str] = {}
        self.on(ui.modelsList, "itemSelectionChanged()", lambda: None)
        self.on(
            ui.newModelButton, "clicked()", lambda: self.select(session.models.ask_for_one(ui.modelsList))
        )
        self.on(ui.removeModelButton, "clicked()", lambda: session.models.forget(self._folder))
        self.on(ui.cardReportButton, "clicked()", self._open_report)

    @property
    def _folder(self) -> str:
        return [*self._shown][self.ui.modelsList.currentRow]

    def refresh(self) -> None:
        ui, models = self.ui, self.session.models
        if models.by_folder is not self._shown:
            self._shown = models.by_folder
            ui.modelsList.blockSignals(True)
            ui.modelsList.clear()
            ui.modelsList.addItems([models.label(folder) for folder in self._shown])
            ui.modelsList.currentRow = 0
            ui.modelsList.blockSignals(False)
        model = self._shown[self._folder]
        ui.cardLabel.text = model if isinstance(model, str) else _described(model)
        ui.removeModelButton.enabled = models.is_own(self._folder)
        ui.cardReportButton.enabled = isinstance(model, Model) and (model.folder / REPORT_FILE).is_file()

    def select(self, model: Model | None) -> None:
        if model:
            self.refresh()
            self.ui.modelsList.currentRow = [*self._shown].index(str(model.folder))

    def _open_report(self) -> None:
        if isinstance(model := self._shown[self._folder], Model):
            open_page(model.folder / REPORT_FILE)


def _described(model: Model) -> str:
    card = model.card
    lines = [
        f"Draws {', '.join(each.name for each in card.targets)} on {card.scans}.",
        card.standing,
        card.not_contoured,
    ]
    for measured_on in ("held-out", "cross-validated"):
        for target, own in card.scores.get(measured_on, {}).items():
            dsc, hd95 = as_text(own["dsc"], ".2f")[0], as_text(own["hd95_mm"], ".1f")[0]
            missed = f"{own['missed']} of {own['cases']} missed"
            lines.append(f"{target}, {measured_on}: DSC {dsc}, HD95 in mm {hd95}; {missed}.")
    ranges = (
        f"{MEASURES.get(name, name)} {low:g} to {high:g}"
        for name, (low, high) in card.training_ranges.items()
    )
    lines.append(f"Ranges in training: {'; '.join(ranges)}." if card.training_ranges else "")
    return "\n".join(filter(None, lines))
