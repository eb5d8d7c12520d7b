"""What starter-dwi is, and what it learns from: painted label maps, two real studies and phantoms."""

from collections import deque
from collections.abc import Callable, Collection
from functools import partial
from itertools import permutations

import numpy as np
import torch

from CervixAutoSegLib.contouring.votes import TUMOUR
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.resampling import resample
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.card import ENSEMBLE_WINDOW, Card, ensemble_members
from CervixAutoSegLib.models.catalogue import Model
from CervixAutoSegLib.synthesis.acquisition import Acquisition
from CervixAutoSegLib.synthesis.body import SPACING_MM, Body
from CervixAutoSegLib.synthesis.chance import Chance
from CervixAutoSegLib.synthesis.dwi_painting import paint_dwi, vary_real_dwi
from CervixAutoSegLib.synthesis.flesh import flesh_out
from CervixAutoSegLib.synthesis.phantom import Phantom
from CervixAutoSegLib.synthesis.shapes import Canvas
from CervixAutoSegLib.synthesis.tissue import Tissue
from CervixAutoSegLib.synthesis.warping import Warp
from CervixAutoSegLib.training.case import Case
from CervixAutoSegLib.training.patches import Batch, Sampling, cut_batch
from CervixAutoSegLib.training.starters.sources import ANATOMIES, DWI_STUDIES, Sources
from CervixAutoSegLib.training.starters.stream import Curriculum
from CervixAutoSegLib.training.upright import upright_case

CARD = Card(
    name="starter-dwi",
    recipe="unet-ensemble",
    modality="DWI",
    standing=(
        "Starter model, trained on synthetic tumours and never scored against physicians' cervical targets."
    ),
    targets=(TUMOUR,),
    networks=ensemble_members((2.5, 2.5, 2.5), TUMOUR.name),
    b_value=800,
    vote_threshold=3,
    not_contoured="Only the primary tumour is contoured: no node, and no spread that DWI does not show.",
    training_ranges={"slice_mm": (1, 7), "pixel_mm": (0.5, 3.5), "b_value": (400, 1600)},
    training={
        "labels": "Every tumour is synthetic; the model has seen no real cervical MRI.",
        "credits": (
            "TotalSegmentator data set, Wasserthal et al., CC BY 4.0",
            "PROSTATEx, Litjens et al., The Cancer Imaging Archive, CC BY 3.0",
        ),
    },
)
_SCANNERS = Acquisition(
    slice_mm=(2.5, 7),
    pixel_mm=(1.5, 3.5),
    slice_axes=(0, 0, 0, 0, 2, 2, 1),
    sharpness=(-0.5, 0.4),
    noise=(0.03, 0.5),
    magnitude=True,
    cut_off=0.22,
    narrow=0.1,
    tilt=0.4,
)
_SAMPLING = Sampling((ENSEMBLE_WINDOW,) * 3, 3, (34, 35, 30), 0.06, Warp((12, 8, 25), 0.18, 4, 60), _SCANNERS)
_SPLITS, _KEPT_PATCHES, _BATCH = 3, 400, 10
_REAL_SPACING_MM = 2.0


def curriculum(
    sources: Sources, held_out: Collection[str], _teacher: Model, device: torch.device
) -> Curriculum:
    studies = [
        [_upright(image).to(device) for image in sources.dwi(name)]
        for name in DWI_STUDIES
        if name not in held_out
    ]
    real: list[Case] = []

    def draw_real(chance: Chance) -> Case:
        if len(real) < 8 or chance.happens(0.7):
            real[:] = [*real[-47:], _real_case(chance.one_of(chance.one_of(studies)), chance)]
        return chance.one_of(real)

    return Curriculum(
        CARD,
        anatomies=[name for name in ANATOMIES if name not in held_out],
        paint=painted_case,
        from_phantom=_phantom_case,
        draw_real=draw_real,
        real_share=0.4 if studies else 0,
        cut=partial(_cut, [deque(maxlen=_KEPT_PATCHES) for _ in range(_SPLITS)]),
        repaint_every=2,
        learning_rate=2e-3,
    )


def painted_case(body: Body, chance: Chance) -> Case:
    body = body.crop(body.pelvis)
    canvas = Canvas(body.tissues.shape, SPACING_MM, chance)
    tissues = flesh_out(body, canvas, tumour_share=0.55)
    tumour = (tissues == Tissue.TUMOUR).short()
    return Case(paint_dwi(tissues, canvas), tumour, None, np.full(3, SPACING_MM), body.cervix - (0, 15, 0))


def _upright(image: Volume) -> torch.Tensor:
    grid = Grid.upright_around(image.grid.corners, _REAL_SPACING_MM)
    return torch.from_numpy(resample(image, grid, outside=np.nan).array)


def _real_case(image: torch.Tensor, chance: Chance) -> Case:
    canvas = Canvas(image.shape, _REAL_SPACING_MM, chance)
    varied, tumour, focus = vary_real_dwi(image, canvas, with_tumour=chance.happens(0.6))
    return Case(varied, tumour.short(), None, np.full(3, _REAL_SPACING_MM), focus)


def _phantom_case(phantom: Phantom) -> Case:
    image = phantom.dwi[max(phantom.dwi)]
    image = Volume(image.array / np.percentile(image.array, 75), image.grid)  # about muscle's signal
    return upright_case(image, {TUMOUR.name: phantom.dwi_structures[0].mask}, [TUMOUR.name], _REAL_SPACING_MM)


def _cut(
    kept: list[deque[Batch]], draw_case: Callable[[], Case], step: int, chance: Chance
) -> dict[str, Batch]:
    """Three splittings, as in the paper: each pair of a 2D and a 3D network misses a third of the patches.

    Cutting a patch takes longer than learning from it, so each is kept for a while and seen a few times.
    """
    for _ in range(1 if step else _BATCH):
        cases = [draw_case() for _ in range(_SAMPLING.count)]
        fresh = cut_batch(cases, CARD.networks[0], None, _SAMPLING, chance)
        for split, number in permutations(range(_SPLITS), 2):
            kept[split].append(Batch(*(part[number : number + 1] for part in fresh)))
    drawn = ([chance.one_of(patches) for _ in range(_BATCH)] for patches in kept)
    batches = [Batch(*map(torch.cat, zip(*patches, strict=True))) for patches in drawn]
    return {spec.name: batches[number % _SPLITS] for number, spec in enumerate(CARD.networks)}
