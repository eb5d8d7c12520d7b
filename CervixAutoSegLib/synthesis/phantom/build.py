"""What makes one phantom differ from another."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from CervixAutoSegLib.imaging.grid import Floats
from CervixAutoSegLib.synthesis.phantom.shapes import Triple, Warp


@dataclass(frozen=True)
class Build:
    """The defaults are the demo's patient."""

    scale: Triple = (1, 1, 1)  # of the whole body: across, front to back, and lengthwise
    pelvic_tilt: float = 0.0  # how far a point moves forward for each millimetre of its height
    flare: float = 0.0  # the share by which the pelvis is wider at the iliac crests than at the hips
    asymmetry_mm: float = 1.2
    extra_fat_mm: float = 0.0
    vessel_wander_mm: float = 0.0
    bladder_filling: float = 0.5  # from 0, nearly empty, to 1, full
    rectum_radius_mm: float = 15.0
    uterus_scale: float = 1.0
    anteversion_degrees: float = 68.0
    uterus_lean: float = 0.08  # how far it moves to the left for each millimetre of its length
    tumour_mm: float = 47.0
    tumour_offset_mm: Triple = (2, 0, 0)
    tumour_proportions: Triple = (1.06, 0.94, 1)
    necrosis: float = 0.0  # the share of the tumour's diameter
    post_operative: bool = False  # without the uterus and the tumour

    @classmethod
    def random(cls, rng: np.random.Generator) -> Build:
        between = rng.uniform
        filling = between(0, 1)
        return cls(
            scale=(between(0.93, 1.06), between(0.93, 1.07), between(0.94, 1.06)),
            pelvic_tilt=between(-0.1, 0.1),
            flare=between(-0.05, 0.07),
            asymmetry_mm=between(1, 2.5),
            extra_fat_mm=between(-2, 11),
            vessel_wander_mm=between(1, 3.5),
            bladder_filling=filling,
            rectum_radius_mm=between(11, 19),
            uterus_scale=between(0.75, 1.1),
            anteversion_degrees=between(68, 90) - 18 * filling,  # A full bladder lifts the uterus.
            uterus_lean=between(-0.25, 0.25),
            tumour_mm=between(24, 60),
            tumour_offset_mm=(between(-6, 6), between(-3, 3), between(-5, 6)),
            tumour_proportions=(between(0.85, 1.2), between(0.75, 1), between(0.8, 1.2)),
            necrosis=max(between(-0.6, 0.5), 0),
        )

    def warp(self, rng: np.random.Generator) -> Warp:
        """The smooth map from the tables' symmetrical body to this one."""
        bend = ripple(rng, self.asymmetry_mm, wavelength_mm=260)

        def warp(points: Floats) -> Floats:
            x, y, z = np.moveaxis(bend(points), -1, 0)
            wider = 1 + self.flare * np.clip(z / 130, 0, 1)
            return np.stack([x * wider, y - self.pelvic_tilt * (z - 50), z], axis=-1) * self.scale

        return warp


def ripple(rng: np.random.Generator, amplitude_mm: float, wavelength_mm: float) -> Warp:
    """A random smooth displacement, of root mean square `amplitude_mm` along each axis."""
    count = 4
    directions = rng.normal(size=(3, count))
    waves = directions / np.linalg.norm(directions, axis=0) * 2 * np.pi / wavelength_mm
    phases = rng.uniform(0, 2 * np.pi, count)
    pushes = rng.choice([-1, 1], (count, 3)) * amplitude_mm * np.sqrt(2 / count)
    return lambda points: points + np.sin(points @ waves + phases) @ pushes
