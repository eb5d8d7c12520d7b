"""A model trained on the PET cohort beside its baselines, on its held-out patients and off centre.

    python -m Testing.benchmarks.pet COHORT MODEL

Each baseline's one number is the best on the training patients.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

from CervixAutoSegLib import api
from CervixAutoSegLib.cohort.survey import survey
from CervixAutoSegLib.cohort.targets import Wanted
from CervixAutoSegLib.imaging.grid import as_box

SHIFTS = 4  # a patient


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def tidied(drawn):
    """As the model's own contour is."""
    parts, count = ndimage.label(drawn)
    return ndimage.binary_fill_holes(parts == np.bincount(parts[drawn]).argmax()) if count else drawn


def above_value(image, level):
    return tidied(image.array > level)


def above_share_of_maximum(image, share):
    return tidied(image.array > share * image.array.max())


def ellipsoid(image, margin_mm):
    """Centred, and short of the scan's sides by a margin. It reads no pixel."""
    half = np.array(image.grid.shape) / 2
    radii = np.maximum(half - margin_mm / image.grid.spacing_mm, 1)
    return (((np.moveaxis(np.indices(image.grid.shape), 0, -1) + 0.5 - half) / radii) ** 2).sum(axis=-1) < 1


BASELINES = {
    "Fixed threshold": (above_value, np.arange(0.5, 6, 0.25)),
    "Share of the maximum": (above_share_of_maximum, np.arange(0.05, 0.6, 0.025)),
    "Centred ellipsoid": (ellipsoid, np.arange(30, 60, 2)),
}


def off_centre(image, truth, rng):
    """On each axis, one side is cut back to 2 voxels from the tumour, and the other gets 100 mm of zeros."""
    box = ndimage.find_objects(truth.astype(int))[0]
    low = rng.random(3) < 0.5
    start = np.where(low, [max(side.start - 2, 0) for side in box], 0)
    stop = np.where(low, truth.shape, np.minimum([side.stop + 2 for side in box], truth.shape))
    added = np.rint(100 / image.grid.spacing_mm).astype(int)
    widths = np.column_stack([added * ~low, added * low])
    array, truth = (np.pad(each[as_box(start, stop)], widths) for each in (image.array, truth))
    return api.Volume(array, api.Grid(array.shape, image.grid.affine)), truth


def main(cohort, model):
    (target,) = model.card.targets
    learnt, unseen = [], []
    for case in survey(cohort, [Wanted(target.name, model.card.aliases[target.name])]).cases:
        labelled = case.source.load()
        group = unseen if case.code in model.card.training["held_out_cases"] else learnt
        group.append((labelled.scan.volume, labelled.masks[target.name].to_array()))
    rng = np.random.default_rng(0)
    moved = [off_centre(*case, rng) for case in unseen for _ in range(SHIFTS)]

    def by_model(image, _):
        found = api.contour_scan(api.Scan(image, model.card.modality), model).structures
        return found[0].mask.to_array() if found else np.zeros(image.grid.shape, dtype=bool)

    def scores(draw, setting, cases):
        return [dice(draw(image, setting), truth) for image, truth in cases]

    print(f"Median (mean) DSC of {len(unseen)} held-out patients\n| | As cropped | Off centre |")
    for name, (draw, settings) in {"Ensemble": (by_model, []), **BASELINES}.items():
        best = max(settings, key=lambda each: np.median(scores(draw, each, learnt)), default=None)
        results = (scores(draw, best, cases) for cases in (unseen, moved))
        cells = " | ".join(f"{np.median(each):.3f} ({np.mean(each):.3f})" for each in results)
        print(f"| {name}{'' if best is None else f', {best:g}'} | {cells} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), api.open_model(sys.argv[2]))
