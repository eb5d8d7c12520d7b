"""The Models tab: the models that are offered, and training new ones."""

from CervixAutoSegPanel.contour_tab.exporting import Exporting
from CervixAutoSegPanel.models_tab.collecting import Collecting
from CervixAutoSegPanel.models_tab.listing import Listing
from CervixAutoSegPanel.models_tab.training import Training
from CervixAutoSegPanel.models_tab.training_form import TrainingForm
from CervixAutoSegPanel.part import Tab
from CervixAutoSegPanel.session import Session


class ModelsTab(Tab):
    def __init__(self, session: Session, exporting: Exporting) -> None:
        super().__init__("Models")
        form, listing = TrainingForm(session, self.ui), Listing(session, self.ui)
        self.training = Training(session, self.ui, form, listing)
        self.parts = [listing, form, self.training, Collecting(session, self.ui, form.cohort, exporting)]
