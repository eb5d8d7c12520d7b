"""Left and right: a side that is missing, or named as the other."""

from collections.abc import Iterator, Sequence

import numpy as np

from CervixAutoSegLib.contouring.checks.subject import Subject, axis_along
from CervixAutoSegLib.contouring.result import Finding
from CervixAutoSegLib.imaging.grid import as_box
from CervixAutoSegLib.imaging.hounsfield import in_hounsfield_units
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.scan import Scan

_SIGNS = {"left": 1, "right": -1}
_OTHER = {"left": "right", "right": "left"}
# Nearer the midline than this, nothing counts as being on one side: the estimate is no better.
_CENTRAL_MM = 15
_LEAST_HIP_DISTANCE_MM, _HIP_TO_MIDLINE_MM = 100, 95
_SKELETON_HU = 200
_SAMPLING_MM = 6
# A side is missing below this share of the other's volume, or when it stops this far above the other.
_LEAST_SIDE_SHARE = 0.25
_SHORTER_SIDE_MM = 30


def midline_mm(subjects: Sequence[Subject], scan: Scan) -> float:
    """The x of the patient's midline: between the hips, or else the middle of the skeleton or the body."""
    paired = [each for each in subjects if each.expected.paired]
    hips = [each.centre[0] for each in paired]
    if hips and np.ptp(hips) > _LEAST_HIP_DISTANCE_MM:
        return (min(hips) + max(hips)) / 2
    grid = scan.volume.grid
    steps = np.ceil(_SAMPLING_MM / grid.spacing_mm).astype(int)
    sample = scan.volume.array[:: steps[0], :: steps[1], :: steps[2]]
    found = np.argwhere(sample > (_SKELETON_HU if in_hounsfield_units(scan) else sample.mean()))
    middle = float((grid.to_patient(found * steps) if len(found) else grid.corners)[:, 0].mean())
    side = paired[0].meaning.side if len(paired) == 1 else None
    if side and abs(hips[0] - middle) < _LEAST_HIP_DISTANCE_MM / 2:  # The scan holds only half of the body.
        return hips[0] - _SIGNS[side] * _HIP_TO_MIDLINE_MM
    return middle


def side_of(subject: Subject, side: str, midline: float) -> Mask:
    """The part that lies clearly on one side, cut along the grid."""
    mask, axis = subject.mask, axis_along(subject.mask.grid, 0)
    line = np.tile(mask.grid.to_index(subject.centre), (mask.voxels.shape[axis], 1))
    line[:, axis] = np.arange(len(line)) + mask.start[axis]
    kept = np.flatnonzero(_SIGNS[side] * (mask.grid.to_patient(line)[:, 0] - midline) > _CENTRAL_MM)
    if not len(kept):
        return Mask.empty(mask.grid)
    start, stop = np.zeros(3, dtype=int), np.array(mask.voxels.shape)
    start[axis], stop[axis] = kept[0], kept[-1] + 1
    return Mask.from_array(mask.voxels[as_box(start, stop)], mask.grid, mask.start + start)


def missing_side(subject: Subject, midline: float) -> Iterator[Finding]:
    if not subject.expected.bilateral:
        return
    points = subject.mask.grid.to_patient(subject.runs.middles)
    on = {side: sign * (points[:, 0] - midline) > _CENTRAL_MM for side, sign in _SIGNS.items()}
    side_ml = {side: side_of(subject, side, midline).volume_ml for side in _SIGNS}
    for side, other in _OTHER.items():
        if side_ml[side] < _LEAST_SIDE_SHARE * side_ml[other]:
            message = (
                f"has {side_ml[side]:.0f} mL on the {side} against {side_ml[other]:.0f} mL on the {other}"
            )
            lacking = points[on[other]] if on[other].any() else points
        elif on[side].any() and on[other].any():
            lacking = points[on[other] & (points[:, 2] < points[on[side], 2].min())]
            if not len(lacking) or (short_mm := np.ptp(lacking[:, 2])) < _SHORTER_SIDE_MM:
                continue
            message = f"ends {short_mm:.0f} mm higher on the {side} than on the {other}"
        else:
            continue
        yield subject.finding(
            "missing-side", f"{subject.name} {message}.", _mirrored(subject, lacking, midline)
        )


def missing_partner(subjects: Sequence[Subject], midline: float) -> Iterator[Finding]:
    present = {(each.meaning.stem, each.meaning.side) for each in subjects}
    for each in subjects:
        if (
            each.expected.paired
            and (side := each.meaning.side)
            and (each.meaning.stem, _OTHER[side]) not in present
        ):
            message = f"{each.name} has no partner on the {_OTHER[side]}."
            yield each.finding("missing-side", message, _mirrored(each, each.centre, midline))


def wrong_sides(subjects: Sequence[Subject], midline: float) -> Iterator[Finding]:
    for each in subjects:
        if (side := each.meaning.side) and _SIGNS[side] * (each.centre[0] - midline) < -_CENTRAL_MM:
            message = f"{each.name} lies on the patient's {_OTHER[side]}: left and right may be swapped."
            yield each.finding("swapped-sides", message)


def _mirrored(subject: Subject, points: np.ndarray, midline: float) -> np.ndarray:
    """The indices, kept within the scan, of the same places on the other side."""
    grid = subject.mask.grid
    return np.clip(grid.to_index(points * (-1, 1, 1) + (2 * midline, 0, 0)), 0, np.array(grid.shape) - 1)
