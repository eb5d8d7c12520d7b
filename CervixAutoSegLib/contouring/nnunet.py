"""Running an nnU-Net v2 result folder through nnU-Net's own predictor, without trusting its files."""

import io
import json
import pickle
import pydoc
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from CervixAutoSegLib.contouring.result import Contours, Finding
from CervixAutoSegLib.contouring.stages import Stages
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.dataset_file import DATASET_FILE
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.orientation import turned_upright
from CervixAutoSegLib.imaging.resampling import resample, resample_mask
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.catalogue import Model
from CervixAutoSegLib.models.nnunet_folder import PLANS_FILE, checkpoints_in
from CervixAutoSegLib.networks.hardware import best_device

_LIBRARIES = ("dynamic_network_architectures.", "torch.nn.")
_RAS = (1, -1, -1)
# A checkpoint's log holds numpy numbers, under the module names of numpy 1 or 2.
_SCALAR = np.float32(0).__reduce__()[0]
_NUMBERS: list[Any] = [
    np.dtype,
    *(type(np.dtype(kind)) for kind in ("f2", "f4", "f8", "i4", "i8")),
    *((_SCALAR, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")),
]


def contour_by_nnunet(scan: Volume, model: Model, stages: Stages) -> Contours:
    """The image goes in as nnU-Net's own reader would give it: as it is stored, or turned to RAS."""
    predictor = nnunet_predictor(model)
    with stages("Drawing the contours", 0.1), _quietly():
        image = scan if scan.grid.planes is None else resample(scan, scan.grid.evenly_spaced())
        if predictor.plans_manager.plans["image_reader_writer"].endswith("WithReorient"):
            image = turned_upright(image, _RAS)
        labels = predictor.predict_single_npy_array(
            np.ascontiguousarray(image.array, dtype=np.float32)[None],
            {"spacing": image.grid.spacing_mm.tolist()},
        )
    structures, findings = [], []
    for target in model.card.targets:
        _, *values = model.card.aliases[target.name]
        drawn = Mask.from_array(np.isin(labels, [int(value) for value in values]), image.grid)
        if (mask := resample_mask(drawn, scan.grid)).is_empty:
            findings.append(Finding.not_found(target.name))
        else:
            structures.append(target.structure(mask, model.provenance))
    if not structures:
        raise InputError(f"{model.card.name} found none of its targets in this scan.")
    return Contours(tuple(structures), tuple(findings))


@lru_cache(maxsize=1)
def nnunet_predictor(model: Model) -> Any:
    if not find_spec("nnunetv2"):
        raise InputError(
            f"{model.folder} is an nnU-Net model, which needs nnU-Net: pip install '.[nnunet]' in the "
            "CervixAutoSeg folder."
        )
    weights = []
    for path in checkpoints_in(model.folder):
        checkpoint = _load(path)
        weights.append(checkpoint.pop("network_weights", None))
    try:
        with _quietly():
            return _predictor(model, checkpoint, weights)
    except (KeyError, ValueError, TypeError, RuntimeError, AssertionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split(". ")[0][:200]
        raise InputError(f"nnU-Net cannot load {model.folder}: {cause}.") from error


def _load(path: Path) -> dict[str, Any]:
    try:
        with torch.serialization.safe_globals(_NUMBERS):
            return dict(torch.load(path, map_location="cpu", weights_only=True))
    except (pickle.UnpicklingError, RuntimeError, EOFError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged or holds more than weights, so it is not opened.") from error


def _predictor(model: Model, checkpoint: dict[str, Any], weights: list[Any]) -> Any:
    from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
    from nnunetv2.utilities.find_objects import recursive_find_trainer_class_by_name
    from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

    folder = model.folder
    plans = PlansManager(json.loads((folder / PLANS_FILE).read_bytes()))
    dataset = json.loads((folder / DATASET_FILE).read_bytes())
    setup = plans.get_configuration(checkpoint["init_args"]["configuration"])
    if setup.previous_stage_name:
        raise InputError(f"{folder} is the second stage of a cascade; use the 3d_fullres or 3d_lowres model.")
    imported = (setup.network_arch_init_kwargs[key] for key in setup.network_arch_init_kwargs_req_import)
    for name in filter(None, (setup.network_arch_class_name, *imported)):
        _require_layer(name, folder)
    trainer = checkpoint["trainer_name"]
    outputs = plans.get_label_manager(dataset).num_segmentation_heads
    network = recursive_find_trainer_class_by_name(trainer).build_network_architecture(
        plans, setup, 1, outputs, enable_deep_supervision=False
    )
    for each in weights:
        network.load_state_dict(each)
    predictor = nnUNetPredictor(device=best_device(on_cpu=model.on_cpu), allow_tqdm=False)
    mirroring = checkpoint.get("inference_allowed_mirroring_axes")
    predictor.manual_initialization(network, plans, setup, weights, dataset, trainer, mirroring)
    return predictor


def _require_layer(name: str, folder: Path) -> None:
    """nnU-Net calls whatever its plans name, which would be as good as a pickle."""
    found = pydoc.locate(name) if name.startswith(_LIBRARIES) else None
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise InputError(f"{folder / PLANS_FILE} names {name!r}, which is not one of nnU-Net's networks.")


@contextmanager
def _quietly() -> Iterator[None]:
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        yield
