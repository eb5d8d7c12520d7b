"""The supported Python interface. docs/command.md describes it; every other module may change."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from CervixAutoSegLib.contouring.autocontour import contour_scan
from CervixAutoSegLib.contouring.checks import check_contours
from CervixAutoSegLib.contouring.guideline import PRESETS, Preset, draw_by_guideline
from CervixAutoSegLib.contouring.guideline.anatomy import read_anatomy
from CervixAutoSegLib.contouring.result import Contours, Finding
from CervixAutoSegLib.dicom.export import write_rtstruct
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.evaluation.metrics import Agreement, measure
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.mask_files import write_masks
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.jobs.batch import Batch, contour_all
from CervixAutoSegLib.jobs.compare import Comparison, compare
from CervixAutoSegLib.jobs.contour import Contoured, contour
from CervixAutoSegLib.jobs.convert import convert
from CervixAutoSegLib.jobs.images import Image, open_image
from CervixAutoSegLib.jobs.inspect import inspect
from CervixAutoSegLib.jobs.structure_files import read_structures
from CervixAutoSegLib.models.catalogue import Model, open_model

if TYPE_CHECKING:
    from CervixAutoSegLib.jobs.evaluate import evaluate
    from CervixAutoSegLib.jobs.study import study
    from CervixAutoSegLib.jobs.train import train

__all__ = [
    "PRESETS",
    "Agreement",
    "Batch",
    "Comparison",
    "Contoured",
    "Contours",
    "Finding",
    "Grid",
    "Image",
    "InputError",
    "Mask",
    "Model",
    "Preset",
    "Scan",
    "Structure",
    "Volume",
    "check_contours",
    "compare",
    "contour",
    "contour_all",
    "contour_scan",
    "convert",
    "draw_by_guideline",
    "evaluate",
    "inspect",
    "measure",
    "open_image",
    "open_model",
    "read_anatomy",
    "read_structures",
    "study",
    "train",
    "write_masks",
    "write_rtstruct",
]


def __getattr__(name: str) -> Any:
    """These import torch, matplotlib or statistics, which takes seconds, so they wait to be used."""
    if name not in ("evaluate", "study", "train"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"CervixAutoSegLib.jobs.{name}"), name)
