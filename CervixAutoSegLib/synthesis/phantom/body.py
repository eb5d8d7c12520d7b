"""The whole body, put together from the skin inwards."""

import numpy as np

from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.synthesis.phantom.build import Build, ripple
from CervixAutoSegLib.synthesis.phantom.canvas import Canvas
from CervixAutoSegLib.synthesis.phantom.muscles import muscles
from CervixAutoSegLib.synthesis.phantom.organs import PARAMETRIA, organs
from CervixAutoSegLib.synthesis.phantom.parts import Part, mirrored
from CervixAutoSegLib.synthesis.phantom.shapes import Trunk, Warp, ball, tube
from CervixAutoSegLib.synthesis.phantom.skeleton import skeleton
from CervixAutoSegLib.synthesis.phantom.small_bowel import small_bowel
from CervixAutoSegLib.synthesis.phantom.tissues import Tissue
from CervixAutoSegLib.synthesis.phantom.vessels import vessels

# fmt: off
_OUTLINE = np.array([  # z, half width, front, back
    (-78, 70, -24, 74), (-68, 105, -44, 88), (-50, 140, -64, 104), (-20, 162, -76, 124), (20, 164, -90, 136),
    (60, 161, -104, 138), (100, 156, -110, 129), (150, 149, -110, 118), (240, 147, -110, 120)], dtype=float)
_THIGH = tube((88, 13, -20, 75), (93, 8, -70, 78), (92, 2, -140, 77), stretch=(1.06, 1.14, 1))
_BUTTOCK = ball(62, 80, -14, 58, stretch=(1.1, 1, 1.25))
_CREASES = (
    tube((0, 156, 30, 6), (0, 140, -5, 6), (0, 118, -38, 5), (0, 88, -66, 5), stretch=(0.5, 2.6, 1.6)),
    tube((0, -136, 152, 8), (0, -106, 152, 3)),  # the navel
)
# fmt: on
_REMOVED = ("uterus", "cervix", "tumour")


def paint_body(grid: Grid, build: Build, rng: np.random.Generator) -> tuple[Canvas, Mask]:
    """The painted body, and its parametria, which are a region rather than a tissue."""
    warp = build.warp(rng)
    wander = ripple(rng, build.vessel_wander_mm, wavelength_mm=170)
    parts = [
        _skin(build),
        *muscles(),
        *(part for part in organs(build, rng) if not (build.post_operative and part.name in _REMOVED)),
        *(vessel.warped(wander) for vessel in vessels()),
        *skeleton(),
    ]
    canvas = Canvas(grid, rng)
    canvas.paint(part.warped(warp) for part in parts)
    canvas.paint(small_bowel(canvas, warp, rng))
    return canvas, _parametria(canvas, warp)


def _skin(build: Build) -> Part:
    fat_mm = build.extra_fat_mm
    trunk = Trunk(_OUTLINE + fat_mm * np.array([0, 1, -1.3, 0.6]))
    legs = mirrored([_THIGH.grown(0.5 * fat_mm), _BUTTOCK.grown(0.6 * fat_mm)])
    return Part("body", ((0, Tissue.SKIN), (1.8, Tissue.FAT)), [trunk, *legs], _CREASES, fillet_mm=14)


def _parametria(canvas: Canvas, warp: Warp) -> Mask:
    left, right = (side.warped(warp).voxels(canvas.grid) for side in PARAMETRIA)
    region = Mask.from_array(left | right, canvas.grid)
    connective = [Tissue.FAT.code, Tissue.LIGAMENT.code, Tissue.VEIN.code, Tissue.ARTERY.code]
    inside = region.voxels & np.isin(canvas.tissues[region.box], connective)
    return Mask.from_array(inside, canvas.grid, region.start)
