"""From an ensemble's votes to a tumour. Nothing here imports torch, so the panel can move the threshold."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from CervixAutoSegLib.contouring.cleanup import kept_parts
from CervixAutoSegLib.contouring.result import Finding
from CervixAutoSegLib.imaging.mask import Bools, Mask
from CervixAutoSegLib.imaging.nomenclature import GTV
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.card import ModelTarget

# One primary tumour. Below 1 mL (12 mm across) a bright spot on DWI is as likely a node or an artefact.
TUMOUR = ModelTarget(GTV.name, GTV.roi_type, GTV.colour, largest_only=True, smallest_part_ml=1.0)
# The ensemble disagrees when one vote more would keep less than this share of what one vote fewer draws.
_LEAST_AGREEMENT = 0.5
_LEAST_MAJORITY_ML = 0.5


def tumour_from_votes(
    votes: Volume, threshold: int, members: int, target: ModelTarget
) -> tuple[Mask, list[Finding]]:
    """The voxels with at least `threshold` of `members` votes, necrosis filled, and what was left out."""
    chosen = Mask.from_array(votes.array >= threshold, votes.grid)
    if target.tidied and 2 * threshold == members and not chosen.is_empty:
        chosen = _backed_by_majority(chosen, votes.array[chosen.box] > threshold)
    tumour, findings = kept_parts(chosen, target)
    if tumour.is_empty or not target.tidied:
        return tumour, findings
    return replace(tumour, voxels=ndimage.binary_fill_holes(tumour.voxels)), findings


def _backed_by_majority(chosen: Mask, majority: Bools) -> Mask:
    """The paper leaves a tie open. Here ties extend a tumour, but cannot make one on their own."""
    parts, count = ndimage.label(chosen.voxels)
    weights = majority * chosen.grid.voxel_volumes_ml[chosen.box[0], None, None]
    backed = np.bincount(parts.ravel(), weights.ravel(), count + 1) >= _LEAST_MAJORITY_ML
    return Mask.from_array(backed[parts], chosen.grid, chosen.start)


def disagreement(votes: Volume, threshold: int, members: int, target: ModelTarget) -> list[Finding]:
    generous, strict = (
        tumour_from_votes(votes, count, members, target)[0]
        for count in (max(threshold - 1, 1), min(threshold + 1, members))
    )
    if strict.volume_ml >= _LEAST_AGREEMENT * generous.volume_ml:
        return []
    x, y, z = generous.centre.tolist()
    message = (
        f"The networks disagree: one vote fewer gives {generous.volume_ml:.1f} mL and one more "
        f"{strict.volume_ml:.1f} mL. Move the vote threshold, or mark a point in the tumour."
    )
    return [Finding("disagreement", message, target.name, (x, y, z))]
