"""Rigid registration across contrasts."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Floats, Grid
from CervixAutoSegLib.imaging.resampling import resample
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegLib.imaging.volume import Volume

_LEVELS = ((4, 3), (2.5, 1))  # the voxel size in millimetres, and how many of the results go on
_FLAT_MM = 10  # Shading that is broader than this is removed: a coil's is stronger than the anatomy.
_BINS, _SAMPLES = 16, 40_000
_SEARCH_MM, _SEARCH_STEPS = 8, 8  # to either side of where the two scans are centred on each other
_SEARCH_SAMPLES, _SEARCH_BINS = 3000, 6
_FREE_WATER = 3.5e-3  # mm²/s: a higher ADC is noise
_SEARCH_RADIANS, _SHIFTS_TURNED = 0.12, 300  # The best shifts are tried with a turn about each axis too.
_STARTS = 10  # the best of the search, which are refined


def anatomy_of(scan: Scan) -> Volume:
    """What to register. At a high b-value little but the tumour shows, so DWI is taken back to b = 0."""
    if scan.adc is None or not scan.b_value:
        return scan.volume
    return Volume(
        scan.volume.array * np.exp(scan.b_value * scan.adc.array.clip(0, _FREE_WATER)), scan.volume.grid
    )


def register(image: Volume, onto: Volume) -> Floats:
    """The motion that lays `image` on `onto`, by mutual information.

    Scans of different scanners can be anywhere, so the search runs along all of `onto`.
    """
    best = _search(image, onto)
    for spacing_mm, kept in _LEVELS:
        (fixed, inside), (moving, within) = _as_itk(image, spacing_mm), _as_itk(onto, spacing_mm)
        refined = [_refined(_method(inside, within), fixed, moving, each, spacing_mm) for each in best]
        best = [each for cost, each in sorted(refined, key=lambda result: result[0])[:kept] if cost < np.inf]
        if not best:
            raise InputError("The two scans do not overlap enough to be registered.")
    motion = np.eye(4)
    motion[:3, :3], motion[:3, 3] = np.reshape(best[0].GetMatrix(), (3, 3)), best[0].TransformPoint((0, 0, 0))
    return motion


def _ranks(volume: Volume, spacing_mm: float) -> tuple[Floats, Grid]:
    """Local contrast as ranks from 0 to 1, so that no bone takes up the histogram; NaN beyond the scan."""
    grid = Grid.upright_around(volume.grid.corners, spacing_mm)
    ranks = _as_ranks(resample(volume, grid, outside=np.nan).array)
    blur = partial(ndimage.gaussian_filter, sigma=_FLAT_MM / spacing_mm, mode="constant", truncate=2)
    shading = blur(np.nan_to_num(ranks)) / np.maximum(blur(1.0 - np.isnan(ranks)), 1e-6)
    return _as_ranks(ranks - shading), grid


def _as_ranks(array: NDArray[Any]) -> Floats:
    levels = np.unique(np.nanquantile(array, np.linspace(0, 1, 65)))
    if len(levels) < 3:
        raise InputError("A blank image cannot be registered.")
    return np.interp(array, levels, np.linspace(0, 1, len(levels)))


def _as_itk(volume: Volume, spacing_mm: float) -> tuple[sitk.Image, sitk.Image]:
    """The ranks, and where the scan is."""
    ranks, grid = _ranks(volume, spacing_mm)
    arrays = np.nan_to_num(ranks).astype(np.float32), (~np.isnan(ranks)).astype(np.uint8)
    images = [sitk.GetImageFromArray(each) for each in arrays]
    for each in images:
        each.SetSpacing([spacing_mm] * 3)
        each.SetOrigin(grid.to_patient((0, 0, 0)).tolist())
    return images[0], images[1]


def _method(inside: sitk.Image, within: sitk.Image) -> sitk.ImageRegistrationMethod:
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(_BINS)
    method.SetMetricFixedMask(inside)
    method.SetMetricMovingMask(within)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(min(_SAMPLES / inside.GetNumberOfPixels(), 1), seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    return method


def _search(image: Volume, onto: Volume) -> list[sitk.Euler3DTransform]:
    """The coarse shifts and turns at which the two images' ranks say most of each other."""
    (ours, grid), (theirs, their_grid) = _ranks(image, _SEARCH_MM), _ranks(onto, _SEARCH_MM)
    points = np.argwhere(~np.isnan(ours))
    points = points[:: -(-len(points) // _SEARCH_SAMPLES)]
    own_bins = (ours[*points.T] * (_SEARCH_BINS - 0.01)).astype(int)
    their_bins = np.pad(
        np.nan_to_num(theirs * (_SEARCH_BINS - 0.01), nan=_SEARCH_BINS).astype(int),
        1,
        constant_values=_SEARCH_BINS,
    )
    middle, their_middle = (np.array(ndimage.center_of_mass(~np.isnan(each))) for each in (ours, theirs))
    _, row, column = np.rint(their_middle - middle).astype(int)
    near = range(-_SEARCH_STEPS, _SEARCH_STEPS + 1)
    shifts = [
        (z, row + y, column + x)
        for z, y, x in product(range(-len(ours) // 2, len(theirs) - len(ours) // 2), near, near)
    ]

    turned = {  # Angles are about x, y and z, and arrays run z, y, x.
        angles: np.rint((points - middle) @ _matrix(angles)[::-1, ::-1].T + middle).astype(int)
        for angles in product((0, -_SEARCH_RADIANS, _SEARCH_RADIANS), repeat=3)
    }

    def information(shift: tuple[int, ...], angles: tuple[float, ...] = (0, 0, 0)) -> float:
        """Over all of the samples, so that a small overlap is not favoured."""
        met = their_bins.ravel()[
            np.ravel_multi_index((turned[angles] + shift + 1).T, their_bins.shape, "clip")
        ]
        counts = np.bincount(met * _SEARCH_BINS + own_bins, minlength=_SEARCH_BINS * (_SEARCH_BINS + 1))
        joint = counts.reshape(-1, _SEARCH_BINS)[:-1] + 1e-9
        return float((joint * np.log(joint * joint.sum() / np.outer(joint.sum(1), joint.sum(0)))).sum())

    likeliest = sorted(shifts, key=information, reverse=True)[:_SHIFTS_TURNED]
    starts: dict[tuple[int, ...], tuple[float, ...]] = {}
    for shift, angles in sorted(product(likeliest, turned), key=lambda each: -information(*each)):
        if len(starts) < _STARTS and all(np.abs(np.subtract(shift, each)).max() > 1 for each in starts):
            starts[shift] = angles
    centre, first = grid.to_patient(middle).tolist(), grid.to_patient((0, 0, 0))
    return [
        sitk.Euler3DTransform(centre, *angles, (their_grid.to_patient(shift) - first).tolist())
        for shift, angles in starts.items()
    ]


def _matrix(angles: tuple[float, ...]) -> Floats:
    return np.reshape(sitk.Euler3DTransform((0, 0, 0), *angles).GetMatrix(), (3, 3))


def _refined(
    method: sitk.ImageRegistrationMethod,
    fixed: sitk.Image,
    moving: sitk.Image,
    start: sitk.Euler3DTransform,
    spacing_mm: float,
) -> tuple[float, sitk.Euler3DTransform]:
    transform = sitk.Euler3DTransform(start)
    method.SetInitialTransform(transform)
    method.SetOptimizerAsRegularStepGradientDescent(spacing_mm / 2, 0.05, 80, 0.6, 1e-8)
    method.SetOptimizerScales([100.0**2] * 3 + [1.0] * 3)  # A radian moves the pelvis' rim by about 100 mm.
    try:
        method.Execute(fixed, moving)
    except RuntimeError:  # This start has wandered off the other scan.
        return np.inf, transform
    # Less overlap gives more information by chance, so the sum over the overlap is what counts.
    return method.GetMetricValue() * method.GetMetricNumberOfValidPoints(), transform
