"""A group of controls with one job."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.util import VTKObservationMixin

from CervixAutoSegLib.errors import InputError
from CervixAutoSegPanel import RESOURCES
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.session import Session


class Part(VTKObservationMixin):
    """Handlers change the session; `refresh` then makes the controls show it."""

    def __init__(self, session: Session, ui: Any, status_place: qt.QWidget) -> None:
        super().__init__()
        self.session, self.ui, self.status_place = session, ui, status_place

    @property
    def case(self) -> Case:
        if self.session.case is None:
            raise InputError("Choose a scan first.")
        return self.session.case

    @property
    def can_start(self) -> bool:
        return bool(self.session.case) and not self.session.is_busy

    def on(self, source: qt.QObject, signal: str, handler: Callable[..., None]) -> None:
        source.connect(signal, lambda *arguments: self.act(handler, *arguments))

    def act(self, handler: Callable[..., None], *arguments: Any) -> None:
        """Do something for the user, with its progress and its errors shown beside these controls."""
        with self.session.reporting(self.status_place):
            handler(*arguments)

    def refresh(self) -> None:
        """Called after every change to the session, so it must be quick."""

    def enter(self) -> None:
        """The module has come into view."""

    def exit(self) -> None:
        """The module has left the view."""

    def close(self) -> None:
        self.removeObservers()


class Tab:
    """A page of the panel, laid out in the .ui file of its title."""

    def __init__(self, title: str) -> None:
        self.title, self.parts = title, list[Part]()
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI" / f"{title}Tab.ui"))
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self._no_wheel = NoWheel()
        for name, control in vars(self.ui).items():
            if name.endswith(("Combo", "Slider", "Spin")):
                control.installEventFilter(self._no_wheel)


class NoWheel(qt.QObject):
    """An event filter: scrolling the panel past a control must not change the patient or the GTV."""

    def eventFilter(self, _watched: qt.QObject, event: qt.QEvent) -> bool:
        if is_wheel := event.type() == qt.QEvent.Wheel:
            event.ignore()
        return is_wheel


def offer(combo: qt.QComboBox, labels: Mapping[str, str], *, or_first: bool = False) -> None:
    """Fill a combo box with a label for each key, keeping the choice if it is still among them."""
    if [(combo.itemData(row), combo.itemText(row)) for row in range(combo.count)] == list(labels.items()):
        return
    chosen = combo.currentData
    combo.clear()
    for key, label in labels.items():
        combo.addItem(label, key)
    choose(combo, next(iter(labels), None) if or_first and chosen not in labels else chosen)


def choose(combo: qt.QComboBox, key: str | None) -> None:
    combo.currentIndex = -1 if key is None else combo.findData(key)


def open_page(path: Path) -> None:
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path)))
