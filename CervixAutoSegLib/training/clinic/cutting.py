"""One patch from a cached case: where it lies, and how it is varied."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from CervixAutoSegLib.imaging.grid import Floats
from CervixAutoSegLib.imaging.names import partner_of
from CervixAutoSegLib.models.card import Card
from CervixAutoSegLib.models.intensity import normalise
from CervixAutoSegLib.synthesis.chance import Chance
from CervixAutoSegLib.synthesis.warping import Lookup, Warp
from CervixAutoSegLib.training.clinic.cache import Cached
from CervixAutoSegLib.training.clinic.plan import Lesson, Variation

Patch = tuple[Tensor, Tensor, Tensor]  # the image, the labels and what is known: (channel, z, y, x)

_BEND_VOXELS, _BEND_LENGTH_VOXELS = 1.5, 32


def varied_patch(case: Cached, lesson: Lesson, card: Card, chance: Chance) -> Patch:
    variation, shape = lesson.variation, np.array(lesson.patch)
    start = np.rint(_centre(case, lesson, chance) - (shape - 1) / 2).astype(int)
    if chance.happens(variation.warped):
        spacing_mm = np.array(lesson.view.spacing_mm)
        finest_mm = spacing_mm.min()
        # Thick slices blur when they are tilted.
        tilt = variation.degrees * finest_mm / spacing_mm.max()
        warp = Warp(
            (variation.degrees, tilt, tilt),
            variation.stretch / 2,
            _BEND_VOXELS * finest_mm,
            _BEND_LENGTH_VOXELS * finest_mm,
        )
        zoom = chance.factor(1 / (1 + variation.stretch), 1 + variation.stretch)
        points = warp.points(lesson.patch, zoom * spacing_mm, (start + (shape - 1) / 2) * spacing_mm, chance)
        block = _at(case, [each / mm for each, mm in zip(points, spacing_mm.tolist(), strict=True)])
    else:
        block = torch.from_numpy(case.block(start, shape)).to(chance.device)
    image, labels = _cut_short(block[0], block[1:], variation.cut_off, chance), block[1:]
    if variation.air and chance.happens(variation.air):
        image = torch.where(image.isnan() & (labels.amax(dim=0) == 0), case.darkest, image)
    known = torch.tensor(case.known, device=chance.device).view(-1, 1, 1, 1) & ~image.isnan()
    image = _with_other_contrast(image, case.darkest, variation, chance)
    if card.recipe == "unet-ensemble" and not (card.window or card.peak_scaled or lesson.view.fixed_window):
        image = normalise(image, None)  # as starter-dwi has it: a z-score for each window
    image = image.nan_to_num(case.darkest)
    if variation.mirrored and chance.happens(0.5):
        names = [target.name for target in card.targets]
        order = [names.index(partner_of(name, names)) for name in names]
        return image[None].flip(-1), labels[order].flip(-1), known[order].flip(-1)
    return image[None], labels, known


def kano_patch(
    case: Cached, lesson: Lesson, first_slice: int, variant: tuple[int, int, int, bool], device: torch.device
) -> Patch:
    """Slices of the fixed window: shifted, turned about its centre and mirrored."""
    rows, columns, degrees, mirrored = variant
    depth, height, width = lesson.patch
    z, y, x = torch.meshgrid(
        torch.arange(first_slice, first_slice + depth, dtype=torch.float32, device=device),
        torch.arange(height, device=device) - (height - 1) / 2,
        (torch.arange(width, device=device) - (width - 1) / 2) * (-1 if mirrored else 1),
        indexing="ij",
    )
    cosine, sine = float(np.cos(np.radians(degrees))), float(np.sin(np.radians(degrees)))
    y, x = cosine * y - sine * x, sine * y + cosine * x
    block = _at(case, [z, y + (height - 1) / 2 - rows, x + (width - 1) / 2 - columns], beyond=case.darkest)
    return block[:1], block[1:], torch.ones_like(block[1:], dtype=torch.bool)


def _centre(case: Cached, lesson: Lesson, chance: Chance) -> Floats:
    """A patch that can hold all of the targets, or all of the scan, is centred on that."""
    stray, size = chance.spread([lesson.stray_voxels] * 3), np.array(case.shape)
    if not chance.happens(lesson.on_target):
        return (size - 1) / 2 + chance.spread(np.maximum(size - lesson.patch, 0) / 2 + lesson.stray_voxels)
    middle = case.bounds.mean(axis=0)
    slack = np.maximum(np.ptp(case.bounds, axis=0) - lesson.patch, 0) / 2
    slack += lesson.stray_voxels * (slack > 0)
    return np.clip(chance.one_of(list(chance.one_of(case.points))), middle - slack, middle + slack) + stray


def _at(case: Cached, points: Sequence[Tensor], beyond: float | None = None) -> Tensor:
    """The image and the labels, interpolated at voxel indices."""
    low, high = torch.stack([torch.stack(each.aminmax()) for each in points]).T.cpu().numpy()
    start = np.floor(low).astype(int)
    block = torch.from_numpy(case.block(start, np.ceil(high).astype(int) + 1 - start)).to(points[0].device)
    if beyond is not None:
        block.nan_to_num_(beyond)
    within = [each - first for each, first in zip(points, start.tolist(), strict=True)]
    return Lookup(within, block.shape[1:], 1).smooth(block)


def _cut_short(image: Tensor, labels: Tensor, how_often: float, chance: Chance) -> Tensor:
    """End the scan somewhere between the patch's side and the targets."""
    for axis in range(3):
        ends = [end for end in (0, -1) if chance.happens(how_often)]
        if not ends:
            continue
        shown = labels.amax(dim=[each for each in range(4) if each != axis + 1]).nonzero()[:, 0].tolist()
        size = image.shape[axis]
        for end in ends:
            room = (size - 1 - shown[-1] if end else shown[0]) if shown else size // 2
            lost = int(chance.between(0, room + 1))
            image.narrow(axis, size - lost if end else 0, lost).fill_(torch.nan)
    return image


def _with_other_contrast(image: Tensor, darkest: float, variation: Variation, chance: Chance) -> Tensor:
    """The gamma leaves the darkest value and 0 where they are."""
    if variation.contrast and chance.happens(0.4):
        gamma, scale = float(np.exp(chance.spread(variation.contrast))), max(-darkest, 0.5)
        image = ((image - darkest).clamp_(min=0) / scale).pow_(gamma) * scale + darkest
    if variation.noise and chance.happens(0.2):
        image = image + chance.between(0, variation.noise) * chance.noise(image.shape)
    gain, offset = chance.spread([variation.gain] * 2).tolist()
    return image * (1 + gain) + offset
