"""What the panel remembers between starts, in Slicer's settings."""

import json
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import ctk
import qt

from CervixAutoSegLib.errors import InputError


def recall(name: str, default: Any) -> Any:
    return json.loads(qt.QSettings().value(f"CervixAutoSeg/{name}", json.dumps(default)))


def store(name: str, value: Any) -> None:
    qt.QSettings().setValue(f"CervixAutoSeg/{name}", json.dumps(value))


class FolderField:
    """A path control whose folder is remembered. `purpose` completes "Choose the folder"."""

    def __init__(self, control: ctk.ctkPathLineEdit, name: str, purpose: str, default: str = "") -> None:
        self._control, self._purpose, key = control, purpose, f"CervixAutoSeg/{name}"
        control.filters = ctk.ctkPathLineEdit.Dirs
        control.currentPath = qt.QSettings().value(key, default)
        control.connect("currentPathChanged(QString)", lambda path: qt.QSettings().setValue(key, path))

    @property
    def path(self) -> Path:
        if not (folder := Path(self._control.currentPath.strip()).expanduser()).is_absolute():
            raise InputError(f"Choose the folder {self._purpose}.")
        return folder

    def writable(self) -> Path:
        folder = self.path
        try:
            TemporaryFile(dir=next(filter(Path.exists, (folder, *folder.parents)), folder)).close()
        except OSError as error:
            raise InputError(
                f"Nothing can be written to {folder} ({error.strerror}); choose another folder."
            ) from error
        return folder
