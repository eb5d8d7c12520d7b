"""The entry points that Slicer looks for. The work is in CervixAutoSegPanel and CervixAutoSegLib."""

import sys
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

# In a checkout the library lies beside this module's folder; in an installed extension it lies inside.
_CHECKOUT = Path(__file__).resolve().parents[1]
if (_CHECKOUT / "CervixAutoSegLib").is_dir() and str(_CHECKOUT) not in sys.path:
    sys.path.insert(0, str(_CHECKOUT))


class CervixAutoSeg(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        from CervixAutoSegPanel import RESOURCES

        super().__init__(parent)
        parent.title = "CervixAutoSeg"
        parent.categories = ["Radiotherapy"]
        parent.dependencies = ["DICOM", "Markups", "SegmentEditor", "Segmentations", "Terminologies"]
        parent.contributors = ["The CervixAutoSeg contributors"]
        parent.icon = qt.QIcon(str(RESOURCES / "Icons" / "CervixAutoSeg.png"))
        parent.helpText = (
            "Drafts cervical cancer radiotherapy contours on planning CT and diffusion MRI, for a physician "
            "to review, edit and export as a DICOM RT structure set. Not a medical device."
        )
        parent.acknowledgementText = (
            "The methods follow Ma et al. (2022) for CT and Kano et al. (2021) for MRI."
        )

    def setup(self) -> None:
        """At start-up, since a saved scene can be edited in the Segment Editor without opening the panel."""
        from CervixAutoSegPanel.attendant import Attendant
        from CervixAutoSegPanel.scene.cases import Cases
        from CervixAutoSegPanel.scene.terminology import TERMINOLOGY_FILE

        slicer.modules.terminologies.logic().LoadTerminologyFromFile(str(TERMINOLOGY_FILE))
        cases = Cases(slicer.mrmlScene, later=lambda function: qt.QTimer.singleShot(0, function))
        self.attendant = Attendant(cases)
        slicer.app.connect("aboutToQuit()", lambda: self.attendant.close())


class CervixAutoSegWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from CervixAutoSegPanel.panel import Panel

        super().setup()
        self.panel = Panel(slicer.modules.CervixAutoSegInstance.attendant)
        self.layout.addWidget(self.panel.widget)
        if self.parent.isEntered:  # after Reload
            self.panel.enter()

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.close()


class CervixAutoSegTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        from CervixAutoSegPanel.self_test import contour_the_phantom

        slicer.util.selectModule("CervixAutoSeg")
        contour_the_phantom(self, slicer.util.getModuleWidget("CervixAutoSeg").panel)
        self.delayDisplay("Test passed")
