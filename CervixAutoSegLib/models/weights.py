"""Building a card's networks, and keeping their weights in a model folder without pickle."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.models.card import Card, NetworkSpec
from CervixAutoSegLib.models.catalogue import CARD_FILE, WEIGHTS_FILE, Model
from CervixAutoSegLib.networks.hardware import best_device, has_bfloat16
from CervixAutoSegLib.networks.predictor import Predictor
from CervixAutoSegLib.networks.unet import UNet
from CervixAutoSegLib.networks.vbnet import VBNet

# Half precision is used only for a model whose card shows that it changes contours by less than this.
LEAST_HALF_PRECISION_DICE = 0.995


def new_networks(specs: Iterable[NetworkSpec]) -> nn.ModuleDict:
    return nn.ModuleDict({spec.name: _new_network(spec) for spec in specs})


def save_model(folder: Path, card: Card, networks: nn.ModuleDict) -> None:
    """Kernels are stored as float16, which halves the file; the normalisation statistics stay whole."""
    tensors = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in networks.state_dict().items()
    }
    (folder / WEIGHTS_FILE).write_bytes(save(tensors))
    (folder / CARD_FILE).write_text(card.to_json() + "\n", encoding="utf-8")


def load_networks(model: Model) -> nn.ModuleDict:
    path = model.weights_file
    with torch.device("meta"):  # Drawing random weights only to replace them takes longer than loading.
        networks = new_networks(model.card.networks)
    try:
        tensors = load_file(path)
        networks.load_state_dict(tensors, assign=True)
    except SafetensorError as error:
        raise InputError(f"{path} is damaged; copy the model folder again.") from error
    except RuntimeError as error:
        raise InputError(f"{path} does not hold the networks that its card describes.") from error
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path} holds weights that are not numbers; the model must be trained again.")
    return networks.float()


@lru_cache(maxsize=4)
def predictors_of(model: Model) -> dict[str, Predictor]:
    """The model's networks by name, ready to run, and kept so for the next scan."""
    device = best_device(on_cpu=model.on_cpu)
    agrees = (model.card.half_precision_dice or 0) >= LEAST_HALF_PRECISION_DICE
    dtype = torch.bfloat16 if agrees and has_bfloat16(device) else torch.float32
    return {name: Predictor(network, device, dtype) for name, network in load_networks(model).items()}


def _new_network(spec: NetworkSpec) -> nn.Module:
    if spec.architecture == "vbnet":
        return VBNet(spec.widths, len(spec.outputs))
    return UNet(spec.widths, len(spec.outputs), dimensions=2 if spec.architecture == "unet-2d" else 3)
