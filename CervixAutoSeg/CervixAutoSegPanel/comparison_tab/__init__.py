"""The Comparison tab: physicians' contours, the scores against them, and reader studies."""

from CervixAutoSegPanel.comparison_tab.loading import Loading
from CervixAutoSegPanel.comparison_tab.reading import Reading
from CervixAutoSegPanel.comparison_tab.results import Results
from CervixAutoSegPanel.comparison_tab.scoring import Scoring
from CervixAutoSegPanel.part import Tab
from CervixAutoSegPanel.session import Session
from CervixAutoSegPanel.settings import FolderField


class ComparisonTab(Tab):
    def __init__(self, session: Session) -> None:
        super().__init__("Comparison")
        ui, folder = self.ui, FolderField(self.ui.studyFolder, "StudyFolder", "for the study")
        self.scoring = Scoring(session, ui)
        self.parts = [
            Loading(session, ui),
            Reading(session, ui, folder),
            self.scoring,
            Results(session, ui, folder),
        ]
