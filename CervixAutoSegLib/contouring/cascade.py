"""Ma 2022: a coarse VB-Net locates the targets and a fine one delineates them."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from CervixAutoSegLib.contouring.cleanup import outline
from CervixAutoSegLib.contouring.network_input import in_step_with, normalised, on_working_grid
from CervixAutoSegLib.contouring.result import Contours, Finding
from CervixAutoSegLib.contouring.stages import Stages
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Floats, Grid, as_box
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.card import SIDE_MULTIPLE, Card, NetworkSpec
from CervixAutoSegLib.models.catalogue import Model
from CervixAutoSegLib.models.intensity import own_window
from CervixAutoSegLib.models.weights import predictors_of

_MARGIN_VOXELS = 3.5  # coarse voxels around the located targets' centres, for the coarse network's error
_SAME_REGION_VOXELS = 9  # coarse findings within this many voxels of each other belong to one region
_LEAST_CLUSTER_SHARE = 0.02  # of the largest: a smaller find is a speck
_NOT_AIR_HU, _SKIN_VOXELS = -700, 2
_EDGE_VOXELS = 2  # a target this near the scan's end may go on beyond it

Logits = Mapping[str, Volume]  # by output, NaN beyond the scan


def contour_by_cascade(scan: Volume, model: Model, stages: Stages) -> Contours:
    card = model.card
    rough, logits = coarse_and_fine(scan, model, stages)
    if card.least_agreement and agreement(rough, logits, card) <= card.least_agreement:
        raise _nothing_found(card)
    structures, findings = [], []
    with stages("Finishing the outlines", 0.8):
        for target in card.targets:
            mask, removed = outline(logits[target.name], target, scan.grid)
            findings += removed
            if mask.is_empty:
                findings.append(Finding.not_found(target.name))
            else:
                structures.append(target.structure(mask, model.provenance))
    if not structures:
        raise _nothing_found(card)
    return Contours(tuple(structures), tuple(findings))


def coarse_and_fine(scan: Volume, model: Model, stages: Stages) -> tuple[Logits, Logits]:
    card = model.card
    coarse, fine = card.networks
    with stages("Locating the pelvis", 0.1):
        overview = working_image(scan, scan.grid.corners, coarse)
        overview = _without_air(overview) if card.modality == "CT" else overview
        rough = predict(scan, overview, model, coarse, _needed(card, coarse))
        region = _locate(rough, card)
        _require_landmarks(rough, region, card, coarse)
    with stages("Drawing the contours", 0.3):
        image = working_image(scan, _on_lattice(region, scan.grid, fine), fine)
        logits = predict(scan, image, model, fine, _needed(card, fine))
        _require_landmarks(logits, region, card, fine)
    return rough, logits


def working_image(scan: Volume, region: Floats, spec: NetworkSpec) -> Volume:
    """The box around the LPS points `region`, in the network's voxels."""
    grid = Grid.upright_around(region, spec.spacing_mm, multiple=SIDE_MULTIPLE)
    return on_working_grid(scan, in_step_with(grid, scan.grid))


def predict(scan: Volume, image: Volume, model: Model, spec: NetworkSpec, outputs: list[str]) -> Logits:
    """One pass over a working image of `scan`."""
    window = model.card.window or own_window(scan, peak_scaled=model.card.peak_scaled)
    channels = [spec.outputs.index(name) for name in outputs]
    logits = predictors_of(model)[spec.name](normalised(image, window).array, channels)
    np.copyto(logits, np.nan, where=np.isnan(image.array))
    return {name: Volume(each, image.grid) for name, each in zip(outputs, logits, strict=True)}


def _on_lattice(region: Floats, scan: Grid, spec: NetworkSpec) -> Floats:
    """The two corners `region`, widened to a lattice that is fixed in the scan.

    A network that halves its image draws differently when that is shifted. Without this, one coarse voxel's
    difference, as between two processors, would change every contour.
    """
    step_mm, centre = SIDE_MULTIPLE / 2 * np.array(spec.spacing_mm[::-1]), scan.corners.mean(axis=0)
    low, high = ((np.sort(region, axis=0) - centre) / step_mm).round(3)  # Rounding must not decide a tie.
    steps = 2 * np.ceil((np.ceil(high) - np.floor(low)) / 2)
    first = np.rint((low + high - steps).round(3) / 2)
    return centre + np.array([first, first + steps]) * step_mm


def _without_air(ct: Volume) -> Volume:
    """A planning CT is mostly air. The couch is too thin, from front to back, to count as body."""
    dense = ct.array > _NOT_AIR_HU
    body = Mask.from_array(dense[:, :-2] & dense[:, 1:-1] & dense[:, 2:], ct.grid, (0, 1, 0))
    if body.is_empty:
        return ct
    sides = np.ceil((np.array(body.voxels.shape) + 2 * _SKIN_VOXELS) / SIDE_MULTIPLE) * SIDE_MULTIPLE
    sides = np.minimum(sides, ct.grid.shape)
    start = np.clip(body.start - (sides - body.voxels.shape) // 2, 0, ct.grid.shape - sides)
    return ct.crop(as_box(start, start + sides))


def _needed(card: Card, spec: NetworkSpec) -> list[str]:
    landmarks = {name for each in card.landmarks if each.network == spec.name for name in each.outputs}
    return [name for place, name in enumerate(spec.outputs) if place < len(card.targets) or name in landmarks]


def _targets(logits: Logits, card: Card) -> Volume:
    """True wherever any target is."""
    volumes = [logits[target.name] for target in card.targets]
    return Volume(np.logical_or.reduce([each.array > 0 for each in volumes]), volumes[0].grid)


def _locate(rough: Logits, card: Card) -> Floats:
    """The corners of the largest cluster of targets, and of others near enough to belong to it.

    A false find elsewhere in the body is ignored.
    """
    whole = _targets(rough, card)
    if (tight := Mask.from_array(whole.array, whole.grid)).is_empty:
        raise _nothing_found(card)
    targets, found = whole.crop(tight.box), tight.voxels
    clusters, _ = ndimage.label(ndimage.maximum_filter(found, _SAME_REGION_VOXELS))
    sizes = np.bincount(clusters[found])
    largest, *others = np.argsort(-sizes, kind="stable")[
        : (sizes >= _LEAST_CLUSTER_SHARE * sizes.max()).sum()
    ]
    indices = np.argwhere(found & (clusters == largest))
    for other in others:
        joined = np.concatenate([indices, np.argwhere(found & (clusters == other))])
        if (np.ptp(joined, axis=0) * targets.grid.spacing_mm <= card.extent_mm).all():
            indices = joined
    return targets.grid.to_patient(
        [indices.min(axis=0) - _MARGIN_VOXELS, indices.max(axis=0) + _MARGIN_VOXELS]
    )


def _nothing_found(card: Card) -> InputError:
    generic = f"{card.name} found none of its targets; check that the scan shows what it was trained on."
    return InputError(card.landmarks[0].if_missing if card.landmarks else generic)


def _require_landmarks(logits: Logits, region: Floats, card: Card, spec: NetworkSpec) -> None:
    for landmark in card.landmarks:
        if landmark.network == spec.name and (not landmark.beyond or _reach(logits, card, landmark.beyond)):
            seen = (logits[name].crop(logits[name].grid.box_around(region)) for name in landmark.outputs)
            if sum(Mask.from_array(each.array > 0, each.grid).volume_ml for each in seen) < landmark.least_ml:
                raise InputError(landmark.if_missing)


def _reach(logits: Logits, card: Card, end: str) -> bool:
    """Whether the targets run into the scan's top or bottom."""
    upwards = 1 if end == "top" else -1
    found, values = _targets(logits, card).array[::upwards], logits[card.targets[0].name].array[::upwards]
    return bool(np.isnan(values[_EDGE_VOXELS:][found[:-_EDGE_VOXELS]]).any())


def agreement(rough: Logits, logits: Logits, card: Card) -> float:
    """The Dice between the networks. On anatomy that they never saw, they imagine different things."""
    grid = logits[card.targets[0].name].grid
    shared = total = 0.0
    for target in card.targets:
        coarse = rough[target.name].crop(rough[target.name].grid.box_around(grid.corners))
        fine = logits[target.name].array > 0
        located = coarse.grid.to_patient(np.argwhere(coarse.array > 0))
        indices = np.rint(grid.to_index(located)).astype(int).clip(0, np.array(grid.shape) - 1)
        coarse_ml = coarse.grid.voxel_volumes_ml[0]
        shared += 2 * fine[*indices.T].sum() * coarse_ml
        total += len(located) * coarse_ml + np.count_nonzero(fine) * grid.voxel_volumes_ml[0]
    return float(shared / total)
