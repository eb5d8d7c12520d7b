"""The two papers' protocols. docs/papers.md lists what they leave open."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import ceil

import numpy as np

from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.cohort.splits import folds
from CervixAutoSegLib.cohort.survey import Survey
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.models.card import (
    ENSEMBLE_WINDOW,
    MA_WINDOW,
    ModelTarget,
    NetworkSpec,
    ensemble_members,
    vbnet_widths,
)
from CervixAutoSegLib.training.clinic.describing import card_of, targets_of
from CervixAutoSegLib.training.clinic.plan import Lesson, Plan, View
from CervixAutoSegLib.training.clinic.settings import Settings
from CervixAutoSegLib.training.effort import Effort

# Rows and columns shifted in pixels, degrees turned, and whether mirrored: 54 in all.
KANO_VARIANTS = tuple(product((0, -2, 2), (0, -2, 2), (0, -5, 5), (False, True)))
KANO_LEARNT_SHARE = 0.75  # of the augmented images; the paper keeps a quarter for validation
_KANO_FOLDS = (3, 3, 9)
_KANO_EPOCHS = {"unet-2d": 5, "unet-3d": 70}
_KANO_PIXELS = 128  # across the field of view, before the crop
_MA_EPOCHS = 3000


def ma_plan(settings: Settings, survey: Survey, cases: Sequence[Case], held_out: Sequence[Case]) -> Plan:
    if survey.modality != "CT":
        raise InputError("Ma's protocol is for CT; leave out --paper for this cohort.")
    targets = tuple(_as_ma_keeps(target, settings) for target in targets_of(settings, cases))
    outputs, patch, batch_size = tuple(each.name for each in targets), (96, 96, 96), settings.batch_size or 6
    coarse, fine = (
        NetworkSpec(name, "vbnet", vbnet_widths(settings.width), (spacing_mm,) * 3, outputs)
        for name, spacing_mm in (("coarse", 5.0), ("fine", settings.spacing_mm or 1.0))
    )
    card = card_of(settings, survey, cases, targets=targets, networks=(coarse, fine), window=MA_WINDOW)
    lessons = (
        Lesson(("coarse",), tuple(cases), View(coarse.spacing_mm, MA_WINDOW), patch, batch_size, 0, 8),
        Lesson(("fine",), tuple(cases), View(fine.spacing_mm, MA_WINDOW, patch), patch, batch_size, 1, 16),
    )
    steps = ceil(_MA_EPOCHS * len(cases) / batch_size)
    return Plan(
        card, lessons, _effort(settings, steps, 1e-4), tuple(held_out), _protocol("Ma", settings), steps
    )


def kano_plan(settings: Settings, survey: Survey) -> Plan:
    """Thirty networks, of which six never saw a given patient. The model keeps the first fold's six."""
    cases, batch_size = survey.cases, settings.batch_size or 64
    if len(survey.patients) < max(_KANO_FOLDS):
        raise InputError(f"Kano's nine folds need nine patients, and there are {len(survey.patients)}.")
    (target,) = targets_of(settings, cases)
    target = replace(target, largest_only=False, smallest_part_ml=0, tidied=False)
    spacing_mm = (settings.spacing_mm,) * 3 if settings.spacing_mm else _kano_spacing(cases)
    members = ensemble_members(spacing_mm, target.name, settings.width)
    card = card_of(
        settings, survey, cases, targets=(target,), networks=members, vote_threshold=3, search="centre"
    )
    networks, lessons, steps = [], [], []
    out_of_fold: dict[str, tuple[str, ...]] = dict.fromkeys(survey.patients, ())
    for number, member in enumerate(members):
        splitting = number % len(_KANO_FOLDS)
        depth = 1 if member.architecture == "unet-2d" else ENSEMBLE_WINDOW
        for fold, tested in enumerate(folds(out_of_fold, _KANO_FOLDS[splitting], settings.seed, splitting)):
            name = f"{member.name}-fold-{fold + 1}" if fold else member.name
            learnt = tuple(case for case in cases if case.patient not in tested)
            view, patch = View(spacing_mm, None, fixed_window=True), (depth, ENSEMBLE_WINDOW, ENSEMBLE_WINDOW)
            images = int(KANO_LEARNT_SHARE * len(learnt) * len(KANO_VARIANTS) * ENSEMBLE_WINDOW / depth)
            networks.append(replace(member, name=name))
            lessons.append(Lesson((name,), learnt, view, patch, batch_size))
            steps.append(ceil(_KANO_EPOCHS[member.architecture] * images / batch_size))
            out_of_fold |= {patient: (*out_of_fold[patient], name) for patient in tested}
    shared = tuple(replace(each, share=own / max(steps)) for each, own in zip(lessons, steps, strict=True))
    effort, protocol = _effort(settings, max(steps), 1e-3), _protocol("Kano", settings)
    return Plan(card, shared, effort, (), protocol, max(steps), tuple(networks), out_of_fold)


def _protocol(author: str, settings: Settings) -> str:
    options = {"batch size": settings.batch_size, "voxel size": settings.spacing_mm}
    return f"{author}'s protocol" + "".join(f", with a {name} of {n:g}" for name, n in options.items() if n)


def _as_ma_keeps(target: ModelTarget, settings: Settings) -> ModelTarget:
    if (preset := settings.presets.get(target.name)) and not preset.paper_keeps_largest:
        return replace(target, tidied=False)
    return replace(target, largest_only=True, smallest_part_ml=0, tidied=False)


def _kano_spacing(cases: Sequence[Case]) -> tuple[float, ...]:
    """The scan's own slices and 128 pixels across, or larger if the window must be to hold every tumour."""
    slice_mm = np.median([case.spacing_mm[0] for case in cases])
    pixel_mm = np.median([case.size_mm[1:].max() for case in cases]) / _KANO_PIXELS
    reach_mm = np.max([np.abs(case.bounds).max(axis=0) for case in cases], axis=0)
    z, y, x = np.maximum((slice_mm, pixel_mm, pixel_mm), 2 * reach_mm / ENSEMBLE_WINDOW).round(4).tolist()
    return z, max(y, x), max(y, x)


def _effort(settings: Settings, steps: int, learning_rate: float) -> Effort:
    return Effort(settings.minutes, min(settings.steps, steps), learning_rate, plain=True)
