import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from CervixAutoSegLib.dicom.reading import read_scan
from CervixAutoSegLib.dicom.series import find_series
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.motion import is_rigid, size_of
from CervixAutoSegLib.imaging.packing import pack, unpack
from CervixAutoSegLib.imaging.registration import anatomy_of, register
from CervixAutoSegLib.imaging.volume import Volume
from Testing.offsets import displaced, largest_error_mm, offset


@pytest.mark.parametrize(("seed", "mm", "degrees"), [(0, 30, 10), (2, 900, 3)])
def test_dwi_is_laid_on_ct_from_a_known_offset(phantom, seed, mm, degrees):
    tumour = phantom.dwi_structures[0].mask
    applied = offset(seed, tumour.centre, mm, degrees)
    found = register(displaced(phantom.dwi[800], applied), phantom.ct.volume)
    assert largest_error_mm(found @ applied, tumour.corners) < 2
    assert size_of(applied, tumour.centre) == pytest.approx((mm, degrees))
    assert is_rigid(found)


def test_real_dwi_finds_the_same_place_on_t2_from_a_known_offset(public_data):
    found = find_series(public_data("dwi") / "ProstateX-0218")
    dwi, t2 = (next(each for each in found if each.kind == kind) for kind in ("dwi", "other"))
    image, centre = anatomy_of(read_scan(dwi, b_value=800)), dwi.grid.corners.mean(axis=0)
    applied, onto = offset(0, centre), read_scan(t2).volume
    own = register(image, onto)  # DWI is distorted, so the headers are not quite right either.
    assert size_of(own, centre)[0] < 4
    assert size_of(np.linalg.solve(own, register(displaced(image, applied), onto) @ applied), centre)[0] < 2


def test_a_blank_image_is_refused(phantom):
    with pytest.raises(InputError, match="blank"):
        register(Volume(np.zeros((9, 9, 9)), Grid.upright((9, 9, 9), 9)), phantom.ct.volume)


def test_a_mirror_and_a_stretch_are_not_rigid():
    assert not is_rigid(np.diag([-1.0, 1, 1, 1]))
    assert not is_rigid(np.diag([1.02, 1, 1, 1]))


@given(arrays(bool, (3, 5, 7)))
def test_a_packed_mask_comes_back_the_same(array):
    mask = Mask.from_array(array, Grid.upright((9, 9, 9), 1), (4, 1, 2))
    assert unpack(pack(mask), mask.grid).same_voxels(mask)
