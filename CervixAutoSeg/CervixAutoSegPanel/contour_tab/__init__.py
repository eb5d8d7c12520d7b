"""The Contour tab: choose a scan, auto-contour, then review, edit and export."""

from CervixAutoSegPanel.contour_tab.diffusion import Diffusion
from CervixAutoSegPanel.contour_tab.editing import Editing
from CervixAutoSegPanel.contour_tab.exporting import Exporting
from CervixAutoSegPanel.contour_tab.findings import Findings
from CervixAutoSegPanel.contour_tab.recovering import Recovering
from CervixAutoSegPanel.contour_tab.rules import Guideline, Parametrium
from CervixAutoSegPanel.contour_tab.running import Running
from CervixAutoSegPanel.contour_tab.scan_choice import ScanChoice
from CervixAutoSegPanel.contour_tab.transfer import Transfer
from CervixAutoSegPanel.part import Tab
from CervixAutoSegPanel.session import Session


class ContourTab(Tab):
    def __init__(self, session: Session) -> None:
        super().__init__("Contour")
        ui = self.ui
        self.scan_choice = ScanChoice(session, ui)
        self.recovering = Recovering(session, ui, self.scan_choice)
        self.running = running = Running(session, ui)
        self.exporting = Exporting(session, ui)
        self.parts = [
            self.scan_choice,
            self.recovering,
            running,
            Guideline(session, ui, running),
            Findings(session, ui),
            Diffusion(session, ui, running),
            Editing(session, ui),
            Parametrium(session, ui, running),
            Transfer(session, ui, running),
            self.exporting,
        ]
