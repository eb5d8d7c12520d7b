from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from CervixAutoSegLib.contouring.checks import check_contours
from CervixAutoSegLib.contouring.checks.runs import runs_of
from CervixAutoSegLib.contouring.guideline import draw_by_guideline
from CervixAutoSegLib.contouring.guideline.anatomy import read_anatomy
from CervixAutoSegLib.imaging.files import read_volume
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume

# A schematic pelvis, whose midline is far from x = 0.
MIDLINE = 140
GRID = Grid.upright((60, 90, 130), (3, 2, 2), (MIDLINE, 0, 0))
X, Y, Z = np.moveaxis(GRID.to_patient(np.moveaxis(np.indices(GRID.shape), 0, -1)) - (MIDLINE, 0, 0), -1, 0)


def ball(radius_mm, x=0, y=0, z=0):
    return (X - x) ** 2 + (Y - y) ** 2 + (Z - z) ** 2 < radius_mm**2


def columns(radius_mm, x, y=0):
    return (abs(X) - x) ** 2 + (Y - y) ** 2 < radius_mm**2


CTV = columns(20, 50) & (abs(Z) < 60)
GOOD = {
    "CTVn_Pelvis": CTV,
    "Bladder": ball(28, y=-40),
    "Femur_Head_L": ball(24, 95, z=-50),
    "Femur_Head_R": ball(24, -95, z=-50),
}
CT = np.select([columns(14, 88), columns(18, 88), columns(8, 50)], [120, 700, 40], -80)
STORAGE = {
    "head first": ((0, 1, 2), ()),
    "feet first": ((0, 1, 2), (0, 2)),
    "prone": ((0, 1, 2), (1, 2)),
    "sagittal": ((2, 0, 1), (1,)),
    "coronal": ((1, 0, 2), (1,)),
}


@pytest.fixture(params=STORAGE)
def check(request):
    """Checks the good contours, with changes, on the same scan stored in several ways."""
    order, flips = STORAGE[request.param]
    affine = GRID.affine[:, [*order, 3]]
    shape = tuple(GRID.shape[axis] for axis in order)
    for axis in flips:
        affine[:, 3] += affine[:, axis] * (shape[axis] - 1)
        affine[:, axis] *= -1
    grid = Grid(shape, affine)

    def stored(array):
        return np.flip(array.transpose(order), flips)

    def run(ct=CT, **changes):
        arrays = {name: array for name, array in {**GOOD, **changes}.items() if array is not None}
        structures = [Structure(name, Mask.from_array(stored(a), grid)) for name, a in arrays.items()]
        findings = check_contours(structures, Scan(Volume(stored(ct), grid), "CT"))
        for each in findings:
            assert each.code == "empty" or each.slice_number == round(grid.to_index(each.point_lps)[0]) + 1
        return findings

    return run


def only(findings, code, near=None, within_mm=6):
    assert [each.code for each in findings] == [code]
    if near:
        assert findings[0].point_lps == pytest.approx(np.add(near, (MIDLINE, 0, 0)), abs=within_mm)
    return findings[0].message


def test_good_contours_get_no_finding(check):
    assert check(GTVp=ball(24, y=30)) == []


def test_a_missing_chain_is_pointed_at(check):
    assert "0 mL on the right" in only(check(CTVn_Pelvis=CTV & (X > 0)), "missing-side", (-50, 0, 0))


def test_the_midline_is_found_without_the_hips(check):
    findings = check(CTVn_Pelvis=CTV & (X < 0), Femur_Head_L=None, Femur_Head_R=None)
    assert "0 mL on the left" in only(findings, "missing-side", (50, 0, 0))


def test_a_chain_that_ends_early(check):
    findings = check(CTVn_Pelvis=CTV & ((X < 0) | (Z > -15)))
    assert "higher on the left" in only(findings, "missing-side", (50, 0, -37))


def test_a_missing_femoral_head(check):
    assert "no partner on the right" in only(check(Femur_Head_R=None), "missing-side", (-95, 0, -50))


def test_a_hip_implant_is_pointed_at_and_a_clip_is_not(check):
    findings = check(ct=np.where(ball(14, 95, z=-50), 3071, CT))
    assert only(findings, "hip-implant", (95, 0, -50)).startswith("Femur_Head_L holds 1")
    assert check(ct=np.where(ball(4, 95, z=-50), 3071, CT)) == []


def test_skipped_slices_are_not_also_islands(check):
    assert "skips 2 slices" in only(
        check(Bladder=GOOD["Bladder"] & (abs(Z - 12) > 3)), "skipped-slices", (0, -40, 12)
    )


def test_a_slice_skipped_on_one_side(check):
    findings = check(CTVn_Pelvis=CTV & ~((X < 0) & (Z == 31.5)))
    assert "skips 1 slice on the right" in only(findings, "skipped-slices", (-50, 0, 31.5))


def test_drawing_every_other_slice_gives_one_finding(check):
    assert "19 places" in only(check(CTVn_Pelvis=CTV & (Z % 6 < 3)), "skipped-slices")


def test_an_island_is_not_also_a_skip(check):
    only(check(CTVn_Pelvis=CTV | ball(3, 50, 0, 76)), "island", (50, 0, 76))


def test_many_islands_share_three_findings(check):
    specks = sum(ball(2.5, x, 60) for x in range(-60, 61, 20)) > 0
    findings = check(Bladder=GOOD["Bladder"] | specks)
    assert [each.code for each in findings] == ["island"] * 3
    assert "4 more" in findings[-1].message


def test_a_ctv_in_bone(check):
    only(check(CTVn_Pelvis=CTV | ball(16, 66, 0, 30)), "ctv-in-bone", (76, 0, 30))


@pytest.mark.parametrize(
    ("where", "hu"),
    [
        (columns(8, 50), 450),
        (columns(8, 62), 300),
        (columns(8, 50) & ~columns(5, 50), 900),
        (columns(15, 45, -22), 400),
    ],
    ids=["artery", "vein against bone", "calcified wall", "contrast in bowel"],
)
def test_other_dense_things_are_not_bone(check, where, hu):
    assert check(ct=np.where(where, hu, CT)) == []


def test_the_edge_that_is_touched_is_named(check):
    assert "(bottom)" in only(check(Femur_Head_L=ball(24, 95, z=-75)), "touches-edge", (95, 0, -88.5))
    assert "(front)" in only(check(Bladder=ball(28, y=-70)), "touches-edge", (0, -89, 0))


def test_swapped_sides(check):
    findings = check(Femur_Head_L=GOOD["Femur_Head_R"], Femur_Head_R=GOOD["Femur_Head_L"])
    assert [(each.code, each.structure) for each in findings] == [
        ("swapped-sides", "Femur_Head_L"),
        ("swapped-sides", "Femur_Head_R"),
    ]


def test_implausible_volumes_under_any_synonym(check):
    assert "less than" in only(
        check(Bladder=None, vescica=ball(10, y=-40)), "implausible-volume", (0, -40, 0)
    )
    assert "more than" in only(check(Bladder=ball(75)), "implausible-volume")


@pytest.mark.parametrize("radius_mm", [2.2, 15, 19])
def test_a_small_tumour(check, radius_mm):
    only(check(GTVp=ball(radius_mm)), "small-tumour", (0, 0, 0))


def test_a_tumour_is_measured_along_its_longest_diagonal(check):
    assert check(GTVp=(abs(X) < 14) & (abs(Y) < 14) & (abs(Z) < 14)) == []


def test_an_erased_structure(check):
    only(check(Bladder=ball(0)), "empty")


@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=6)).filter(np.any))
def test_runs_find_the_parts_that_scipy_finds(voxels):
    runs = runs_of(Mask.from_array(voxels, Grid.upright(voxels.shape, (10, 10, 10))))
    sizes = np.bincount(ndimage.label(voxels, np.ones((3, 3, 3)))[0].ravel())[1:]
    assert sorted(runs.part_volumes_ml) == pytest.approx(sorted(sizes))


def test_on_a_real_ct_only_a_ctv_grown_into_bone_is_reported(public_data):
    folder = public_data("anatomy-labels") / "s0009"
    ct, anatomy = read_volume(folder / "ct.nii.gz"), read_anatomy(folder / "labels.nii.gz")
    ctv = draw_by_guideline(anatomy)[0]
    grown = replace(
        ctv, mask=Mask.from_array(ndimage.binary_dilation(ctv.mask.to_array(), iterations=3), ct.grid)
    )
    arteries = anatomy.mask("aorta", "iliac_artery_left", "iliac_artery_right").to_array()
    enhanced = Volume(ct.array + ndimage.gaussian_filter(400.0 * arteries, 0.7), ct.grid)
    for scan in Scan(ct), Scan(enhanced):
        assert {each.code for each in check_contours([ctv], scan)} <= {"touches-edge"}
        assert "ctv-in-bone" in {each.code for each in check_contours([grown], scan)}


@pytest.mark.parametrize(("kept", "missing"), [(slice(160, 320), "right"), (slice(0, 160), "left")])
def test_a_scan_of_half_the_body_names_the_side_that_it_lacks(phantom, kept, missing):
    half = phantom.ct.volume.crop((slice(0, 120), slice(0, 320), kept))
    structures = [each for each in phantom.ct_structures if each.name.startswith(("CTVn", "Femur"))]
    messages = [
        each.message for each in check_contours(structures, Scan(half, "CT")) if each.code == "missing-side"
    ]
    assert any(f"has 0 mL on the {missing}" in message for message in messages)
    assert any(f"has no partner on the {missing}" in message for message in messages)
