"""Making a phantom from a seed."""

from dataclasses import dataclass, replace

import numpy as np

from CervixAutoSegLib.contouring.guideline import CLASS_NUMBERS, Anatomy, draw_by_guideline
from CervixAutoSegLib.imaging.nomenclature import GTV, PARAMETRIUM, Target
from CervixAutoSegLib.imaging.resampling import resample_mask
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.synthesis.phantom.body import paint_body
from CervixAutoSegLib.synthesis.phantom.build import Build
from CervixAutoSegLib.synthesis.phantom.canvas import Canvas
from CervixAutoSegLib.synthesis.phantom.scanners import CT_GRID, DWI_GRID, scan_ct, scan_dwi

_CERVIX = Target("Cervix", "ORGAN", (170, 130, 255))
_PROVENANCE = "The generated phantom's own geometry."


@dataclass(frozen=True, eq=False)
class Phantom:
    """`anatomy` and `ct_structures` lie on the CT's grid. `dwi` holds an image for each b-value (s/mm²).

    A post-operative patient has no DWI.
    """

    seed: int
    anatomy: Anatomy
    ct: Scan
    dwi: dict[float, Volume]
    ct_structures: list[Structure]
    dwi_structures: list[Structure]


def make_phantom(seed: int = 0, *, post_operative: bool = False) -> Phantom:
    """Seed 0 is the demo's patient. Others vary the body, the vessels, the organs and the tumour."""
    rng = np.random.default_rng(seed)
    build = replace(Build.random(rng) if seed else Build(), post_operative=post_operative)
    canvas, parametria = paint_body(CT_GRID, build, rng)
    anatomy, ct = _anatomy_of(canvas), Scan(scan_ct(canvas, rng), "CT")
    if post_operative:
        return Phantom(seed, anatomy, ct, {}, draw_by_guideline(anatomy), [])
    return Phantom(
        seed=seed,
        anatomy=anatomy,
        ct=ct,
        dwi=scan_dwi(canvas, rng),
        ct_structures=[
            *draw_by_guideline(anatomy),
            _CERVIX.structure(canvas.mask("cervix", "tumour"), _PROVENANCE),
            PARAMETRIUM.structure(parametria, _PROVENANCE),
        ],
        dwi_structures=[GTV.structure(resample_mask(canvas.mask("tumour"), DWI_GRID), _PROVENANCE)],
    )


def _anatomy_of(canvas: Canvas) -> Anatomy:
    """Only what TotalSegmentator has a class for, so that the rules see what they would of a patient."""
    numbers = np.array([0, *(CLASS_NUMBERS.get(name, 0) for name in canvas.label_of)], dtype=np.uint8)
    return Anatomy(Volume(numbers[canvas.labels], canvas.grid))
