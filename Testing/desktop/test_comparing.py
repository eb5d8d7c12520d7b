"""The Comparison tab, the timer, and carrying a contour from MR to CT."""

import json
import re

import numpy as np
import pytest

from CervixAutoSegLib import api
from CervixAutoSegLib.dicom.image_writing import Study, write_series
from CervixAutoSegLib.dicom.rtstruct import read_rtstruct
from CervixAutoSegLib.imaging.files import write_volume
from CervixAutoSegLib.study.records import read_records
from Testing.archives import add_set
from Testing.desktop.driver import middle_of
from Testing.dicom.rewriting import only_series
from Testing.offsets import displaced, offset

FLIP = np.diag([-1.0, -1, 1, 1])


def as_voxels(mask):
    return np.flatnonzero(mask.to_array()).astype("<i4").tobytes()


def test_scores_follow_edits_and_show_where_the_contours_differ(desktop, phantom, phantom_folder, tmp_path):
    truth = phantom.dwi_structures[0].mask
    lower = api.Mask.from_array(truth.voxels[:-3], truth.grid, truth.start)
    desktop.open_series("PHANTOM-000", "DWI")
    desktop.contour()
    desktop.show_tab("Comparison")
    desktop.choose_file("fileButton", phantom_folder / "reference-dwi.dcm", "Open")
    desktop.finish()
    automatic, edited = desktop.measured("metricsTable")["HD, mm"]
    assert automatic == edited
    assert "directed maximum" in desktop.tip_of("metricsTable", 4)
    assert desktop.overlays() == {"Reference": truth.voxels.sum()}

    desktop.paint_at("GTVp", middle_of(truth.to_array()) + np.array([0, 25, 0]))
    ours = api.Mask.from_array(desktop.masks()["GTVp"], truth.grid)
    expected = api.measure(truth, ours)
    assert desktop.measured("metricsTable")["HD, mm"] == [automatic, f"{expected.hd_mm:.2f}"]
    desktop.click("overlayCheck")
    assert desktop.overlays()["Only in the contour"] == (ours.to_array() & ~truth.to_array()).sum() > 50
    desktop.click("slicePlot")
    assert desktop.distance_from_view(truth.centre.tolist()) < 5
    desktop.place_in_view([0, 0, 90])
    desktop.click("farthestButton")
    assert desktop.distance_from_view(expected.hd_point_lps) < 0.01

    write_volume(tmp_path / "second.seg.nrrd", api.Volume(lower.to_array(), lower.grid))
    desktop.load_segmentation(str(tmp_path / "second.seg.nrrd"))
    desktop.choose("sourceCombo", "In the scene")
    desktop.click("loadButton")
    desktop.choose("referenceCombo", "second")
    assert desktop.cells("pairsTable")["GTVp"] == ["none", "", ""]  # Nothing is guessed.
    desktop.choose("pairsTable-0", "Segment")
    assert desktop.measured("pairsTable")["GTVp"][2] == f"{api.measure(lower, ours).dsc:.3f}"
    desktop.click("unloadButton")

    third = add_set(tmp_path / "third.dcm", only_series(phantom_folder / "DWI"), {"GTV primary": lower})
    desktop.choose_file("fileButton", third, "Open")
    desktop.finish()
    between, readers = api.measure(truth, lower), desktop.measured("readersTable")
    assert list(readers) == ["1 reference-dwi", "2 third", "3 (Automatic)", "4 (Edited)"]
    assert float(readers["1 reference-dwi"][1]) == pytest.approx(between.dsc, abs=1e-3)
    assert float(readers["2 third"][0]) == pytest.approx(between.msd_mm, abs=1e-2)

    other = add_set(
        tmp_path / "other.dcm", only_series(phantom_folder / "DWI"), {"GTVp": truth}, PatientID="X"
    )
    desktop.choose_file("fileButton", other, "Open")
    assert "belongs to patient 'X'" in desktop.finish()
    desktop.show_tab("Contour")
    desktop.choose("seriesCombo", "CT")
    desktop.finish()
    assert desktop.overlays() == {}


def test_manual_work_in_the_segment_editor_is_timed_recorded_and_reported(desktop, phantom, tmp_path):
    middle = middle_of(phantom.dwi_structures[0].mask.to_array())
    desktop.open_series("PHANTOM-000", "DWI")
    desktop.add_segment("GTVp")
    assert desktop.timings() == {}
    desktop.select_module("SegmentEditor")
    for rows in (0, 8):
        desktop.paint_at("GTVp", middle + np.array([0, rows, 0]), module="SegmentEditor")
    active = desktop.timings()["GTVp"]["active_seconds"]
    desktop.select_module("CervixAutoSeg")
    desktop.click("pauseButton")
    assert desktop.read("timerLabel", "text").startswith("Paused")
    desktop.paint_at("GTVp", middle - np.array([0, 8, 0]))
    timing = desktop.timings()["GTVp"]
    assert (timing["edits"], timing["active_seconds"]) == (3, active)
    assert timing["last_edit"] - timing["first_edit"] > active + 0.5 > 1

    desktop.show_tab("Comparison")
    desktop.choose("sourceCombo", "Phantom DWI ref")
    desktop.click("loadButton")
    desktop.finish()
    desktop.type_into("readerEdit", "CD")
    desktop.choose("seniorityCombo", "senior")
    desktop.write("studyFolder", "currentPath", "/proc/study")
    desktop.click("finishButton")
    assert desktop.finish().startswith("Nothing can be written to /proc/study")
    desktop.write("studyFolder", "currentPath", str(tmp_path))
    desktop.click("finishButton")
    desktop.finish()
    ((record,), _) = read_records(tmp_path)
    assert (record.assisted, record.blinded, record.active_seconds) == (False, False, round(active, 1))
    desktop.click("reportButton")
    assert desktop.finish().startswith("Wrote")
    (page,) = tmp_path.glob("report-*/study.html")
    desktop.wait_until(lambda: any(str(page) in each.read_text() for each in desktop.home.glob("opened.txt")))
    desktop.choose("resultsCombo", "Table 3")
    assert desktop.cells("resultsTable")["GTVp"][1:4] == [
        "CD",
        "manual",
        f"{record.against_reference['dsc']:.3f}",
    ]
    desktop.type_into("readerEdit", "EF")
    desktop.click("finishButton")
    assert "These contours are CD's" in desktop.status()


@pytest.mark.slow
def test_a_gtv_from_another_scanner_is_carried_by_registration_or_by_the_users_transform(
    desktop, phantom, tmp_path
):
    tumour = phantom.dwi_structures[0].mask
    motion = offset(3, tumour.centre)
    write_series(tmp_path / "MR", {800: displaced(phantom.dwi[800], motion)}, study=Study("mr", "APART"))
    write_series(tmp_path / "CT", phantom.ct.volume, study=Study("ct", "APART"))
    desktop.import_dicom(str(tmp_path))
    desktop.open_series("APART", "DWI")
    desktop.add_segment("GTVp", as_voxels(tumour))
    desktop.open_series("PHANTOM-000", "CT")
    assert not desktop.read("transferBox", "visible")  # She is another patient.
    desktop.open_series("APART", "CT")
    assert desktop.items("alignmentCombo") == ["rigid registration"]

    def error_mm():
        desktop.click("fuseButton")
        desktop.finish()
        said = re.search(r"moved by (\S+) mm and turned by (\S+)°", desktop.read("fusionLabel", "text"))
        assert list(map(float, said.groups())) == pytest.approx([30, 10], abs=1.5)
        desktop.click("acceptButton")
        (mask,) = desktop.masks().values()
        return np.linalg.norm(desktop.to_lps(np.argwhere(mask)).mean(axis=0) - tumour.centre)

    assert error_mm() < 2
    desktop.add_transform("Mirror", np.diag([-1, 1, 1, 1]).tolist())
    desktop.add_transform("Mine", (FLIP @ np.linalg.inv(motion) @ FLIP).tolist(), "APART DWI")
    desktop.choose("alignmentCombo", "Mirror")
    desktop.click("fuseButton")
    assert "stretches or mirrors" in desktop.status()
    desktop.choose("alignmentCombo", "Mine")
    before = desktop.segments()
    desktop.click("fuseButton")
    desktop.click("rejectButton")
    assert (desktop.segments(), desktop.overlays(), desktop.layers()[1]) == (before, {}, None)
    assert error_mm() < 0.5


def test_a_clinics_name_and_colour_are_listed_at_export_and_used_from_then_on(desktop, phantom_folder):
    desktop.open_series("PHANTOM-000", "DWI")
    desktop.contour()
    desktop.restyle("GTVp", "Tumor", (0, 1, 0))
    desktop.click("exportButton")
    desktop.finish()
    assert desktop.cells("structuresTable")["Tumor"][:2] == ["GTV", "automatic"]
    desktop.click("Go back")
    assert desktop.finish() == "Nothing was written."
    desktop.export()
    desktop.close_scene_but_keep_an_idle_worker()
    desktop.open_series("PHANTOM-000", "DWI")
    desktop.contour()
    (again,) = read_rtstruct(desktop.export(), only_series(phantom_folder / "DWI")).structures
    assert (again.name, again.colour, again.roi_type) == ("Tumor", (0, 255, 0), "GTV")
    assert [each[-1]["target"] for each in json.loads(desktop.record())["drafts"].values()] == ["GTVp"]
