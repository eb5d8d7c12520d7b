"""The starter models and the folders that the user has added, which Slicer's settings remember."""

from pathlib import Path

import qt

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.models.catalogue import Model, fitting_models, list_models, open_model
from CervixAutoSegPanel import settings

_SETTING = "ModelFolders"


class Models:
    def __init__(self) -> None:
        self._starters = {str(model.folder): model for model in list_models()}
        self.by_folder: dict[str, Model | str] = {}  # the model, or why it cannot be used; new after a change
        self.read()

    def read(self) -> None:
        found = self._starters | {folder: _opened(folder) for folder in settings.recall(_SETTING, [])}
        if _cards(found) != _cards(self.by_folder):
            self.by_folder = found

    def fitting(self, modality: str | None) -> list[Model]:
        return fitting_models(modality, (each for each in self.by_folder.values() if isinstance(each, Model)))

    def is_own(self, folder: str) -> bool:
        return folder not in self._starters

    def label(self, folder: str) -> str:
        model = self.by_folder[folder]
        name = model.card.name if isinstance(model, Model) else "Cannot be read"
        return f"{name} ({folder})" if self.is_own(folder) else name

    def ask_for_one(self, parent: qt.QWidget) -> Model | None:
        folder = qt.QFileDialog.getExistingDirectory(parent, "Choose a model folder")
        return self.add(Path(folder)) if folder else None

    def add(self, folder: Path) -> Model:
        model = open_model(folder)
        settings.store(_SETTING, sorted({*settings.recall(_SETTING, []), str(folder)} - {*self._starters}))
        self.read()
        return model

    def forget(self, folder: str) -> None:
        settings.store(_SETTING, [each for each in settings.recall(_SETTING, []) if each != folder])
        self.read()


def _opened(folder: str) -> Model | str:
    try:
        return open_model(Path(folder))
    except (InputError, OSError) as error:
        return str(error)


def _cards(models: dict[str, Model | str]) -> dict[str, object]:
    """Comparing the models themselves would read all of their weights."""
    return {folder: each.card if isinstance(each, Model) else each for folder, each in models.items()}
