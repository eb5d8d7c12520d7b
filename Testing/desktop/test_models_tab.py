"""The Models tab."""

import numpy as np
import pytest

from CervixAutoSegLib.cohort.survey import survey
from CervixAutoSegLib.cohort.targets import Wanted
from Testing.archives import dicom_archive
from Testing.desktop.driver import is_running, middle_of


def training_ends(desktop):
    desktop.wait_until(lambda: not desktop.training_status()[0])
    return desktop.training_status()[1]


@pytest.mark.slow
def test_patients_in_the_database_are_previewed_trained_on_and_resumed(desktop, tmp_path):
    desktop.import_dicom(str(dicom_archive(tmp_path / "archive", 4)))
    desktop.show_tab("Models")
    assert "never scored against physicians" in desktop.read("cardLabel", "text")
    assert not desktop.read("removeModelButton", "enabled")
    desktop.choose("originCombo", "database")
    desktop.type_into("patientsFilter", "lovelace")
    desktop.click_at(desktop.place_of_row("patientsList", "(P1)"))
    desktop.xdotool("key", "ctrl+a")
    desktop.choose("taskCombo", "VB-Net")
    desktop.write("modelFolder", "currentPath", str(tmp_path / "ours"))
    desktop.type_into("targetsEdit", "Bright=BRIGHT_old")
    desktop.write("minutesSpin", "value", 0.1)
    desktop.click("previewButton")
    assert training_ends(desktop) == ""
    assert 'Bright: "Bright" in 2, "BRIGHT_old" in 2' in desktop.read("previewText", "plainText")
    assert "Left out" not in desktop.read("previewText", "plainText")

    desktop.click("trainButton")
    desktop.wait_until(lambda: any(tmp_path.glob("ours.cache/*.checkpoint")))
    desktop.close_scene()
    worker = desktop.training_worker_id()
    desktop.click("stopTrainingButton")
    assert not is_running(worker)
    assert desktop.read("trainButton", "text") == "Resume"
    desktop.click("trainButton")
    desktop.wait_until(lambda: "resumed" in desktop.training_status()[1])
    assert training_ends(desktop).startswith("ours is ready")
    assert "Bright, held-out: DSC" in desktop.read("cardLabel", "text")
    assert desktop.read("cardReportButton", "enabled")
    desktop.click("removeModelButton")
    assert (desktop.read("modelsList", "count"), (tmp_path / "ours").is_dir()) == (2, True)
    desktop.choose("originCombo", "folder")


def test_a_reviewed_case_joins_the_cohort_with_its_latest_corrections(desktop, tmp_path):
    def added():
        desktop.click("addCaseButton")
        desktop.confirm_review("Add")
        assert desktop.finish().startswith("Added")
        found = survey(tmp_path, [Wanted("GTVp")])
        assert (len(found.cases), found.left_out) == (1, ())
        return found.cases[0].source.load().masks["GTVp"].to_array()

    desktop.open_series("PHANTOM-000", "DWI")
    desktop.contour()
    desktop.show_tab("Models")
    desktop.write("cohortFolder", "currentPath", str(tmp_path))
    drawn = desktop.masks()["GTVp"]
    assert np.array_equal(added(), drawn)
    desktop.paint_at("GTVp", middle_of(drawn), effect="Erase")
    assert np.array_equal(added(), desktop.masks()["GTVp"])
    assert desktop.masks()["GTVp"].sum() < drawn.sum()
