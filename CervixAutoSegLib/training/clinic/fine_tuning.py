"""Starting from another model's weights."""

import torch
from torch import nn

from CervixAutoSegLib.cohort.targets import Wanted
from CervixAutoSegLib.models.catalogue import Model
from CervixAutoSegLib.models.weights import load_networks


def take_over(networks: nn.ModuleDict, base: Model, targets: tuple[Wanted, ...]) -> None:
    """Copy every layer. Of the last one, each target gets the output that drew it, if any did."""
    earlier = load_networks(base)
    for spec in base.card.networks:
        new, old = networks[spec.name], earlier[spec.name].state_dict()
        new.load_state_dict({k: v for k, v in old.items() if not k.startswith("head.")}, strict=False)
        head = new.get_submodule("head")
        axis = int(isinstance(head, nn.ConvTranspose2d | nn.ConvTranspose3d))
        for place, target in enumerate(targets):
            fitting = [parts[0] for tier in target.candidates(spec.outputs) for parts in tier]
            if fitting or len(targets) == len(spec.outputs) == 1:
                source = spec.outputs.index(fitting[0]) if fitting else 0
                with torch.no_grad():
                    head.get_parameter("weight").select(axis, place).copy_(
                        old["head.weight"].select(axis, source)
                    )
                    head.get_parameter("bias")[place] = old["head.bias"][source]
