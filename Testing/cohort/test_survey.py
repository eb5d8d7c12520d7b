import json
import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from CervixAutoSegLib.cohort.roster import patients_on, roster_of
from CervixAutoSegLib.cohort.survey import survey
from CervixAutoSegLib.cohort.targets import Wanted
from CervixAutoSegLib.dicom.series import find_series
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.files import read_volume, write_volume
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.orientation import turned_upright
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.catalogue import open_model
from Testing.archives import GRID, NAME, add_series, add_set, balls, dicom_archive, file_archive

IMAGE, BRIGHT, DARK = balls(100)


def surveyed(root, *targets, **options):
    return survey(root, [Wanted.parse(each) for each in targets or ["CTV"]], **options)


def only_mask(found):
    (case,) = found.cases
    (mask,) = case.source.load().masks.values()
    return mask


def reasons(found):
    return " ".join(each.reason for each in found.left_out)


@pytest.fixture
def series(tmp_path):
    return add_series(tmp_path / NAME / "CT", "P", IMAGE)


def test_drifting_names_are_counted_and_a_missing_target_is_unknown(tmp_path):
    found = surveyed(dicom_archive(tmp_path, 4), "Bright=bright old", "Dark")
    assert (found.modality, found.patients, found.left_out) == ("CT", {"P0", "P1", "P2", "P3"}, ())
    assert found.matches("Bright") == {("Bright",): 2, ("BRIGHT_old",): 2}
    assert [list(case.source.load().masks) for case in found.cases[:2]] == [["Bright"], ["Bright", "Dark"]]


def test_a_flat_folder_of_many_patients_gives_the_same_cases(tmp_path):
    nested = dicom_archive(tmp_path / "nested", 3)
    (flat := tmp_path / "flat").mkdir()
    for number, file in enumerate(nested.rglob("*.dcm")):
        shutil.copy(file, flat / f"{number}")
    (flat / "notes.txt").write_text("exported on Friday")
    first, second = ([case.digest for case in surveyed(root, "Dark").cases] for root in (nested, flat))
    assert first == second
    assert len(first) == 2


@pytest.mark.parametrize(
    ("winner", "loser", "why"),
    [
        ({"ApprovalStatus": "APPROVED", "StructureSetDate": "20190101"}, {}, "z.dcm is approved"),
        ({}, {"StructureSetDate": "20190101"}, "z.dcm is later"),
        ({"StructureSetDate": "20190101"}, {"ApprovalStatus": "REJECTED"}, "It was rejected"),
    ],
)
def test_the_approved_and_then_the_latest_structure_set_is_taken(tmp_path, series, winner, loser, why):
    add_set(tmp_path / "a.dcm", series, {"CTV": DARK}, **loser)
    add_set(tmp_path / "z.dcm", series, {"CTV": BRIGHT}, **winner)
    found = surveyed(tmp_path)
    assert only_mask(found).same_voxels(BRIGHT)
    assert why in reasons(found)


def test_two_sets_that_nothing_tells_apart_are_refused_and_a_copy_is_not(tmp_path, series):
    moment = {"StructureSetDate": "20190101", "StructureSetTime": "120000"}
    shutil.copy(add_set(tmp_path / "a.dcm", series, {"CTV": DARK}, **moment), tmp_path / "copy.dcm")
    assert len(surveyed(tmp_path).cases) == 1
    add_set(tmp_path / "b.dcm", series, {"CTV": BRIGHT}, **moment)
    assert not (found := surveyed(tmp_path)).cases
    assert "neither is approved or later" in reasons(found)


def test_a_template_roi_with_no_contours_gives_way_to_one_that_was_drawn(tmp_path, series):
    add_set(tmp_path / "rs.dcm", series, {"CTV": Mask.empty(GRID), "CTV_45": BRIGHT})
    assert only_mask(surveyed(tmp_path, "CTV=CTV_45")).same_voxels(BRIGHT)
    assert "'CTV' has no contours" in reasons(surveyed(tmp_path))
    add_set(tmp_path / "other.dcm", series, {"CTV1": Mask.empty(GRID), "CTV 1": BRIGHT})
    assert only_mask(surveyed(tmp_path, "CTV1")).same_voxels(BRIGHT)


@pytest.mark.parametrize(
    ("algorithm", "status", "cases"),
    [("AUTOMATIC", "UNAPPROVED", 0), ("SEMIAUTOMATIC", "UNAPPROVED", 1), ("AUTOMATIC", "APPROVED", 1)],
)
def test_a_model_does_not_learn_from_drafts_that_nobody_touched(tmp_path, series, algorithm, status, cases):
    draft = Structure("CTV", BRIGHT, algorithm=algorithm, provenance=open_model("starter-ct").provenance)
    add_set(tmp_path / "rs.dcm", series, {"CTV": draft}, ApprovalStatus=status)
    assert len(surveyed(tmp_path).cases) == cases


def test_each_set_goes_with_its_own_series_among_several(tmp_path, series):
    other, bright, _ = balls(101)
    add_set(tmp_path / "first.dcm", series, {"CTV": BRIGHT})
    add_set(tmp_path / "replan.dcm", add_series(tmp_path / "replan", "P", other), {"CTV": bright})
    dwi = add_series(tmp_path / "dwi", "P", {800: Volume(IMAGE.array.clip(0), GRID)})
    add_set(tmp_path / "dwi.dcm", dwi, {"CTV": DARK})
    found = surveyed(tmp_path)
    assert (len(found.cases), found.patients) == (2, {"P"})
    assert "It is DWI, and the cohort is CT" in reasons(found)
    for labelled in (case.source.load() for case in found.cases):
        assert labelled.scan.volume.array[labelled.masks["CTV"].to_array()].min() > 200
    assert only_mask(surveyed(tmp_path, modality="DWI")).same_voxels(DARK)
    assert reasons(surveyed(tmp_path, "GTV", modality="DWI")) == "None of its names fits a target."
    assert reasons(surveyed(tmp_path, "GTV", modality="PT")) == "There is no structure set on PT."


def test_a_set_on_an_adc_map_is_used_for_the_diffusion_series_on_its_grid(public_data, tmp_path):
    found = find_series(folder := public_data("dwi") / "ProstateX-0000")
    adc = next(each for each in found if each.kind == "adc")
    add_set(tmp_path / "rs.dcm", adc, {"CTV": Mask.from_array(np.ones((3, 9, 9)), adc.grid, (8, 50, 40))})
    (tmp_path / "images").symlink_to(folder)
    (case,) = surveyed(tmp_path, modality="DWI", b_value=800).cases
    scan = case.source.load().scan
    assert (scan.b_value, any("computed" in note for note in scan.notes)) == (800, False)


def test_a_set_whose_series_is_gone_does_not_settle_on_another_in_its_frame(tmp_path, series):
    add_set(tmp_path / "rs.dcm", series, {"CTV": BRIGHT})
    shutil.rmtree(tmp_path / NAME)
    add_series(tmp_path / "cone-beam", "P", balls(1, Grid.upright(GRID.shape, (3, 2, 2), (0, 0, 1.4)))[0])
    assert not (found := surveyed(tmp_path)).cases
    assert "not in the export" in reasons(found)


def test_a_set_whose_references_were_anonymised_finds_the_one_series_in_its_frame(tmp_path, series):
    dataset = pydicom.dcmread(path := add_set(tmp_path / "rs.dcm", series, {"CTV": BRIGHT}))
    del dataset.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence
    dataset.save_as(path)
    assert only_mask(surveyed(tmp_path)).same_voxels(BRIGHT)
    add_series(tmp_path / "other phase", "P", balls(1)[0])
    assert "which of 2 series" in reasons(surveyed(tmp_path))


def cut(path, length):
    path.write_bytes(path.read_bytes()[:length])


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda folder: cut(folder / "CT" / "CT0005.dcm", -100), "CT0005.dcm is damaged"),
        (lambda folder: cut(folder / "CT" / "CT0005.dcm", 0), "CT0005.dcm is damaged"),
        (lambda folder: cut(folder / "RS.dcm", -900), "RS.dcm is damaged"),
        (lambda folder: cut(folder / "RS.dcm", 140), "RS.dcm is damaged"),
        (lambda folder: (folder / "RS.dcm").unlink(), "There is no structure set"),
        (lambda folder: shutil.rmtree(folder / "CT"), "not in the export"),
    ],
)
def test_one_bad_case_is_named_and_the_rest_go_on(tmp_path, damage, reason):
    damage(dicom_archive(tmp_path, 3) / f"{NAME} 2")
    found = surveyed(tmp_path, "Bright=BRIGHT_old")
    assert found.patients == {"P0", "P1"}
    assert reason in reasons(found)
    assert NAME not in reasons(found)


def test_one_scan_under_two_ids_is_used_once(tmp_path):
    for patient in ("A", "B"):
        add_set(tmp_path / f"{patient}.dcm", add_series(tmp_path / patient, patient, IMAGE), {"CTV": BRIGHT})
    found = surveyed(tmp_path)
    assert found.patients == {"A"}
    assert "same image as A" in reasons(found)


def test_a_roster_knows_a_patient_by_her_id_or_her_image_and_holds_neither(tmp_path):
    def archive(name, *patients):
        for patient, seed in patients:
            image, bright, _ = balls(seed)
            folder = tmp_path / name / patient
            add_set(folder / "rs.dcm", add_series(folder / "CT", patient, image), {"CTV": bright})
        return surveyed(tmp_path / name).cases

    roster = roster_of(archive("first", ("00ab-7", 1), ("cd-8", 2)))
    later = archive("later", ("AB-7", 3), ("renamed", 2), ("new", 4))
    assert patients_on(roster, later) == {"AB-7", "RENAMED"}
    assert patients_on(roster_of(later[2:], roster), later) >= {"AB-7", "RENAMED"}
    assert "-7" not in str(roster)


@pytest.mark.parametrize(
    "labels", [{"0": "background", "1": "Light", "2": "Shade"}, {"background": 0, "Light": 1, "Shade": [2]}]
)
def test_files_are_matched_by_value_or_by_the_name_in_dataset_json(tmp_path, labels):
    file_archive(tmp_path, 2)
    (tmp_path / "dataset.json").write_text(
        json.dumps({"modality": {"0": "MRI"}, "labels": labels}), "utf-8-sig"
    )
    (tmp_path / "imagesTr" / "ball_1.nii.gz").rename(tmp_path / "imagesTr" / "ball_1_0000.nii.gz")
    (tmp_path / "imagesTr" / "._ball_0.nii.gz").write_text("macOS was here")
    found = surveyed(tmp_path, "light", "Dark=2")
    assert (found.modality, len(found.cases), found.left_out) == ("MR", 2, ())
    masks, (_, bright, dark) = found.cases[1].source.load().masks, balls(1)
    assert masks["light"].same_voxels(bright)
    assert masks["Dark"].same_voxels(dark)


def rewrite(path, change):
    write_volume(path, change(read_volume(path)), overwrite=True)


def test_a_file_with_one_label_keeps_its_value(tmp_path):
    rewrite(file_archive(tmp_path, 1) / "labelsTr" / "ball_0.nii.gz", lambda v: replace(v, array=v.array & 2))
    assert list(surveyed(tmp_path, "Bright=1", "Dark=2").cases[0].outlines) == ["Dark"]


def test_files_stored_along_other_axes_are_the_same_case(tmp_path):
    (before,) = surveyed(file_archive(tmp_path, 1), "Ball=1").cases
    for part in ("imagesTr", "labelsTr"):
        rewrite(tmp_path / part / "ball_0.nii.gz", lambda volume: turned_upright(volume, (-1, 1, -1)))
    (after,) = surveyed(tmp_path, "Ball=1").cases
    assert after.image_digest == before.image_digest
    np.testing.assert_allclose(after.bounds, before.bounds)


@pytest.mark.parametrize(
    ("part", "damage", "reason"),
    [
        ("imagesTr", lambda path: path.unlink(), "imagesTr has no file"),
        ("labelsTr", lambda path: path.unlink(), "labelsTr has no file"),
        ("imagesTr", lambda path: cut(path, 500), "is damaged"),
        ("imagesTr", lambda path: shutil.copy(path, path.with_name("ball_1_0001.nii.gz")), "one channel"),
        ("imagesTr", lambda path: rewrite(path, lambda v: replace(v, array=0 * v.array)), "blank"),
        ("imagesTr", lambda path: rewrite(path, lambda v: IMAGE), "It is CT"),
        ("labelsTr", lambda path: rewrite(path, lambda v: replace(v, array=0 * v.array)), "are empty"),
        (
            "labelsTr",
            lambda path: rewrite(path, lambda v: replace(v, grid=Grid.upright(GRID.shape, 1))),
            "place them differently",
        ),
    ],
)
def test_one_bad_file_is_named_and_the_rest_go_on(tmp_path, part, damage, reason):
    damage(file_archive(tmp_path, 3) / part / "ball_1.nii.gz")
    found = surveyed(tmp_path, "Ball=1")
    assert found.patients == {"ball_0", "ball_2"}
    assert [(each.patient, reason in each.reason) for each in found.left_out] == [("ball_1", True)]


def test_a_target_that_no_case_has_lists_the_names_that_there_are(tmp_path):
    with pytest.raises(InputError, match=r'names are "Bright", .*"Dark".*--target CTV=ALIAS'):
        surveyed(dicom_archive(tmp_path, 3)).require_cases_of(["CTV"])


def test_the_real_pet_cohort_is_read_whole(public_data):
    found = surveyed(public_data("cohort-pet"), "GTV=gtv mass pet")
    assert (found.description, found.left_out) == ("41 usable PT cases of 41 patients", ())
