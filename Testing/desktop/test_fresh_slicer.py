"""A second Slicer as it is installed: no DICOM database, and only its own Python."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from CervixAutoSegLib.dicom.rtstruct import read_rtstruct
from Testing.desktop.driver import is_running, launch
from Testing.dicom.rewriting import only_series


@pytest.fixture(scope="module")
def fresh(slicer_program, tmp_path_factory):
    """pip finds no package there, so nothing can be installed into the Slicer under test."""
    no_packages = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path_factory.mktemp("wheels"))}
    with launch(slicer_program, tmp_path_factory.mktemp("fresh"), no_packages) as desktop:
        yield desktop


def test_with_no_database_the_panel_says_so_and_waits(fresh):
    assert fresh.items("patientCombo") == []
    assert not fresh.read("contourButton", "enabled")
    assert not fresh.read("exportButton", "enabled")
    fresh.assert_clean_log()


def test_a_saved_scene_reopens_and_exports_as_it_was(desktop, fresh, phantom_folder, tmp_path):
    desktop.open_series("PHANTOM-000", "DWI")
    desktop.contour()
    desktop.add_segment("Mine", np.arange(50_000, 50_020, dtype="<i4").tobytes())
    desktop.save_scene(str(tmp_path / "scene.mrb"))

    fresh.load_scene(str(tmp_path / "scene.mrb"))
    fresh.wait_until(lambda: fresh.read("exportButton", "enabled"))
    assert fresh.read("thresholdSlider", "visible")
    exported = read_rtstruct(fresh.export(), only_series(phantom_folder / "DWI")).structures
    assert [(each.name, each.algorithm) for each in exported] == [("GTVp", "AUTOMATIC"), ("Mine", "MANUAL")]
    masks = desktop.masks()
    assert all(np.array_equal(each.mask.to_array(), masks[each.name]) for each in exported)
    assert len(fresh.database_instances()) == 1  # The export started a database.
    fresh.assert_clean_log()


def test_stopping_the_worker_reaches_the_python_behind_slicers_launcher(fresh, phantom_folder):
    fresh.import_dicom(str(phantom_folder / "CT"))
    fresh.open_series("PHANTOM-000", "CT")
    launcher = fresh.worker_id()
    (python,) = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()
    fresh.close_scene()
    fresh.wait_until(lambda: not is_running(python))
    fresh.assert_clean_log()


def test_a_patient_is_found_among_ten_thousand(fresh, phantom_folder):
    fresh.import_dicom(str(phantom_folder / "CT"))
    with closing(sqlite3.connect(fresh.database_file())) as database, database:
        others = [(f"Doe^Jane{number}", f"{number:06}") for number in range(10_000)]
        database.executemany(
            "INSERT INTO Patients (PatientsName, PatientID, InsertTimestamp) VALUES (?, ?, '')", others
        )
    fresh.import_dicom(str(phantom_folder / "DWI"))
    fresh.open_series("phantom-000", "DWI")
    assert fresh.read("patientCombo", "count") == 10_001
    fresh.assert_clean_log()


def test_first_use_offers_to_install_and_shows_why_that_failed(fresh):
    if not fresh.read("installBox", "visible"):
        pytest.skip("this Slicer has all the packages already")
    fresh.click("installButton")
    assert "Python packages that Slicer lacks" in fresh.dialog_text()
    fresh.click("OK")
    fresh.wait_until(lambda: "failed" in (fresh.dialog_text() or ""))
    fresh.click("OK")
    assert "No matching distribution found for" in fresh.status()
    assert fresh.read("installBox", "visible")
    assert fresh.complaints() == ["Package installation failed."]
