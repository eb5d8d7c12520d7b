"""Training cases from the two planning CTs, whose manual labels hold only bones and muscles."""

import numpy as np

from CervixAutoSegLib.contouring.cascade import predict, working_image
from CervixAutoSegLib.contouring.guideline import CLASS_NUMBERS, Anatomy
from CervixAutoSegLib.imaging.grid import Floats, Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.resampling import region_above
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.catalogue import Model

# The numbers of the manual labels, by the class they stand for; {} is the side.
_MANUAL = {
    "hip_{}": (1,),
    "femur_{}": (2,),
    "sacrum": (3,),
    "vertebrae_L5": (4,),
    "iliopsoas_{}": (8, 13),
    "gluteus_maximus_{}": (5, 6, 7),
}
# The aorta and the vena cava at the level of the aortic bifurcation, in LPS: model-labelled, from the slices.
# A network is unsure which vessel is which just there, and the CTV's top border depends on it.
_FORKS = {"Pelvic-Ref002": ((22, 112, 407), (-3, 112, 407)), "Pelvic-Ref005": ((32, 78, -91), (18, 87, -91))}
_GREAT_VESSEL_MM = np.array([10, 10, 16])  # radii


def planning_anatomy(name: str, ct: Volume, manual: Volume, teacher: Model) -> Anatomy:
    """The manual labels, with iliac vessels labelled by an earlier starter-ct, so that the rules can run."""
    grid, (aorta, vena_cava) = manual.grid, np.array(_FORKS[name])
    hips = Mask.from_array(np.isin(manual.array, _MANUAL["hip_{}"]), grid)
    midline_mm = hips.centre[0]
    region = np.vstack([hips.corners, aorta + np.array([0, 0, 40])])
    fine = teacher.card.networks[-1]
    logits = predict(ct, working_image(ct, region, fine), teacher, fine, ["iliac veins", "iliac arteries"])
    veins, arteries = (region_above(each, -1, grid).points for each in logits.values())
    fork = _ellipsoid(grid, aorta)
    arteries = np.vstack([arteries, fork])
    points = {
        "inferior_vena_cava": _ellipsoid(grid, vena_cava),
        "iliac_vena_{}": veins[veins[:, 2] < aorta[2]],
        "iliac_artery_{}": arteries[arteries[:, 2] < aorta[2]],
        "aorta": fork[fork[:, 2] >= aorta[2]],
    }
    for kind, numbers in _MANUAL.items():
        points[kind] = grid.to_patient(np.argwhere(np.isin(manual.array, numbers)))
    labels = np.zeros(grid.shape, dtype=np.uint8)
    for kind, each in points.items():
        left, right = (CLASS_NUMBERS[kind.format(side)] for side in ("left", "right"))
        labels[*np.rint(grid.to_index(each)).astype(int).T] = np.where(each[:, 0] > midline_mm, left, right)
    return Anatomy(Volume(labels, grid))


def _ellipsoid(grid: Grid, centre: Floats) -> Floats:
    near = grid.crop(grid.box_around(np.array([centre - _GREAT_VESSEL_MM, centre + _GREAT_VESSEL_MM])))
    points = near.to_patient(np.argwhere(np.ones(near.shape)))
    return points[np.linalg.norm((points - centre) / _GREAT_VESSEL_MM, axis=1) < 1]
