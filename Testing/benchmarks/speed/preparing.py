"""Reads and caches an archive as `train` would, and stops there: `preparing ARCHIVE CACHE`."""

import sys
from pathlib import Path

import torch

from CervixAutoSegLib.cohort.survey import survey
from CervixAutoSegLib.contouring.result import no_progress
from CervixAutoSegLib.training.clinic.run import prepare
from CervixAutoSegLib.training.clinic.settings import settle
from CervixAutoSegLib.training.team import Team

if __name__ == "__main__":
    settings = settle("ours", None, [], ["dCTV1"], modality=None, b_value=None, start_from=None)
    archive, cache = map(Path, sys.argv[1:])
    prepare(settings, survey(archive, settings.targets), cache, Team(torch.device("cpu")), no_progress)
