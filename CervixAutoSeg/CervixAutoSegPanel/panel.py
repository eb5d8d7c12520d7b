"""The module's panel: its tabs, and around them the warning, the offer to install and the settings."""

from typing import Any

import ctk
import qt
import slicer

from CervixAutoSegPanel import RESOURCES, interpreter
from CervixAutoSegPanel.attendant import Attendant
from CervixAutoSegPanel.comparison_tab import ComparisonTab
from CervixAutoSegPanel.contour_tab import ContourTab
from CervixAutoSegPanel.models_tab import ModelsTab
from CervixAutoSegPanel.part import Part
from CervixAutoSegPanel.session import Session


class Panel:
    def __init__(self, attendant: Attendant) -> None:
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI" / "Panel.ui"))
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self.session = Session(attendant)
        self.contour_tab = ContourTab(self.session)
        self.comparison_tab = ComparisonTab(self.session)
        self.models_tab = ModelsTab(self.session, self.contour_tab.exporting)
        self._tabs = self.contour_tab, self.comparison_tab, self.models_tab
        self._parts: list[Part] = [_Setup(self.session, self.ui)]
        for tab in self._tabs:
            self.ui.tabs.addTab(tab.widget, tab.title)
            self._parts += tab.parts
        self.ui.tabs.connect("currentChanged(int)", self._show_tab)
        self.session.listeners += [part.refresh for part in self._parts]
        self._show_tab(0)

    def enter(self) -> None:
        self.session.models.read()
        for part in self._parts:
            part.enter()
        self.session.notify()
        qt.QTimer.singleShot(0, self.session.notify)  # by when it is on screen

    def exit(self) -> None:
        for part in self._parts:
            part.exit()

    def close(self) -> None:
        self.exit()
        self.session.close()
        for part in self._parts:
            part.close()

    def _show_tab(self, index: int) -> None:
        """Otherwise every tab would be as tall as the tallest."""
        for number, tab in enumerate(self._tabs):
            policy = qt.QSizePolicy.Preferred if number == index else qt.QSizePolicy.Ignored
            tab.widget.setSizePolicy(qt.QSizePolicy.Preferred, policy)
        self.session.notify()


class _Setup(Part):
    def __init__(self, session: Session, ui: Any) -> None:
        super().__init__(session, ui, ui.panelStatus)
        ui.pythonPath.filters = ctk.ctkPathLineEdit.Files
        ui.pythonPath.options = ctk.ctkPathLineEdit.DontResolveSymlinks  # A virtual environment's is a link.
        ui.pythonPath.currentPath = interpreter.named_python()
        if interpreter.is_named_by_variable():
            ui.pythonPath.enabled, ui.pythonPath.toolTip = False, f"{interpreter.VARIABLE} is set."
        self.on(ui.pythonPath, "currentPathChanged(QString)", self._name_python)
        self.on(ui.installButton, "clicked()", session.require_packages)

    def refresh(self) -> None:
        missing = [each.name for each in interpreter.missing_packages()]
        self.ui.installBox.visible = bool(missing)
        self.ui.installLabel.text = (
            f"The models need Python packages that Slicer lacks: {', '.join(missing)}."
        )

    def _name_python(self, path: str) -> None:
        qt.QSettings().setValue(interpreter.SETTING, path.strip())
        self.session.restart_worker("because another Python was named")
