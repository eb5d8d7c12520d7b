"""Kano 2021: 2D and 3D U-Nets each draw the tumour in a 64³ window, and vote."""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from CervixAutoSegLib.contouring.network_input import normalised, on_working_grid
from CervixAutoSegLib.contouring.result import Contours, Finding
from CervixAutoSegLib.contouring.stages import Stages
from CervixAutoSegLib.contouring.votes import (
    disagreement,
    tumour_from_votes,
)
from CervixAutoSegLib.imaging.grid import Floats, Grid, as_box, as_shape
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.resampling import region_above
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.card import ENSEMBLE_WINDOW, Window
from CervixAutoSegLib.models.catalogue import Model
from CervixAutoSegLib.models.intensity import own_window
from CervixAutoSegLib.models.weights import predictors_of
from CervixAutoSegLib.networks.predictor import Predictor

NO_TUMOUR = "No tumour was found, which does not exclude disease. If you see one, mark a point in it."

_STRIDE = 48  # voxels between overlapping windows, at most
_MARGIN = 6  # voxels of context kept around the tumour
_MOST_MOVES = 4


def contour_by_ensemble(scan: Volume, model: Model, stages: Stages) -> Contours:
    ballots = _search(scan, model, stages)
    votes = _counted(ballots.values(), scan.grid)
    (target,), threshold = model.card.targets, model.card.vote_threshold or 1
    tumour, findings = tumour_from_votes(votes, threshold, len(ballots), target)
    findings += disagreement(votes, threshold, len(ballots), target)
    if tumour.is_empty:
        return Contours((), (Finding("no-tumour", NO_TUMOUR), *findings), votes=votes, ballots=ballots)
    structure = target.structure(tumour, model.provenance)
    return Contours((structure,), tuple(findings), votes=votes, ballots=ballots)


def _search(scan: Volume, model: Model, stages: Stages) -> dict[str, Mask]:
    """What each network calls tumour, on the scan's grid.

    The paper's window is fixed for its own cohort. Here it moves or grows until it holds what was found
    with a margin.
    """
    card, predictors = model.card, predictors_of(model)
    spacing_mm = np.array(card.networks[0].spacing_mm)
    window = own_window(scan, peak_scaled=True) if card.peak_scaled else card.window
    with stages("Locating the pelvis", 0.1):
        if card.search == "scan":
            scouts = {spec.architecture: predictors[spec.name] for spec in card.networks}  # one of each kind
            region = _likeliest(scan, spacing_mm, [*scouts.values()], window)
        else:
            region = _body_axis(scan, spacing_mm) if card.search == "axis" else _centre(scan.grid)
    for _ in range(_MOST_MOVES):
        with stages("Drawing the contours", 0.2):
            grid = window_around(region, spacing_mm)
            maps = _probabilities(on_working_grid(scan, grid), [*predictors.values()], window)
            ballots = [region_above(Volume(each, grid), 0.5, scan.grid) for each in maps]
        generous = max(1, (card.vote_threshold or 1) - 1)
        tumour, _ = tumour_from_votes(_counted(ballots, scan.grid), generous, len(ballots), card.targets[0])
        if tumour.is_empty:
            break
        extent = Grid.upright_around(tumour.corners, spacing_mm)
        region = extent.to_patient(np.array([[-_MARGIN] * 3, np.add(extent.shape, _MARGIN - 1)]))
        if grid.holds(grid.to_index(region)).all():
            break
    return dict(zip(predictors, ballots, strict=True))


def _likeliest(
    scan: Volume, spacing_mm: Floats, scouts: Sequence[Predictor], window: Window | None
) -> Floats:
    """The corners of the part of the whole scan that `scouts` take most for a tumour."""
    image = on_working_grid(scan, window_around(scan.grid.corners, spacing_mm))
    belief = np.where(np.isnan(image.array), 0, _probabilities(image, scouts, window).mean(axis=0))
    parts, count = ndimage.label(belief > belief.max() / 2)
    if not count:
        return _centre(scan.grid)
    best = np.bincount(parts.ravel(), belief.ravel() ** 2)[1:].argmax() + 1
    return Mask.from_array(parts == best, image.grid).corners


def _centre(grid: Grid) -> Floats:
    return grid.corners.mean(axis=0, keepdims=True)


def _body_axis(scan: Volume, spacing_mm: Floats) -> Floats:
    """The two ends of a head-to-foot line through the middle of the signal."""
    overview = on_working_grid(scan, Grid.upright_around(scan.grid.corners, 2 * spacing_mm))
    body = overview.array > np.nanmedian(overview.array)
    ends = overview.grid.corners
    ends[:, :2] = (
        overview.grid.to_patient(ndimage.center_of_mass(body))[:2] if body.any() else ends[:, :2].mean(axis=0)
    )
    return ends


def window_around(region: Floats, spacing_mm: Floats) -> Grid:
    """One window centred on the LPS points `region`, or more if it takes more to hold them."""
    tight = Grid.upright_around(region, spacing_mm)
    shape = as_shape(np.maximum(tight.shape, ENSEMBLE_WINDOW))
    return Grid.upright(shape, spacing_mm, tight.corners.mean(axis=0))


def _counted(ballots: Iterable[Mask], grid: Grid) -> Volume:
    votes = np.zeros(grid.shape, dtype=np.uint8)
    for chosen in ballots:
        votes[chosen.box] += chosen.voxels
    return Volume(votes, grid)


def _probabilities(
    image: Volume, predictors: Sequence[Predictor], window: Window | None
) -> NDArray[np.float32]:
    """(network, z, y, x). Where windows overlap, each counts most at its own centre."""
    ramp = np.bartlett(ENSEMBLE_WINDOW + 2)[1:-1].astype(np.float32)
    weight = ramp[:, None, None] * ramp[:, None] * ramp
    sums = np.zeros((len(predictors), *image.grid.shape), dtype=np.float32)
    weights = np.zeros(image.grid.shape, dtype=np.float32)
    spare = np.array(image.grid.shape) - ENSEMBLE_WINDOW
    for start in product(*(np.linspace(0, each, -(-each // _STRIDE) + 1).round() for each in spare)):
        box = as_box(start, np.add(start, ENSEMBLE_WINDOW))
        seen = normalised(image.crop(box), window).array
        weights[box] += weight
        for total, predictor in zip(sums, predictors, strict=True):
            total[box] += weight * (0.5 + 0.5 * np.tanh(predictor(seen, [0])[0] / 2))
    return sums / weights
