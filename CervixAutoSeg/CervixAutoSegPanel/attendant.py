"""What must go on while the panel is closed too: the edit timers, and the copy of unsaved work."""

import time
from collections.abc import Callable
from pathlib import Path

import qt
import slicer

from CervixAutoSegPanel import views
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.cases import Cases
from CervixAutoSegPanel.scene.recovery import Recovery


class Attendant:
    def __init__(self, cases: Cases) -> None:
        data = qt.QStandardPaths.writableLocation(qt.QStandardPaths.AppLocalDataLocation)
        self.cases, self.recovery = cases, Recovery(Path(data, "CervixAutoSeg", "Recovery"))
        self.problem = ""  # why unsaved work cannot be copied
        self.on_tick: Callable[[], None] = lambda: None
        self._sign: object = None
        self._ticker = qt.QTimer()
        self._ticker.connect("timeout()", self._tick)
        cases.on_change.append(self._changed)
        cases.on_leaving.append(self.recovery.release)

    def close(self) -> None:
        self._ticker.stop()
        for case in self.cases:
            self.recovery.release(case)
        self.cases.on_change.clear()
        self.cases.removeObservers()

    def _changed(self, case: Case) -> None:
        if not self._ticker.isActive():
            self._ticker.start(1000)
        try:
            self.recovery.keep(case)
            self.problem = ""
        except OSError as error:
            cause = error.strerror or "the disk is full"
            self.problem = (
                f"Your work cannot be copied to {self.recovery.folder} ({cause}), so a crash would lose it. "
                "Save the scene."
            )

    def _tick(self) -> None:
        """The user is there while the mouse or a slice moves."""
        timed, place = [case for case in self.cases if not case.timer.is_stopped], qt.QCursor.pos()
        sign, self._sign = self._sign, (place.x(), place.y(), views.slice_offsets())
        if sign != self._sign and slicer.app.activeWindow():
            for case in timed:
                if views.is_background(case.volume) or views.is_background(case.adc):
                    case.timer.notice(time.time())
        if not timed:
            self._ticker.stop()
        self.on_tick()
