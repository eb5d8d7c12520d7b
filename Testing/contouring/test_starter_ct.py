from dataclasses import replace

import numpy as np
import pytest

from CervixAutoSegLib.contouring import cascade
from CervixAutoSegLib.contouring.autocontour import contour_scan
from CervixAutoSegLib.contouring.guideline.anatomy import Anatomy, read_anatomy
from CervixAutoSegLib.contouring.result import Finding
from CervixAutoSegLib.contouring.stages import Stages
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.evaluation.metrics import dice
from CervixAutoSegLib.imaging.grid import Grid, as_box
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.jobs.images import open_image
from CervixAutoSegLib.models.catalogue import open_model
from Testing.painted import painted_ct


@pytest.fixture(scope="module")
def model():
    return open_model("starter-ct")


@pytest.fixture(scope="module")
def drawn(phantom, model):
    return masks(contour_scan(phantom.ct, model))


def masks(contours):
    return {each.name: each.mask for each in contours.structures}


def slices(scan, first, stop):
    return replace(scan, volume=scan.volume.crop(as_box((first, 0, 0), (stop, *scan.volume.grid.shape[1:]))))


def restacked(scan, flips, order=(0, 1, 2)):
    """The same patient, stored along other axes."""
    grid, affine = scan.volume.grid, scan.volume.grid.affine.copy()
    affine[:3, 3] = grid.to_patient([(grid.shape[axis] - 1) * (axis in flips) for axis in range(3)])
    affine[:3, list(flips)] *= -1
    array = np.flip(scan.volume.array, flips).transpose(order)
    return replace(scan, volume=Volume(array, Grid(array.shape, affine[:, [*order, 3]])))


def test_the_phantoms_structures_are_found_with_their_standing_and_no_finding(phantom, model):
    contours, truth = (
        contour_scan(phantom.ct, model),
        {each.name: each.mask for each in phantom.ct_structures},
    )
    assert [each.name for each in contours.structures] == [
        "CTVn_Pelvis",
        "Bladder",
        "Rectum",
        "Femur_Head_L",
        "Femur_Head_R",
    ]
    assert min(dice(truth[each.name], each.mask) for each in contours.structures) > 0.88
    assert all("never scored against physicians" in each.provenance for each in contours.structures)
    assert "not the whole CTV" in contours.notes[-1]
    assert contours.findings == ()


def test_an_anatomy_that_was_never_trained_on_gets_the_rules_nodal_ctv(public_data, model):
    assert all("s0001" in run["held_out"] for run in model.card.training["runs"])
    ((scan, truth),) = painted_ct(read_anatomy(public_data("anatomy-labels") / "s0001" / "labels.nii.gz"), 1)
    assert dice(truth["CTVn_Pelvis"], masks(contour_scan(scan, model))["CTVn_Pelvis"]) >= 0.88


@pytest.mark.parametrize(
    ("flips", "order"),
    [((0, 2), (0, 1, 2)), ((1, 2), (0, 1, 2)), ((0,), (2, 0, 1))],
    ids=["feet first", "prone", "sagittal"],
)
def test_how_a_scan_is_stored_changes_no_contour(phantom, model, drawn, flips, order):
    again = masks(contour_scan(restacked(phantom.ct, flips, order), model))
    assert min(dice(drawn[name], again[name]) for name in drawn) >= 0.99


def test_half_precision_draws_what_float32_draws(phantom, model, drawn):
    exact = masks(
        contour_scan(phantom.ct, replace(model, card=replace(model.card, half_precision_dice=None)))
    )
    assert min(dice(drawn[name], exact[name]) for name in drawn) >= 0.995


def test_a_coarse_voxels_difference_changes_no_contour(public_data, model, monkeypatch):
    scan, locate = open_image(public_data("ct-cervix-patient")).scan, cascade._locate
    before = masks(contour_scan(scan, model))
    monkeypatch.setattr(cascade, "_locate", lambda *given: locate(*given) + [[-5, 0, 5], [0, 5, 5]])
    assert min(dice(before[name], mask) for name, mask in masks(contour_scan(scan, model)).items()) >= 0.98


def test_the_air_around_the_body_is_passed_over(phantom, model, drawn):
    grid, margin = phantom.ct.volume.grid, 128
    wide = Volume(
        np.pad(phantom.ct.volume.array, ((0, 0), (margin,) * 2, (margin,) * 2), constant_values=-1000),
        Grid.upright((120, 576, 576), grid.spacing_mm, grid.corners.mean(axis=0)),
    )
    rough, _ = cascade.coarse_and_fine(wide, model, Stages())
    assert max(rough["Bladder"].grid.shape) == 80
    assert dice(drawn["CTVn_Pelvis"], masks(contour_scan(Scan(wide, "CT"), model))["CTVn_Pelvis"]) > 0.99


def test_uneven_slices_are_contoured_on_their_own_planes(phantom, model, drawn):
    grid, kept = phantom.ct.volume.grid, np.r_[0:60, 60:120:2]
    uneven = Grid((len(kept), *grid.shape[1:]), grid.affine, kept.astype(float))
    nodal = masks(contour_scan(Scan(Volume(phantom.ct.volume.array[kept], uneven), "CT"), model))[
        "CTVn_Pelvis"
    ]
    assert nodal.grid is uneven
    assert dice(nodal, drawn["CTVn_Pelvis"]) > 0.95


def test_a_scan_that_stops_short_of_a_landmark_is_refused(phantom, model, drawn):
    top, heads = drawn["CTVn_Pelvis"].box[0].stop, drawn["Femur_Head_L"].box[0].stop
    with pytest.raises(InputError, match="aortic bifurcation"):
        contour_scan(slices(phantom.ct, 0, top - 8), model)
    with pytest.raises(InputError, match="tops of the femoral heads"):
        contour_scan(slices(phantom.ct, heads + 3, 120), model)


def test_a_scan_that_only_clips_an_organ_is_contoured_and_names_it(phantom, model, drawn):
    contours = contour_scan(slices(phantom.ct, drawn["Femur_Head_L"].box[0].stop - 14, 120), model)
    assert dice(masks(contours)["CTVn_Pelvis"], drawn["CTVn_Pelvis"]) > 0.93
    assert {"Femur_Head_L", "Femur_Head_R"} <= {
        each.structure for each in contours.findings if "edge" in each.message
    }


@pytest.mark.parametrize("folder", ["ct-tilted-uneven", "nelms/3 mm CT"])
def test_a_head_or_a_test_object_has_no_pelvis(public_data, model, folder):
    with pytest.raises(InputError, match="No pelvis was found"):
        contour_scan(open_image(public_data("rtstruct") / folder).scan, model)


def test_a_head_is_refused_by_a_model_without_landmarks_too(public_data, model):
    head = open_image(public_data("rtstruct") / "ct-tilted-uneven").scan
    with pytest.raises(InputError, match="found none of its targets"):
        contour_scan(head, replace(model, card=replace(model.card, landmarks=())))


def test_a_scan_that_ends_just_above_the_bifurcation_is_contoured(phantom, model, drawn):
    nodal = masks(contour_scan(slices(phantom.ct, 0, drawn["CTVn_Pelvis"].box[0].stop + 4), model))[
        "CTVn_Pelvis"
    ]
    assert dice(nodal, drawn["CTVn_Pelvis"]) > 0.95


def test_thick_slices_are_pointed_out(phantom, model):
    grid = phantom.ct.volume.grid
    thick = Volume(phantom.ct.volume.array[::3], Grid((40, *grid.shape[1:]), grid.affine * [3, 1, 1, 1]))
    assert any(
        "slice spacing in mm is 7.5" in each.message
        for each in contour_scan(Scan(thick, "CT"), model).findings
    )


def test_a_header_in_the_wrong_unit_is_refused_at_once(model):
    with pytest.raises(InputError, match="check its voxel size"):
        contour_scan(Scan(Volume(np.zeros((8, 8, 8)), Grid.upright((8, 8, 8), 1000)), "CT"), model)


def test_an_organ_that_the_labels_lack_is_named(phantom):
    labels = phantom.anatomy.labels
    without = Anatomy(
        replace(labels, array=labels.array * ~phantom.anatomy.mask("urinary_bladder").to_array())
    )
    assert contour_scan(phantom.ct, None, anatomy=without).findings == (Finding.not_found("Bladder"),)


def test_anatomy_labels_must_be_the_scans_own(phantom):
    nodal = contour_scan(phantom.ct, None, anatomy=phantom.anatomy).structures[0]
    assert nodal.mask.same_voxels(phantom.ct_structures[0].mask)
    moved = replace(
        phantom.ct, volume=replace(phantom.ct.volume, array=np.roll(phantom.ct.volume.array, 15, 1))
    )
    with pytest.raises(InputError, match="come from another scan"):
        contour_scan(moved, None, anatomy=phantom.anatomy)
