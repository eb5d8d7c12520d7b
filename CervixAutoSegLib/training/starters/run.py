"""Training a starter model."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import torch

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.models.catalogue import Model, open_model
from CervixAutoSegLib.models.weights import load_networks, new_networks, save_model
from CervixAutoSegLib.networks.hardware import best_device
from CervixAutoSegLib.training.effort import Effort
from CervixAutoSegLib.training.loop import Report, fit
from CervixAutoSegLib.training.patches import Batch
from CervixAutoSegLib.training.precision import half_precision_dice
from CervixAutoSegLib.training.starters import ct, dwi
from CervixAutoSegLib.training.starters.sources import ANATOMIES, DWI_STUDIES, PLANNING_CTS, Sources
from CervixAutoSegLib.training.starters.stream import batches
from CervixAutoSegLib.training.team import Team

CURRICULA = {"starter-ct": ct.curriculum, "starter-dwi": dwi.curriculum}
_PRECISION_BATCHES = 3


def train_starter(
    name: str,
    sources: Sources,
    folder: Path,
    effort: Effort,
    *,
    held_out: Collection[str] = (),
    start_from: Model | None = None,
    workers: int | None = None,
    report: Report | None = None,
) -> None:
    """Write the model into `folder`. An interrupted run goes on from its checkpoint in the sources' cache."""
    if name not in CURRICULA:
        raise InputError(f"There is no starter model {name}; there are {' and '.join(CURRICULA)}.")
    if unknown := set(held_out) - {*ANATOMIES, *PLANNING_CTS, *DWI_STUDIES}:
        raise InputError(
            f"{', '.join(sorted(unknown))} cannot be held out, not being among the training data."
        )
    device = best_device()
    torch.backends.cudnn.benchmark = True
    curriculum = CURRICULA[name](sources, held_out, start_from or open_model(name), device)
    if start_from and start_from.card.networks != curriculum.card.networks:
        raise InputError(
            f"{start_from.card.name} has other networks than {name}, so training cannot start from it."
        )
    for anatomy in curriculum.anatomies:
        sources.anatomy(anatomy)  # A missing one is reported now, and no worker reads it twice.
    torch.manual_seed(0)
    networks = load_networks(start_from) if start_from else new_networks(curriculum.card.networks)
    checkpoint = sources.cache / f"{'-'.join([name, *sorted(held_out)])}.checkpoint"
    effort = replace(effort, learning_rate=curriculum.learning_rate)
    latest: dict[str, deque[Batch]] = defaultdict(lambda: deque(maxlen=_PRECISION_BATCHES))

    def stream(first_step: int) -> Iterator[Mapping[str, Batch]]:
        for by_network in batches(curriculum, sources, device, workers, first_step):
            for network, batch in by_network.items():
                latest[network].append(batch)
            yield by_network

    steps = fit(networks, stream, effort, Team(device), checkpoint=checkpoint, report=report).steps
    torch.backends.cudnn.benchmark = False
    agreement = half_precision_dice(networks, latest, len(curriculum.card.targets))
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    run = {"steps": steps, "minutes": effort.minutes, "hardware": hardware, "held_out": sorted(held_out)}
    earlier = start_from.card.training.get("runs", ()) if start_from else ()
    training = curriculum.card.training | {"runs": (*earlier, run)}
    save_model(folder, replace(curriculum.card, training=training, half_precision_dice=agreement), networks)
    checkpoint.unlink(missing_ok=True)
