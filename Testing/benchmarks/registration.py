"""How well known offsets of 30 mm and 10 degrees are recovered across contrasts.

    python -m Testing.benchmarks.registration DATA

The error is the largest at the corners of a 50 mm cube around the tumour or the prostate. The real pairs
were scanned minutes apart, so their own alignment is not exact: there the error is also given against the
registration without an offset.
"""

import sys
import time
from itertools import product
from pathlib import Path

import numpy as np

from CervixAutoSegLib.dicom.reading import read_scan
from CervixAutoSegLib.dicom.series import find_series
from CervixAutoSegLib.imaging.registration import register
from CervixAutoSegLib.synthesis.phantom import make_phantom
from Testing.offsets import displaced, largest_error_mm, offset

OFFSETS = 4  # a pair
CUBE = np.array(list(product((-25, 25), repeat=3)))


def pairs(data):
    for seed in (11, 12, 13):
        phantom = make_phantom(seed)
        yield (
            f"Phantom {seed}, DWI to CT",
            phantom.dwi[800],
            phantom.ct.volume,
            phantom.dwi_structures[0].mask.centre,
        )
    for folder in sorted(data.glob("dwi/ProstateX-*")):
        found = find_series(folder)
        dwi, t2 = (next(s for s in found if s.kind == kind) for kind in ("dwi", "other"))
        volumes = read_scan(dwi, b_value=800).volume, read_scan(t2).volume
        yield f"{folder.name}, DWI to T2", *volumes, dwi.grid.corners.mean(axis=0)


if __name__ == "__main__":
    print("| Pair | Largest error, mm | Against no offset | Seconds |")
    for number, (label, image, onto, centre) in enumerate(pairs(Path(sys.argv[1]))):
        undo, started = np.linalg.inv(register(image, onto)), time.monotonic()
        applied = [offset([number, each], centre) for each in range(OFFSETS)]
        left = [register(displaced(image, each), onto) @ each for each in applied]
        errors = (
            max(largest_error_mm(base @ each, centre + CUBE) for each in left) for base in (np.eye(4), undo)
        )
        seconds = (time.monotonic() - started) / OFFSETS
        print(f"| {label} | {' | '.join(f'{each:.1f}' for each in errors)} | {seconds:.1f} |")
