import numpy as np
import torch
from scipy import stats
from scipy.stats import zscore

from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.card import MA_WINDOW
from CervixAutoSegLib.models.intensity import normalise, own_window


def test_mas_window_maps_minus_310_to_390_onto_minus_one_to_one():
    hounsfield = torch.tensor([-1000, -310, 40, 215, 390, 3000, torch.nan])
    np.testing.assert_allclose(normalise(hounsfield, MA_WINDOW), [-1, -1, 0, 0.5, 1, 1, -1], atol=1e-6)


def test_a_window_of_several_segments_is_linear_interpolation():
    window, values = ((-1000, -2.5), (-40, -0.7), (100, 0.7), (1200, 2.8)), torch.linspace(-1500, 2000, 99)
    np.testing.assert_allclose(normalise(values, window), np.interp(values, *np.transpose(window)), atol=1e-5)


def test_the_z_score_leaves_out_what_lies_beyond_the_scan():
    values = [3.0, 5.0, 10.0, 40.0]
    expected = zscore(values)
    np.testing.assert_allclose(
        normalise(torch.tensor([*values, torch.nan]), None), [*expected, expected.min()], atol=1e-6
    )


def test_a_blank_image_stays_finite():
    assert normalise(torch.zeros(8), None).tolist() == [0] * 8


def volume_of(array):
    return Volume(array, Grid.upright(array.shape, 5))


def test_a_scans_own_window_gives_its_z_score():
    array = np.random.default_rng(0).gamma(2, size=(9, 9, 9)).astype(np.float32)
    found = normalise(torch.from_numpy(array[:2]), own_window(volume_of(array), peak_scaled=False))
    np.testing.assert_allclose(found, stats.zscore(array, axis=None)[:2], atol=1e-5)


def test_peak_scaling_ignores_the_gain_the_air_in_view_and_a_hot_voxel():
    body = np.random.default_rng(0).choice(np.float32([0, 0.16, 1]), (20, 20, 20))
    wider = np.pad(7 * body, [(0, 40)] * 3)
    wider[-1, -1, -1] = 1e4
    for scan in (body, wider):
        found = normalise(
            torch.from_numpy(scan[:20, :20, :20]), own_window(volume_of(scan), peak_scaled=True)
        )
        np.testing.assert_allclose(found, 3 * np.sqrt(body) - 1.2, atol=1e-5)
