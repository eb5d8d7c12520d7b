"""The time and the memory of reading and caching a DICOM archive of 50 patients, and of 500.

    python -m Testing.benchmarks.preparing WORK

It generates the archives in WORK. Each is prepared in a process of its own, as `train` would.
"""

import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import torch

from CervixAutoSegLib.cohort.survey import survey
from CervixAutoSegLib.contouring.result import no_progress
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.training.clinic.run import prepare
from CervixAutoSegLib.training.clinic.settings import settle
from CervixAutoSegLib.training.team import Team
from Testing.archives import add_series, add_set, balls

GRID = Grid.upright((40, 128, 128), (3, 2, 2))
SIZES = (50, 500)


def measure(archive):
    settings = settle("ours", "vbnet", ["Bright"], [], modality=None, b_value=None, start_from=None)
    cache, started = archive.with_suffix(".cache"), time.monotonic()
    prepared = prepare(
        settings, survey(archive, settings.targets), cache, Team(torch.device("cpu")), no_progress
    )
    seconds, peak_mb = time.monotonic() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"| {len(prepared.survey.cases)} | {seconds:.1f} s | {peak_mb:.0f} MB |")
    shutil.rmtree(cache)


def main(work):
    for number in range(max(SIZES)):
        if not (folder := work / "patients" / str(number)).exists():
            image, bright, _ = balls(number, GRID)
            add_set(folder / "RS.dcm", add_series(folder / "CT", f"P{number}", image), {"Bright": bright})
            for size in (size for size in SIZES if number < size):
                (work / str(size)).mkdir(exist_ok=True)
                (work / str(size) / folder.name).symlink_to(folder)
    for size in SIZES:
        subprocess.run([sys.executable, "-m", __spec__.name, work, str(size)], check=True)


if __name__ == "__main__":
    work = Path(sys.argv[1]).resolve()
    measure(work / sys.argv[2]) if len(sys.argv) > 2 else main(work)
