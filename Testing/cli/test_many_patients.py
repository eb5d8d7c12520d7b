import csv
import json
import shutil

import numpy as np
import pydicom
import pytest

from CervixAutoSegLib import api
from CervixAutoSegLib.contouring.result import no_progress
from CervixAutoSegLib.errors import ManyScansError
from CervixAutoSegLib.imaging.files import write_volume
from CervixAutoSegLib.jobs import batch, images, scoring
from CervixAutoSegLib.jobs.batch_scans import scans_in
from CervixAutoSegLib.output import DiskFullError
from Testing.archives import NAME, add_series, add_set, balls


def weighted(phantom, number):
    """Each patient's image differs a little, or `evaluate` would take them for copies."""
    return {800: api.Volume(phantom.dwi[800].array + np.uint16(number), phantom.dwi[800].grid)}


@pytest.fixture(scope="module")
def archive(phantom, tmp_path_factory):
    """Three sound patients, one with a slice cut off, and one without DWI."""
    root, tumour = tmp_path_factory.mktemp("archive"), phantom.dwi_structures[0].mask
    for number, patient in enumerate(["=A1", "B/..", "C", "Damaged"]):
        series = add_series(root / f"{NAME} {number}" / "DWI", patient, weighted(phantom, number))
        drawn = api.Mask(series.grid, tumour.box, tumour.voxels)
        add_set(root / f"{NAME} {number}" / "RS.dcm", series, {"GTVp": drawn})
    series.files[5].write_bytes(series.files[5].read_bytes()[:-900])
    add_series(root / "other", "Only CT", balls(0)[0])
    return root


def statuses(result):
    return {each.patient: each.status for each in result.outcomes}


def rtstructs_in(folder):
    return {file: file.read_bytes() for file in folder.glob("*/rtstruct.dcm")}


def stop_after(count):
    seen = []

    def note(*anything):
        seen.append(anything)
        if len(seen) == count:
            raise KeyboardInterrupt

    return note


def test_each_patient_gets_her_own_contours_and_a_bad_one_stops_nobody(command, archive, tmp_path):
    done = command("contour", archive, "--model", "starter-dwi", "-o", tmp_path)
    assert done.returncode == 1
    assert "3 contoured, 1 failed, 1 skipped." in done.stdout
    assert done.stderr.endswith("1 could not be contoured; the same command tries only those again.\n")
    with (tmp_path / "summary.csv").open(encoding="utf-8-sig") as file:
        rows = {row["patient"]: row for row in csv.DictReader(file)}
    assert list(rows) == ["'=A1", "B/..", "C", "Damaged", "Only CT"]
    assert "is cut off" in rows["Damaged"]["message"]
    assert rows["Only CT"]["message"] == "There is no DWI series."
    assert NAME not in (tmp_path / "summary.csv").read_text() + (tmp_path / "result.json").read_text()
    for case in json.loads((tmp_path / "result.json").read_text())["cases"][:3]:
        assert pydicom.dcmread(tmp_path / case["folder"] / "rtstruct.dcm").PatientID == case["patient"]
    alone = api.contour(archive / f"{NAME} 2", tmp_path / "alone").contours.structures[0]
    assert float(rows["C"]["GTVp, mL"]) == round(alone.mask.volume_ml, 2)
    assert (
        "3 had been done before."
        in command("contour", archive, "--model", "starter-dwi", "-o", tmp_path).stdout
    )


def test_a_stopped_run_goes_on_and_takes_a_mended_case_without_touching_the_rest(archive, tmp_path):
    archive, output = shutil.copytree(archive, tmp_path / "in"), tmp_path / "in" / "out"
    with pytest.raises(KeyboardInterrupt):
        api.contour_all(archive, output, on_outcome=stop_after(2))
    early = rtstructs_in(output)
    result = api.contour_all(archive, output)
    assert (len(early), result.resumed, result.counts) == (2, 2, {"contoured": 3, "failed": 2})
    min((archive / f"{NAME} 3" / "DWI").iterdir(), key=lambda file: file.stat().st_size).unlink()
    assert statuses(api.contour_all(archive, output))["Damaged"] == "contoured"
    assert rtstructs_in(output).items() > early.items()
    with pytest.raises(api.InputError, match="another model or other options"):
        api.contour_all(archive, output, masks=True)


def test_only_a_full_disk_stops_the_rest(archive, tmp_path, monkeypatch):
    faults = iter([ZeroDivisionError("by zero"), MemoryError(), DiskFullError()])

    def fail(*_):
        raise next(faults)

    monkeypatch.setattr(batch, "contour_scan", fail)
    outcomes = []
    with pytest.raises(DiskFullError):
        api.contour_all(archive, tmp_path, on_outcome=outcomes.append)
    assert "ZeroDivisionError" in outcomes[0].message
    assert "not enough memory" in outcomes[1].message


def test_image_files_are_contoured_but_not_their_labels_nor_earlier_results(command, phantom, tmp_path):
    for name in ("imagesTr/a.nii", "imagesTr/more/a.nrrd", "labelsTr/a.nii"):
        write_volume(tmp_path / name, phantom.dwi[800])
    assert command("contour", tmp_path, "--model", "starter-dwi", "-o", tmp_path / "out").returncode == 0
    again = api.contour_all(tmp_path, tmp_path / "out", model="starter-dwi")
    assert [each.scan for each in again.outcomes] == ["imagesTr/a.nii", "imagesTr/more/a.nrrd"]
    assert (again.resumed, len(list(tmp_path.glob("out/*/masks/GTVp.nii.gz")))) == (2, 2)


def test_one_patients_several_series_are_all_contoured_only_when_asked(command, phantom, tmp_path):
    for number in range(2):
        add_series(tmp_path / "in" / str(number), "P", weighted(phantom, number))
    assert "choose one with --series" in command("contour", tmp_path / "in", "-o", tmp_path / "out").stderr
    assert "2 contoured" in command("contour", tmp_path / "in", "--all", "-o", tmp_path / "out").stdout


def test_diffusion_in_a_series_for_each_b_value_is_one_scan_and_a_computed_image_none(public_data, tmp_path):
    scans = list(scans_in(public_data("dwi"), tmp_path, ["DWI"], 800, no_progress))
    assert [sum(each.patient == f"ProstateX-{n}" for each in scans) for n in ("0000", "0218")] == [1, 3]


def test_a_slice_of_another_patient_fails_its_series(phantom, tmp_path):
    file = add_series(tmp_path / "in", "P", weighted(phantom, 0)).files[20]
    dataset = pydicom.dcmread(file)
    dataset.PatientID = "Q"
    dataset.save_as(file)
    (outcome,) = api.contour_all(tmp_path / "in", tmp_path / "out").outcomes
    assert (outcome.status, "is of patient 'Q'" in outcome.message) == ("failed", True)


def test_a_folder_of_unreadable_files_fails_once_and_is_named_only_on_screen(archive, tmp_path):
    shutil.copytree(archive / "other", tmp_path / "in" / "other")
    (lost := tmp_path / "in" / NAME).mkdir()
    for number in range(3):
        (lost / f"{number}.dcm").write_bytes(bytes(500))
    result = api.contour_all(tmp_path / "in", tmp_path / "out", model="starter-dwi")
    assert result.counts == {"skipped": 1, "failed": 1}
    assert str(lost) in result.outcomes[1].remark
    assert not any(NAME in file.read_text() for file in (tmp_path / "out").iterdir())


def test_a_mistaken_folder_leaves_nothing_and_somebody_elses_is_not_used(archive, tmp_path):
    with pytest.raises(api.InputError, match="holds neither DICOM"):
        api.contour_all(tmp_path, tmp_path / "out")
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes.txt").touch()
    with pytest.raises(api.InputError, match="not an empty folder"):
        api.contour_all(archive, tmp_path)


def test_asking_an_archive_for_one_scan_is_refused_before_all_of_it_is_read(archive, monkeypatch):
    monkeypatch.setattr(images, "_FIRST_LOOK", 16)
    with pytest.raises(ManyScansError) as refusal:
        api.open_image(archive, modalities=["DWI"])
    assert str(refusal.value).count("(DWI") == 2
    assert api.open_image(archive, modalities=["CT"]).series.patient_id == "Only CT"


def test_a_stopped_evaluation_scores_only_what_is_left_and_ends_the_same(archive, tmp_path, monkeypatch):
    whole = api.evaluate(archive, tmp_path / "whole", model="starter-dwi")
    stop = stop_after(3)
    with pytest.raises(KeyboardInterrupt):
        api.evaluate(
            archive,
            tmp_path / "out",
            model="starter-dwi",
            progress=lambda stage, _: stage.startswith("Scoring") and stop(),
        )
    measured, measure = [], scoring.measure
    monkeypatch.setattr(scoring, "measure", lambda *pair: measured.append(1) or measure(*pair))
    resumed = api.evaluate(archive, tmp_path / "out", model="starter-dwi")
    assert (len(measured), len(resumed.unseen), resumed.unseen) == (1, 3, whole.unseen)
    assert {file.name for file in (tmp_path / "out").iterdir()} == {
        "report.html",
        "result.json",
        "scores.csv",
    }
