"""The structures that the starter models and the rules draw, under their AAPM TG-263 names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle

from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.structure import Algorithm, Colour, Structure


@dataclass(frozen=True)
class Target:
    """How a structure is named, typed and shown."""

    name: str
    roi_type: str
    colour: Colour

    def structure(self, mask: Mask, provenance: str, algorithm: Algorithm = "AUTOMATIC") -> Structure:
        return Structure(self.name, mask, self.roi_type, self.colour, algorithm, provenance)


GTV = Target("GTVp", "GTV", (255, 64, 64))
NODAL_CTV = Target("CTVn_Pelvis", "CTV", (255, 105, 220))
PARAMETRIUM = Target("CTV_Parametrium", "CTV", (255, 150, 40))
BLADDER = Target("Bladder", "ORGAN", (250, 230, 70))
RECTUM = Target("Rectum", "ORGAN", (175, 115, 60))
LEFT_FEMORAL_HEAD = Target("Femur_Head_L", "ORGAN", (80, 200, 120))
RIGHT_FEMORAL_HEAD = Target("Femur_Head_R", "ORGAN", (80, 170, 255))
ORGANS = (BLADDER, RECTUM, LEFT_FEMORAL_HEAD, RIGHT_FEMORAL_HEAD)

NODAL_CTV_IS_PARTIAL = (
    "The nodal volume is not the whole CTV: the uterus, cervix, vagina and bowel are not contoured, "
    "nor is any enlarged, para-aortic or inguinal node."
)

_COLOURS = {target.name: target.colour for target in (GTV, NODAL_CTV, PARAMETRIUM, *ORGANS)}
_PALETTE = ((255, 200, 0), (0, 200, 255), (255, 90, 90), (90, 220, 120), (200, 130, 255), (255, 150, 60))


def targets_named(names: Iterable[str]) -> list[Target]:
    """A type and a colour for each structure of which only the name is known."""
    spares = zip(names, cycle(_PALETTE))
    return [Target(name, roi_type_of(name), _COLOURS.get(name, spare)) for name, spare in spares]


def roi_type_of(name: str, otherwise: str = "ORGAN") -> str:
    """TG-263 starts a target's name with its type, so Bladder-PTV is no target. Ma puts a d or a p first."""
    target = re.match("[DP]?([GCP]TV)", name.upper())
    return target[1] if target else otherwise
