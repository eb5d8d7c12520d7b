"""From the DICOM database to an RTSTRUCT, on real scans and on the phantom."""

import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from scipy import ndimage

from CervixAutoSegLib.contouring import ensemble
from CervixAutoSegLib.contouring.guideline import CLASS_NUMBERS
from CervixAutoSegLib.contouring.stages import Stages
from CervixAutoSegLib.dicom.rtstruct import read_rtstruct
from CervixAutoSegLib.imaging.files import write_volume
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.mask_files import read_masks
from CervixAutoSegLib.imaging.resampling import resample_mask
from CervixAutoSegLib.models.catalogue import open_model
from Testing.desktop.driver import middle_of
from Testing.dicom.rewriting import dciodvfy_errors, only_series, plastimatch_masks


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def reference(structures, name):
    return next(each.mask.to_array() for each in structures if each.name == name)


def algorithms(path):
    return {roi.ROIName: roi.ROIGenerationAlgorithm for roi in pydicom.dcmread(path).StructureSetROISequence}


def test_a_real_cervical_ct_is_contoured_painted_and_exported_exactly(desktop, public_data):
    folder, standing = public_data("ct-cervix-patient"), open_model("starter-ct").card.standing
    series = only_series(folder / "CT")
    desktop.import_dicom(str(folder))
    desktop.open_series(series.patient_id, "CT")
    assert desktop.read("modelCombo", "currentText") == "starter-ct"
    assert standing in desktop.read("standingLabel", "text")
    assert "medical device" in desktop.read("warningLabel", "text")

    assert desktop.contour().startswith("Done")
    assert open_model("starter-ct").card.not_contoured in desktop.read("notesLabel", "text")
    drawn = desktop.masks()
    # Level with the top of the bladder, there is CTV well to either side of it.
    nodes, bladder = (desktop.to_lps(np.argwhere(drawn[name])) for name in ("CTVn_Pelvis", "Bladder"))
    sideways = nodes[np.abs(nodes[:, 2] - bladder[:, 2].max()) < 10, 0] - bladder[:, 0].mean()
    assert min((sideways < -30).mean(), (sideways > 30).mean()) > 0.3

    desktop.paint_at("CTVn_Pelvis", middle_of(drawn["Bladder"]))
    desktop.paint_at("CTVn_Pelvis", middle_of(drawn["CTVn_Pelvis"]), effect="Erase")
    desktop.add_segment("Mine")
    desktop.paint_at("Mine", middle_of(drawn["Rectum"]))
    edited = desktop.masks()
    assert (edited["CTVn_Pelvis"] & ~drawn["CTVn_Pelvis"] & drawn["Bladder"]).sum() > 100
    assert (drawn["CTVn_Pelvis"] & ~edited["CTVn_Pelvis"]).sum() > 10
    assert all(np.array_equal(edited[name], drawn[name]) for name in ("Bladder", "Rectum"))

    assert "Your edited CTVn_Pelvis was kept" in desktop.contour()
    path = desktop.export()
    read_back = dict(plastimatch_masks(path, series))
    assert read_back.keys() == edited.keys()
    assert all(np.array_equal(read_back[name], edited[name]) for name in edited)
    assert not dciodvfy_errors(path)
    origins = dict.fromkeys(drawn, "AUTOMATIC") | {"CTVn_Pelvis": "SEMIAUTOMATIC", "Mine": "MANUAL"}
    assert algorithms(path) == origins
    assert standing in read_rtstruct(path, series).structures[0].provenance
    assert any(pydicom.dcmread(path).SOPInstanceUID == uid for uid in desktop.database_instances())

    # The stroke in the bladder is an island, which the checks at export found.
    places = [point for _, point in desktop.findings() if point]
    row = max(range(len(places)), key=lambda row: desktop.distance_from_view(places[row]))
    assert desktop.distance_from_view(places[row]) > 1
    desktop.click_at(desktop.place_of_finding(row))
    assert desktop.distance_from_view(places[row]) < 0.01


def test_a_real_diffusion_series_is_found_among_its_others_and_voted_on(desktop, public_data):
    desktop.import_dicom(str(public_data("dwi") / "ProstateX-0000"))
    desktop.open_series("ProstateX-0000", "b = 50, 400, 800")
    acquired, computed = desktop.items("seriesCombo")
    assert ("computed" in acquired, "computed" in computed) == (False, True)
    assert desktop.read("modelCombo", "currentText") == "starter-dwi"
    desktop.contour()
    assert desktop.read("thresholdSlider", "maximum") == 6
    assert desktop.segments() == {}  # It is a man's pelvis.
    assert "no-tumour" in dict(desktop.findings())

    scan = desktop.layers()[0]
    desktop.click("adcCheck")
    desktop.click("votesCheck")
    assert desktop.layers() == [f"{scan} ADC", f"{scan} votes"]

    desktop.click_in_tumour(desktop.brightest_index())
    assert desktop.finish().startswith("Done")
    assert desktop.masks()["GTVp"][tuple(desktop.brightest_index())]
    assert algorithms(desktop.export()) == {"GTVp": "SEMIAUTOMATIC"}


def test_the_phantoms_tumour_is_found_and_follows_the_threshold_until_it_is_edited(desktop, phantom):
    desktop.open_series("PHANTOM-000", "DWI")
    desktop.contour()
    tumour = desktop.masks()["GTVp"]
    assert dice(tumour, reference(phantom.dwi_structures, "GTVp")) >= 0.85
    assert desktop.distance_from_view(desktop.to_lps(middle_of(tumour)).tolist()) < 6

    desktop.focus("thresholdSlider")
    desktop.xdotool("key", "End")
    strict = desktop.masks()["GTVp"]
    assert 0 < strict.sum() < tumour.sum()

    desktop.paint_at("GTVp", middle_of(tumour) + np.array([0, 25, 0]))
    edited = desktop.masks()["GTVp"]
    assert edited.sum() > strict.sum()
    desktop.focus("thresholdSlider")
    desktop.xdotool("key", "Home")
    masks = desktop.masks()
    assert list(masks) == ["GTVp", "GTVp_2"]
    assert np.array_equal(masks["GTVp"], edited)
    assert masks["GTVp_2"].sum() > tumour.sum()

    desktop.click("UndoButton")  # It takes the slider's draft, and not the stroke before it.
    assert list(desktop.masks()) == ["GTVp"]
    assert np.array_equal(desktop.masks()["GTVp"], edited)
    desktop.click("RedoButton")

    desktop.select_module("SegmentEditor")
    desktop.paint_at("GTVp", middle_of(tumour), module="SegmentEditor")
    assert desktop.masks()["GTVp"].sum() > edited.sum()
    assert np.array_equal(desktop.masks()["GTVp_2"], masks["GTVp_2"])


def test_ties_alone_make_no_tumour_and_a_disagreement_offers_the_click(desktop, phantom, monkeypatch):
    tumour, image = reference(phantom.dwi_structures, "GTVp"), phantom.dwi[max(phantom.dwi)]

    def vote(counts):
        ballots = {f"{number}": Mask.from_array(counts > number, image.grid) for number in range(6)}
        monkeypatch.setattr(ensemble, "_search", lambda *_: ballots)
        desktop.show_run(ensemble.contour_by_ensemble(image, open_model("starter-dwi"), Stages(None)))

    def press(key):
        desktop.focus("thresholdSlider")
        desktop.xdotool("key", key)

    desktop.open_series("PHANTOM-000", "DWI")
    vote(3 * tumour)
    press("Left")
    assert dice(desktop.masks()["GTVp"], tumour) > 0.99
    assert "the model finds none" in desktop.status()
    press("Right")
    assert desktop.segments() == {"GTVp": b""}
    assert "does not exclude disease" in desktop.status()
    press("Left")
    vote(3 * tumour)
    assert desktop.segments() == {"GTVp": b""}

    vote(3 * tumour + ndimage.binary_erosion(tumour, np.ones((5, 11, 11))))
    press("Right")
    assert list(dict(desktop.findings())) == ["disagreement", "small-tumour"]
    press("Left")
    assert "small-tumour" not in dict(desktop.findings())
    desktop.click_in_tumour(
        middle_of(ndimage.binary_erosion(tumour) & (image.array > np.median(image.array[tumour])))
    )
    assert desktop.finish().startswith("Done")
    assert "disagreement" not in dict(desktop.findings())
    assert list(desktop.masks()) == ["GTVp"]
    assert dice(desktop.masks()["GTVp"], tumour) > 0.85


def test_rules_draw_from_anatomy_in_the_scene_and_from_the_physicians_cervix(desktop, phantom, tmp_path):
    desktop.open_series("PHANTOM-000", "CT")
    assert not desktop.read("guidelineBox", "visible")
    write_volume(tmp_path / "labels.nrrd", phantom.anatomy.labels)
    desktop.load_anatomy(
        str(tmp_path / "labels.nrrd"), {number: name for name, number in CLASS_NUMBERS.items()}
    )
    desktop.wait_until(lambda: desktop.read("guidelineBox", "visible"))
    desktop.click("guidelineButton")
    assert desktop.finish().startswith("Done")
    whole = desktop.masks()["CTVn_Pelvis"]
    assert dice(whole, reference(phantom.ct_structures, "CTVn_Pelvis")) > 0.99
    desktop.choose("presetCombo", "small-pelvis")
    desktop.click("guidelineButton")
    desktop.finish()
    assert np.argwhere(desktop.masks()["CTVn_Pelvis"])[:, 0].max() < np.argwhere(whole)[:, 0].max()

    assert not desktop.read("parametriumBox", "visible")
    cervix = np.flatnonzero(reference(phantom.ct_structures, "Cervix"))
    desktop.add_segment("Cervix", cervix.astype("<i4").tobytes())
    desktop.wait_until(lambda: desktop.read("parametriumBox", "visible"))
    desktop.click("parametriumButton")
    assert desktop.finish().startswith("Done")
    assert dice(desktop.masks()["CTV_Parametrium"], reference(phantom.ct_structures, "CTV_Parametrium")) > 0.6


def test_a_stroke_on_a_tilted_uneven_series_is_exported_where_it_is_on_screen(desktop, public_data):
    folder = public_data("rtstruct") / "ct-tilted-uneven"
    series = only_series(folder)
    desktop.import_dicom(str(folder))
    desktop.open_series(series.patient_id, "CT")
    desktop.add_segment("Mine")
    slices, rows, columns = desktop.geometry()[0]
    desktop.paint_at("Mine", (slices - 12, rows // 2, columns // 2))
    shown = np.argwhere(desktop.masks()["Mine"])
    assert len(set(shown[:, 0])) > 1  # The slice is a thick one.

    (exported,) = read_rtstruct(desktop.export(), series).structures
    nearest = np.rint(series.grid.to_index(desktop.to_lps(shown))).astype(int)
    assert np.array_equal(np.unique(nearest, axis=0), np.argwhere(exported.mask.to_array()))


def test_a_volume_from_a_file_is_contoured_and_exported_as_masks(desktop, phantom, tmp_path):
    write_volume(tmp_path / "diffusion.nrrd", phantom.dwi[max(phantom.dwi)])
    sitk.WriteImage(
        sitk.DICOMOrient(sitk.ReadImage(tmp_path / "diffusion.nrrd"), "RAI"), tmp_path / "turned.nrrd"
    )
    desktop.load_volume(str(tmp_path / "turned.nrrd"))
    desktop.choose("volumeCombo", "turned")
    assert not desktop.read("contourButton", "enabled")  # A file does not say what it is.
    desktop.choose("modelCombo", "starter-dwi")
    desktop.contour()
    (exported,) = read_masks(desktop.export())
    assert (
        dice(
            resample_mask(exported.mask, phantom.dwi_structures[0].mask.grid).to_array(),
            reference(phantom.dwi_structures, "GTVp"),
        )
        >= 0.85
    )


def test_a_dwi_sequence_under_a_transform_is_contoured_at_its_highest_b(desktop, phantom, tmp_path):
    for b_value, volume in phantom.dwi.items():
        write_volume(tmp_path / f"{b_value:03.0f}.nrrd", volume)
    name = desktop.load_sequence(sorted(map(str, tmp_path.iterdir())))
    desktop.add_transform("Shift", [[1, 0, 0, 20], [0, 1, 0, 0], [0, 0, 1, 40], [0, 0, 0, 1]], name)
    desktop.choose("volumeCombo", name)
    assert "darkest frame, 3 of 3" in desktop.read("notesLabel", "text")
    desktop.choose("modelCombo", "starter-dwi")
    desktop.contour()
    truth = phantom.dwi_structures[0].mask
    assert dice(desktop.masks()["GTVp"], truth.to_array()) > 0.85
    assert desktop.distance_from_view((truth.centre + (-20, 0, 40)).tolist()) < 6


def test_a_model_folder_of_the_users_own_is_run_and_offered_again(desktop, tmp_path):
    starter = open_model("starter-dwi")
    folder = shutil.copytree(starter.folder, tmp_path / "own")
    (folder / "card.json").write_text(replace(starter.card, name="ours", vote_threshold=5).to_json())
    desktop.open_series("PHANTOM-000", "DWI")
    desktop.add_model(tmp_path)
    assert "has no card.json" in desktop.status()
    desktop.add_model(folder)
    assert desktop.contour().startswith("Done")
    assert desktop.read("thresholdSlider", "value") == 5
    desktop.reload()
    assert desktop.items("modelCombo") == ["starter-dwi", f"ours ({folder})"]
    assert not desktop.read("contourButton", "enabled")


def test_a_volume_that_slicer_loaded_from_dicom_is_opened_as_its_series(desktop, phantom_folder):
    desktop.load_series(only_series(phantom_folder / "CT").uid)
    desktop.choose("volumeCombo", "Phantom CT")
    desktop.finish()
    assert "PHANTOM-000" in desktop.read("patientCombo", "currentText")
    assert desktop.read("exportButton", "text") == "Export RTSTRUCT"
    assert desktop.read("modelCombo", "currentText") == "starter-ct"


def test_neither_the_wheel_nor_an_unfinished_search_changes_the_patient(desktop):
    desktop.open_series("PHANTOM-000", "DWI")
    chosen = [desktop.read(name, "currentText") for name in ("patientCombo", "seriesCombo")]
    desktop.xdotool("mousemove", *desktop.place_of("seriesCombo"), "click", 4)
    desktop.click("patientCombo")
    desktop.xdotool("key", "ctrl+a", "type", "Nobody")
    desktop.xdotool("key", "Tab")
    assert [desktop.read(name, "currentText") for name in ("patientCombo", "seriesCombo")] == chosen
    assert "DWI" in desktop.layers()[0]


@pytest.mark.slow
def test_reload_and_test_passes_and_leaves_the_users_database_alone(desktop):
    before = desktop.database_instances()
    desktop.reload()
    desktop.self_test()
    assert desktop.database_instances() == before
    assert desktop.segment_count() == 0
