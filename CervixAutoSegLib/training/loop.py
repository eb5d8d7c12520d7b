"""The training loop."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from math import isfinite
from pathlib import Path
from pickle import UnpicklingError
from time import monotonic

import torch
from torch import Tensor, nn

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.networks.hardware import channels_last
from CervixAutoSegLib.output import replace_file
from CervixAutoSegLib.training.effort import Effort
from CervixAutoSegLib.training.gradients import gradient_step, loss_on
from CervixAutoSegLib.training.optimiser import Optimiser
from CervixAutoSegLib.training.patches import Batch
from CervixAutoSegLib.training.team import Team

# From the first step's number: for each step, a batch for each network that learns in it.
Batches = Callable[[int], Iterator[Mapping[str, Batch]]]
Report = Callable[[int, float, float], None]  # steps taken, the share done, and the seconds so far

_REPORT_STEPS, _REPORT_SECONDS = 50, 2  # Reading a loss waits for the GPU, so it is done seldom.
_CURVE_POINTS = 20


@dataclass
class Run:
    """How far training has come. A curve's points are minutes and mean losses."""

    steps: int = 0
    seconds: float = 0.0
    curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)  # by network
    held_out_curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)


def fit(
    networks: nn.ModuleDict,
    batches: Batches,
    effort: Effort,
    team: Team,
    *,
    checkpoint: Path | None = None,
    probes: Mapping[str, Sequence[Batch]] | None = None,
    report: Report | None = None,
) -> Run:
    """Train the networks side by side, going on from `checkpoint` if it exists.

    The loss on `probes` is only recorded: it decides nothing.
    """
    channels_last(networks.to(team.device)).train()
    optimisers = {name: Optimiser(network, effort) for name, network in networks.items()}
    run = _resume(checkpoint, networks, optimisers) if checkpoint and checkpoint.exists() else Run()
    started, saved, reported = monotonic() - run.seconds, run.seconds, run.seconds
    done = drawn = effort.share_done(run.steps, run.seconds)
    passes: dict[str, Callable[[Batch], Tensor]] = {}
    losses: dict[str, list[Tensor]] = defaultdict(list)
    stream = batches(run.steps)
    while done < 1:
        for name, batch in next(stream).items():
            if name not in passes:
                passes[name] = gradient_step(networks[name], batch, team, plain=effort.plain)
            losses[name].append(passes[name](batch))
            optimisers[name].step(effort.pace(run.steps, done))
        run.steps, run.seconds = run.steps + 1, team.from_leader(monotonic() - started)
        done = effort.share_done(run.steps, run.seconds)
        if done < 1 and run.steps % _REPORT_STEPS and run.seconds - reported < _REPORT_SECONDS:
            continue
        reported = run.seconds
        if not all(isfinite(each[-1].item()) for each in losses.values()):
            raise InputError(f"Training diverged at step {run.steps}; try another --seed.")
        if done >= 1 or done - drawn >= 1 / _CURVE_POINTS:
            _extend_curves(run, losses, networks, probes or {}, plain=effort.plain)
            drawn = done
        is_due = done >= 1 or run.seconds - saved >= min(effort.checkpoint_seconds, saved)
        if checkpoint and team.leads and is_due:
            _save(checkpoint, networks, optimisers, run)
            saved = run.seconds
        if report:
            report(run.steps, min(done, 1), run.seconds)
    networks.eval()
    return run


def _extend_curves(
    run: Run,
    losses: dict[str, list[Tensor]],
    networks: nn.ModuleDict,
    probes: Mapping[str, Sequence[Batch]],
    *,
    plain: bool,
) -> None:
    for name in list(losses):
        minutes, mean = run.seconds / 60, torch.stack(losses.pop(name)).mean().item()
        run.curves.setdefault(name, []).append((minutes, mean))
        if name in probes:
            held_out = loss_on(networks[name], probes[name], plain=plain)
            run.held_out_curves.setdefault(name, []).append((minutes, held_out))


def _save(path: Path, networks: nn.ModuleDict, optimisers: Mapping[str, Optimiser], run: Run) -> None:
    states = {name: optimiser.state_dict() for name, optimiser in optimisers.items()}
    replace_file(path, partial(torch.save, (networks.state_dict(), states, asdict(run))))


def _resume(path: Path, networks: nn.ModuleDict, optimisers: Mapping[str, Optimiser]) -> Run:
    try:
        weights, states, run = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, ValueError, UnpicklingError) as error:
        raise InputError(f"The checkpoint {path} is damaged; delete it to start again.") from error
    networks.load_state_dict(weights)
    for name, optimiser in optimisers.items():
        optimiser.load_state_dict(states[name])
    return Run(**run)
