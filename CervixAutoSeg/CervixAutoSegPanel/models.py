"""The model folders that the user has added, remembered in Slicer's settings."""

import json
from contextlib import suppress
from pathlib import Path

import qt

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.models.catalogue import Model, open_model

_SETTING = "CervixAutoSeg/ModelFolders"


def own_models(modality: str | None) -> list[Model]:
    """Those that fit, and whose folders can still be read."""
    models = []
    for folder in _folders():
        with suppress(InputError, OSError):
            models.append(open_model(Path(folder)))
    return [model for model in models if modality in (None, model.card.modality)]


def remember_model(model: Model) -> None:
    qt.QSettings().setValue(_SETTING, json.dumps(sorted({*_folders(), str(model.folder)})))


def _folders() -> list[str]:
    return json.loads(qt.QSettings().value(_SETTING, "[]"))
