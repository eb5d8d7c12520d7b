"""How well known offsets of 30 mm and 10 degrees are recovered across contrasts.

    python -m Testing.benchmarks.registration DATA

An error is the largest at the corners of a 50 mm cube around the tumour or the prostate. The real pairs' own
alignment is not exact, so there the errors are from the registration without an offset.
"""

import sys
import time
from itertools import product
from pathlib import Path

import numpy as np

from CervixAutoSegLib.dicom.reading import read_scan
from CervixAutoSegLib.dicom.series import find_series
from CervixAutoSegLib.imaging.registration import anatomy_of, register
from CervixAutoSegLib.synthesis.phantom import make_phantom
from Testing.offsets import displaced, largest_error_mm, offset

OFFSETS = 4  # a pair
CUBE = np.array(list(product((-25, 25), repeat=3)))


def pairs(data):
    for seed in (11, 12, 13):
        phantom = make_phantom(seed)
        yield (
            f"Phantom {seed}, b = {800 if seed % 2 else 0} to CT",
            phantom.dwi[800 if seed % 2 else 0],
            phantom.ct.volume,
            phantom.dwi_structures[0].mask.centre,
        )
    for folder in sorted(data.glob("dwi/ProstateX-*")):
        found = find_series(folder)
        dwi, t2 = (next(s for s in found if s.kind == kind) for kind in ("dwi", "other"))
        volumes = anatomy_of(read_scan(dwi, b_value=800)), read_scan(t2).volume
        yield f"{folder.name}, DWI to T2", *volumes, dwi.grid.corners.mean(axis=0)


if __name__ == "__main__":
    print("| Pair | With no offset, mm | Errors, mm | Seconds |")
    for number, (label, image, onto, centre) in enumerate(pairs(Path(sys.argv[1]))):
        own, started = register(image, onto), time.monotonic()
        undo = np.eye(4) if label.startswith("Phantom") else np.linalg.inv(own)
        applied = [offset([100 + number, each], centre) for each in range(OFFSETS)]
        left = [undo @ register(displaced(image, each), onto) @ each for each in applied]
        errors = ", ".join(f"{largest_error_mm(each, centre + CUBE):.1f}" for each in left)
        seconds = (time.monotonic() - started) / OFFSETS
        print(f"| {label} | {largest_error_mm(own, centre + CUBE):.1f} | {errors} | {seconds:.1f} |")
