"""Cutting augmented patches from cases."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool3d

from CervixAutoSegLib.imaging.grid import Shape
from CervixAutoSegLib.imaging.names import partner_of
from CervixAutoSegLib.models.card import NetworkSpec, Window
from CervixAutoSegLib.models.intensity import normalise
from CervixAutoSegLib.synthesis.acquisition import Acquisition
from CervixAutoSegLib.synthesis.chance import Chance
from CervixAutoSegLib.synthesis.warping import Lookup, Warp
from CervixAutoSegLib.training.case import Case, from_bits


class Batch(NamedTuple):
    """Each is (patch, channel, z, y, x); `labels` are boolean or shares, and `known` is boolean."""

    image: Tensor
    labels: Tensor
    known: Tensor


@dataclass(frozen=True)
class Sampling:
    shape: Shape
    count: int  # patches in a batch
    off_focus_mm: tuple[float, float, float]  # how far a patch's centre strays from the targets
    anywhere: float = 0.0  # the share of patches taken from anywhere in the scan
    warp: Warp = field(default_factory=Warp)
    acquisition: Acquisition = field(default_factory=Acquisition)


def cut_batch(
    cases: Sequence[Case],
    spec: NetworkSpec,
    window: Window | None,
    sampling: Sampling,
    chance: Chance,
) -> Batch:
    """One patch from each of `cases`."""
    images, labels, known = zip(*(_cut_patch(case, spec, sampling, chance) for case in cases), strict=True)
    parts = [normalise(image, window)[None] for image in images], labels, known
    return Batch(*(torch.stack(part).contiguous(memory_format=torch.channels_last_3d) for part in parts))


def _cut_patch(
    case: Case, spec: NetworkSpec, sampling: Sampling, chance: Chance
) -> tuple[Tensor, Tensor, Tensor]:
    centre = case.focus + chance.spread(sampling.off_focus_mm)
    if chance.happens(sampling.anywhere):
        half_extent = case.image.shape * case.spacing_mm / 2
        centre = half_extent + chance.spread(half_extent * (1, 0.4, 0.4))
    # Large voxels are averaged from smaller ones, as resampling does at inference.
    finer = 2 if min(spec.spacing_mm) >= 2 * case.spacing_mm.max() else 1
    shape, spacing_mm = [size * finer for size in sampling.shape], np.array(spec.spacing_mm) / finer
    points = sampling.warp.points(shape, spacing_mm, centre, chance)
    lookup = Lookup(points, case.image.shape, case.spacing_mm)
    image = lookup.smooth(case.image).masked_fill_(~lookup.inside, torch.nan)
    if finer > 1:
        image, *points = avg_pool3d(torch.stack([image, *points]), finer)
        lookup = Lookup(points, case.image.shape, case.spacing_mm)
    image = sampling.acquisition.imitate(image, spec.spacing_mm, chance)
    labels = lookup.nearest(case.labels)
    known = ~image.isnan() * (
        torch.full_like(labels, -1) if case.known is None else lookup.nearest(case.known)
    )
    order = spec.outputs
    if chance.happens(0.5):
        image, labels, known = (each.flip(-1) for each in (image, labels, known))
        order = tuple(partner_of(name, spec.outputs) for name in spec.outputs)
    places = tuple(map(spec.outputs.index, order))
    return image, from_bits(labels, places), from_bits(known, places)
