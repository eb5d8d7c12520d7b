"""Carrying out a plan: fill the cache, train, and settle what can only be measured afterwards."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from hashlib import sha256
from math import ceil
from pathlib import Path

import torch
from torch import nn
from torch.optim.swa_utils import update_bn

from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.cohort.survey import Survey
from CervixAutoSegLib.contouring.result import Progress
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.models.weights import new_networks
from CervixAutoSegLib.training.clinic.batches import PROBED_CASES, Feed
from CervixAutoSegLib.training.clinic.cache import Cached, cached
from CervixAutoSegLib.training.clinic.fine_tuning import take_over
from CervixAutoSegLib.training.clinic.plan import Plan, View
from CervixAutoSegLib.training.clinic.planning import plan_for
from CervixAutoSegLib.training.clinic.settings import CHECKPOINTS, Settings
from CervixAutoSegLib.training.loop import Run, fit
from CervixAutoSegLib.training.precision import half_precision_dice
from CervixAutoSegLib.training.team import Team

_SETTLED_STEPS, _STEPS_A_BATCH = 300, 12


@dataclass(frozen=True, eq=False)
class Prepared:
    survey: Survey
    plan: Plan
    cases: Mapping[tuple[Case, View], Cached]


@dataclass(frozen=True, eq=False)
class Fitted:
    networks: nn.ModuleDict
    run: Run
    half_precision_dice: float | None
    checkpoint: Path


def prepare(settings: Settings, survey: Survey, folder: Path, team: Team, progress: Progress) -> Prepared:
    """A case that fails now, as when its files have gone, is left out and the plan is made again."""
    while True:
        plan = plan_for(settings, survey, on_gpu=team.device.type == "cuda")
        views: dict[Case, dict[View, None]] = defaultdict(dict)
        for lesson in plan.lessons:
            for case in (*lesson.cases, *plan.held_out[:PROBED_CASES]):
                views[case][lesson.view] = None
        cases: dict[tuple[Case, View], Cached] = {}
        failed, targets = {}, [target.name for target in plan.card.targets]
        for number, case in enumerate(views):
            progress("Preparing the cases", number / len(views))
            load = cache(case.source.load)
            try:
                cases |= {(case, view): cached(folder, case, view, targets, load) for view in views[case]}
            except (InputError, FileNotFoundError) as error:
                failed[case] = str(error)
        if not failed:
            return Prepared(survey, plan, cases)
        if len(failed) == len(views):
            raise InputError(f"No case could be prepared. {next(iter(failed.values()))}")
        survey = survey.without(failed)


def carry_out(settings: Settings, prepared: Prepared, folder: Path, team: Team, progress: Progress) -> Fitted:
    plan, feed = prepared.plan, Feed(prepared.plan, prepared.cases, settings.seed, team)
    if not next(iter(prepared.cases.values())).image.exists():
        raise InputError(
            f"Every machine must see the cache at {folder}; put it on a shared disk with --cache."
        )
    torch.manual_seed(settings.seed)
    torch.backends.cudnn.benchmark = True
    networks = new_networks(plan.networks)
    if settings.start_from:
        take_over(networks, settings.start_from, settings.targets)
    checkpoint = folder / CHECKPOINTS.replace("*", _identity(settings, prepared, team))
    stage = "Training, resumed" if checkpoint.exists() else "Training"

    def report(_: int, done: float, seconds: float) -> None:
        progress(f"{stage}: {timedelta(seconds=round(seconds / done - seconds))} left", done)

    progress(stage, 0)
    probes = feed.examples(plan.held_out) if team.leads else None
    try:
        run = fit(
            networks, feed.batches, plan.effort, team, checkpoint=checkpoint, probes=probes, report=report
        )
    except torch.OutOfMemoryError as error:
        raise InputError("The GPU's memory is too small; try a smaller --batch-size or --width.") from error
    torch.backends.cudnn.benchmark = False
    if not team.leads:
        return Fitted(networks, run, None, checkpoint)
    if not settings.start_from:
        _settle_statistics(networks, feed, run.steps)
    agreement = half_precision_dice(networks, feed.examples(plan.learnt), len(plan.card.targets))
    return Fitted(networks, run, agreement, checkpoint)


def _settle_statistics(networks: nn.ModuleDict, feed: Feed, steps: int) -> None:
    """After a brief run, batch normalisation's running averages still remember the first weights."""
    for number, lesson in enumerate(feed.plan.lessons):
        if (own := lesson.steps_within(steps)) < _SETTLED_STEPS:
            images = [feed.batch(number, step).image for step in range(ceil(own / _STEPS_A_BATCH))]
            for name in lesson.networks:
                update_bn(images, networks[name])


def _identity(settings: Settings, prepared: Prepared, team: Team) -> str:
    """A checkpoint is taken up only by the run that it belongs to."""
    plan = prepared.plan
    lessons = [replace(each, cases=()) for each in plan.lessons], [case.digest for case in plan.learnt]
    start = settings.start_from and settings.start_from.sha256
    parts = plan.networks, lessons, plan.effort, settings.seed, start, team.size
    return sha256(ascii(parts).encode()).hexdigest()[:24]
