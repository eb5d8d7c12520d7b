"""A whole day with mouse and keyboard, from the archive in a clean profile, with a restart and a crash."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

from CervixAutoSegLib import api
from CervixAutoSegLib.dicom.rtstruct import read_rtstruct
from CervixAutoSegLib.imaging.resampling import resample_mask
from CervixAutoSegLib.study.records import read_records
from Testing.desktop.driver import REPOSITORY, is_running, launch, middle_of
from Testing.dicom.rewriting import only_series


@pytest.fixture
def installed(tmp_path):
    """The modules' folder of the archive, unpacked as "Install from file" does."""
    line = [sys.executable, REPOSITORY / "Packaging" / "build.py", tmp_path]
    shutil.unpack_archive(subprocess.check_output(line, text=True).strip(), tmp_path / "extension")
    (top,) = (tmp_path / "extension").iterdir()
    assert "Not a medical device" in (top / "share" / "Slicer-5.12" / "CervixAutoSeg.s4ext").read_text()
    return top / "lib" / "Slicer-5.12" / "qt-scripted-modules"


def contour_and_carry_the_gtv(desktop, phantom):
    desktop.open_series("PHANTOM-000", "DWI")
    desktop.contour()
    desktop.choose("seriesCombo", "CT")
    desktop.finish()
    desktop.contour()
    desktop.click("fuseButton")
    assert "not corrected" in desktop.read("fusionLabel", "text")
    assert desktop.layers()[1] == "CervixAutoSeg fusion"
    assert "GTVp" not in desktop.segments()
    desktop.click("acceptButton")
    assert (desktop.layers()[1], desktop.overlays(), desktop.timings()) == (None, {}, {})
    truth = resample_mask(phantom.dwi_structures[0].mask, phantom.ct.volume.grid)
    assert api.measure(truth, api.Mask.from_array(desktop.masks()["GTVp"], truth.grid)).dsc > 0.85


def edit_and_undo(desktop):
    """The automatic contours, and the edited ones."""
    drawn = desktop.masks()
    desktop.paint_at("Rectum", middle_of(drawn["Bladder"]))
    desktop.click("UndoButton")
    assert np.array_equal(desktop.masks()["Rectum"], drawn["Rectum"])
    desktop.paint_at("CTVn_Pelvis", middle_of(drawn["Bladder"]))
    timings = desktop.timings()
    assert {name: own["edits"] for name, own in timings.items()} == {"Rectum": 2, "CTVn_Pelvis": 1}
    assert all(own["active_seconds"] > 0.1 for own in timings.values())
    return drawn, desktop.masks()


def grade_blinded_and_compare(desktop, study, truth, drawn, edited):
    desktop.show_tab("Comparison")
    desktop.click("blindedCheck")
    desktop.choose("sourceCombo", "Phantom CT ref")
    desktop.click("loadButton")
    desktop.finish()
    assert desktop.cells("pairsTable")["CTVn_Pelvis"] == ["CTVn_Pelvis", "", ""]
    assert (desktop.overlays(), desktop.read("detailsBox", "visible")) == ({}, False)
    desktop.choose("timesTable-0", "minor")
    desktop.type_into("readerEdit", "AB")
    desktop.choose("seniorityCombo", "junior")
    desktop.write("studyFolder", "currentPath", str(study))
    desktop.click("finishButton")
    assert desktop.finish().startswith("Saved the reading")

    expected = [
        api.measure(truth, api.Mask.from_array(m["CTVn_Pelvis"], truth.grid)) for m in (drawn, edited)
    ]
    table = desktop.measured("metricsTable")
    assert table["DSC"] == [f"{each.dsc:.3f}" for each in expected]
    assert table["HD, mm"] == [f"{each.hd_mm:.2f}" for each in expected]
    record = next(each for each in read_records(study)[0] if each.structure == "CTVn_Pelvis")
    assert (record.reader, record.grade, record.blinded, record.assisted, record.edits) == (
        "AB",
        2,
        True,
        True,
        1,
    )
    assert record.model_sha256 == api.open_model("starter-ct").sha256
    assert record.against_reference["hd_mm"] == pytest.approx(expected[1].hd_mm, abs=1e-3)
    assert 0.9 < record.against_automatic["dsc"] < 1
    assert "PHANTOM^" not in next(study.iterdir()).read_text()


def everything(desktop):
    desktop.show_tab("Comparison")
    tables = desktop.measured("pairsTable"), desktop.measured("metricsTable"), desktop.cells("timesTable")
    desktop.show_tab("Contour")
    return desktop.segments(), json.loads(desktop.record()), tables


@pytest.mark.slow
def test_a_days_work_is_all_there_after_a_restart_and_after_a_crash(
    slicer_program, installed, phantom, phantom_folder, tmp_path
):
    def slicer():
        return launch(
            slicer_program, tmp_path / "home", {"CERVIXAUTOSEG_PYTHON": sys.executable}, "1366x768", installed
        )

    scene, series = str(tmp_path / "day.mrb"), only_series(phantom_folder / "CT")
    with slicer() as desktop:
        assert desktop.library_folder() == str(installed)
        desktop.import_dicom(str(phantom_folder))
        contour_and_carry_the_gtv(desktop, phantom)
        drawn, edited = edit_and_undo(desktop)
        grade_blinded_and_compare(desktop, tmp_path / "study", phantom.ct_structures[0].mask, drawn, edited)
        desktop.click("overlayCheck")
        desktop.show_tab("Contour")
        assert desktop.overlays()  # and is not saved with the scene
        exported = {each.name: each for each in read_rtstruct(desktop.export(), series).structures}
        assert all(np.array_equal(exported[name].mask.to_array(), edited[name]) for name in edited)
        assert exported["GTVp"].provenance.startswith("Carried from MR by the shared frame of reference")
        before = everything(desktop)
        desktop.save_scene(scene)
        desktop.assert_clean_log()

    with slicer() as desktop:
        assert not desktop.read("recoveryBox", "visible")
        desktop.import_dicom(str(phantom_folder))
        desktop.load_scene(scene)
        desktop.wait_until(lambda: "CT" in desktop.read("seriesCombo", "currentText"))
        assert (everything(desktop), desktop.overlays()) == (before, {})
        desktop.paint_at("Bladder", middle_of(drawn["Rectum"]))
        unsaved = everything(desktop)
        assert unsaved[0] != before[0]
        desktop.assert_clean_log()
        worker = desktop.worker_id()
        desktop.crash()
        deadline = time.monotonic() + 10
        while is_running(worker):
            assert time.monotonic() < deadline, "The worker outlived Slicer."
            time.sleep(0.1)

    with slicer() as desktop:
        assert "PHANTOM-000" in desktop.read("recoveryLabel", "text")
        desktop.click("recoverButton")
        desktop.finish()
        assert everything(desktop) == unsaved
        assert not desktop.read("recoveryBox", "visible")
        desktop.take_up_brush("CTVn_Pelvis")
        desktop.click("revertButton")
        assert np.array_equal(desktop.masks()["CTVn_Pelvis"], drawn["CTVn_Pelvis"])
        desktop.click("UndoButton")
        assert desktop.segments() == unsaved[0]
        desktop.assert_clean_log()
