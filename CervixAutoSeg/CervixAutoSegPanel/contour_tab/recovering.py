"""The offer to bring back work that was neither saved nor exported."""

from datetime import datetime
from typing import Any

import slicer

from CervixAutoSegLib.cli import tasks
from CervixAutoSegLib.cli.protocol import Request
from CervixAutoSegLib.errors import InputError
from CervixAutoSegPanel.contour_tab.scan_choice import ScanChoice
from CervixAutoSegPanel.part import Part
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.geometry import nodes_of
from CervixAutoSegPanel.scene.recovery import Snapshot
from CervixAutoSegPanel.scene.volumes import digest_of_volume
from CervixAutoSegPanel.session import Activity, Session


class Recovering(Part):
    def __init__(self, session: Session, ui: Any, scan_choice: ScanChoice) -> None:
        super().__init__(session, ui, ui.scanStatus)
        self._scan_choice, self._recovery = scan_choice, session.attendant.recovery
        self._offered: Snapshot | None = None
        self._is_stale = True
        self.on(ui.recoverButton, "clicked()", self._recover)
        self.on(ui.discardButton, "clicked()", self._discard)
        session.cases.on_leaving.append(self.look_again)

    def refresh(self) -> None:
        ui, problem = self.ui, self.session.attendant.problem
        if self._is_stale:
            self._offered, self._is_stale = self._recovery.latest(), False
        ui.recoveryBox.visible = bool(problem or self._offered)
        ui.recoverButton.visible = ui.discardButton.visible = not problem
        ui.recoveryBox.enabled = not self.session.is_busy
        ui.recoveryLabel.text = problem or (_described(self._offered) if self._offered else "")

    def close(self) -> None:
        super().close()
        self.session.cases.on_leaving.remove(self.look_again)

    def look_again(self, *_: Any) -> None:
        self._is_stale = True

    def _recover(self) -> None:
        if not (snapshot := self._offered):
            return
        cases, record = self.session.cases, snapshot.record
        if link := record.series:
            files = self.session.database.files_of(link)
            request = Request(tasks.read_again, (files, link.uid, record.b_value))

            def show(scan: Any) -> None:
                self._restore(snapshot, cases.open_series(link, scan, snapshot.scan_name))

            self.session.run(Activity("Reading the series", request, show))
            return
        for volume in nodes_of(cases.scene, "vtkMRMLScalarVolumeNode"):
            if volume.GetImageData() and digest_of_volume(volume) == record.image_digest:
                self._restore(snapshot, cases.holding(volume) or cases.open_volume(volume))
                return
        raise InputError(f"Load the volume {snapshot.scan_name} again, then click Recover.")

    def _restore(self, snapshot: Snapshot, case: Case) -> None:
        self._recovery.restore(snapshot, case)
        self.look_again()
        self._scan_choice.take_up(case)

    def _discard(self) -> None:
        if self._offered and slicer.util.confirmOkCancelDisplay("Delete this unsaved work?", "CervixAutoSeg"):
            self._offered.path.unlink(missing_ok=True)
            self.look_again()


def _described(snapshot: Snapshot) -> str:
    moment = datetime.fromtimestamp(snapshot.saved)
    return f"Work on {snapshot.scan_name} was not saved ({moment:%Y-%m-%d %H:%M})."
