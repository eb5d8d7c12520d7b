"""The default recipe: voxel sizes, patches and augmentation, fitted to the cohort and the hardware."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.cohort.survey import Survey
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Floats, Shape, as_shape
from CervixAutoSegLib.imaging.names import meaning_of, partner_of
from CervixAutoSegLib.models.card import (
    ENSEMBLE_WINDOW,
    MA_WINDOW,
    SIDE_MULTIPLE,
    Card,
    NetworkSpec,
    Window,
    ensemble_members,
    vbnet_widths,
)
from CervixAutoSegLib.training.clinic.describing import card_of, outlines_of, targets_of
from CervixAutoSegLib.training.clinic.plan import Lengths, Lesson, Plan, Variation, View
from CervixAutoSegLib.training.clinic.settings import Settings
from CervixAutoSegLib.training.effort import Effort


@dataclass(frozen=True)
class _Budget:
    """In voxels."""

    region: int  # the box around a typical case's targets, at the fine spacing
    patch: int
    batch: int
    windows: int  # in an ensemble's batch


_CPU = _Budget(region=800_000, patch=64**3, batch=250_000, windows=2)
_GPU = _Budget(region=6_000_000, patch=112**3, batch=3_000_000, windows=12)
_COARSER, _COARSE_SCAN_VOXELS = 2.5, 1_000_000  # the coarse voxel is at least that much larger
_COARSE_TIME = 0.1  # of the fine network's
_COARSE_HEAD_START = 150  # steps: even after a brief run, the fine network must be shown where to look
_CONTEXT_VOXELS = 4  # around the targets, in a patch that can hold them
_WINDOW_OVER_TUMOUR = 1.6  # an ensemble's window is this much wider than 9 in 10 tumours
_WIDEST_SEARCH = 2 * 10**7  # voxels in the largest scan
_ONE_SIDED = 0.9  # a target that is on the same side in this share of cases must not be mirrored
_LEARNING_RATE, _KERNEL_RATE = 6e-3, 0.025
_FINE_TUNING = 0.2  # of the learning rates


def default_plan(
    settings: Settings, survey: Survey, cases: Sequence[Case], held_out: Sequence[Case], *, on_gpu: bool
) -> Plan:
    budget, is_cascade = _GPU if on_gpu else _CPU, settings.recipe == "vbnet"
    networks = _cascade(settings, cases, budget) if is_cascade else _ensemble(settings, cases)
    window = _window(settings, cases) if survey.modality == "CT" else None
    pace, peak_scaled = 1.0, not (is_cascade or window)
    if base := settings.start_from and settings.start_from.card:
        if (base.modality == "CT") != (survey.modality == "CT"):
            raise InputError(
                f"{base.name} is for {base.scans}, so training on this cohort cannot start from it."
            )
        networks = tuple(replace(each, outputs=networks[0].outputs) for each in base.networks)
        window, pace, peak_scaled = base.window, _FINE_TUNING, base.peak_scaled
    card = card_of(
        settings,
        survey,
        cases,
        targets=targets_of(settings, cases),
        networks=networks,
        window=window,
        peak_scaled=peak_scaled,
        **({} if is_cascade else {"vote_threshold": (len(networks) + 1) // 2, "search": "scan"}),
    )
    lessons = (_cascade_lessons if is_cascade else _ensemble_lessons)(card, tuple(cases), budget)
    if settings.batch_size:
        lessons = tuple(replace(each, batch_size=settings.batch_size) for each in lessons)
    effort = Effort(settings.minutes, settings.steps, pace * _LEARNING_RATE, pace * _KERNEL_RATE)
    return Plan(card, lessons, effort, tuple(held_out))


def _cascade(settings: Settings, cases: Sequence[Case], budget: _Budget) -> tuple[NetworkSpec, ...]:
    fine = _coarsened(_native_mm(cases), _extent_mm(cases, 50), budget.region)
    if settings.spacing_mm:
        fine = np.full(3, settings.spacing_mm)
    scan_mm = np.median([case.size_mm for case in cases], axis=0)
    coarse = _coarsened(np.maximum(fine, _COARSER * fine.min()), scan_mm, _COARSE_SCAN_VOXELS)
    outputs = tuple(target.name for target in settings.targets)
    return tuple(
        NetworkSpec(name, "vbnet", vbnet_widths(settings.width), _lengths(spacing_mm), outputs)
        for name, spacing_mm in (("coarse", coarse), ("fine", fine))
    )


def _ensemble(settings: Settings, cases: Sequence[Case]) -> tuple[NetworkSpec, ...]:
    """These networks halve the image at once, so they may well be given voxels of half the scan's size."""
    spacing_mm = np.maximum(
        _WINDOW_OVER_TUMOUR * _extent_mm(cases, 90) / ENSEMBLE_WINDOW, _native_mm(cases).min() / 2
    )
    spacing_mm = _coarsened(spacing_mm, np.max([case.size_mm for case in cases], axis=0), _WIDEST_SEARCH)
    if settings.spacing_mm:
        spacing_mm = np.full(3, settings.spacing_mm)
    return ensemble_members(_lengths(spacing_mm), settings.targets[0].name, settings.width)


def _cascade_lessons(card: Card, cases: tuple[Case, ...], budget: _Budget) -> tuple[Lesson, ...]:
    coarse, fine = card.networks
    variation = _variation(card, cases, cut_off=0.05)
    scan_mm = np.median([case.size_mm for case in cases], axis=0)
    wide = _patch(scan_mm / coarse.spacing_mm, budget.patch)
    close = _patch(_extent_mm(cases, 50) / fine.spacing_mm + 2 * _CONTEXT_VOXELS, budget.patch)
    sizes = [max(round(share * budget.batch / np.prod(each)), 2) for share, each in ((0.4, wide), (1, close))]
    cost = sizes[0] * np.prod(wide) / (sizes[1] * np.prod(close))
    return (
        Lesson(
            ("coarse",),
            cases,
            View(coarse.spacing_mm, card.window, label_gain=2),
            wide,
            sizes[0],
            on_target=0.5,
            stray_voxels=min(wide) / 4,
            variation=replace(variation, cut_off=0.15),
            share=float(np.clip(_COARSE_TIME / cost, 0.2, 1)),
            head_start=_COARSE_HEAD_START,
        ),
        Lesson(
            ("fine",),
            cases,
            View(fine.spacing_mm, card.window, around_targets=close),
            close,
            sizes[1],
            on_target=0.8,
            stray_voxels=_CONTEXT_VOXELS,
            variation=variation,
        ),
    )


def _ensemble_lessons(card: Card, cases: tuple[Case, ...], budget: _Budget) -> tuple[Lesson, ...]:
    """Each pair of a 2D and a 3D network gets patches of its own, so that their mistakes differ.

    The scan is often cut short, or a cohort that was cropped around its tumours would give them away.
    """
    variation = replace(_variation(card, cases, cut_off=0.35), warped=0.9, degrees=25, stretch=0.45, air=0.4)
    view, names = (
        View(card.networks[0].spacing_mm, card.window, peak_scaled=card.peak_scaled),
        [each.name for each in card.networks],
    )
    pairs = -(-len(names) // 2)
    return tuple(
        Lesson(
            tuple(names[first::pairs]),
            cases,
            view,
            (ENSEMBLE_WINDOW,) * 3,
            budget.windows,
            0.85,
            7,
            variation,
        )
        for first in range(pairs)
    )


def _variation(card: Card, cases: Sequence[Case], *, cut_off: float) -> Variation:
    """Hounsfield units are absolute, so they are hardly varied."""
    is_ct = card.window is not None
    return Variation(
        warped=0.5,
        degrees=12,
        stretch=0.15,
        mirrored=all(_may_be_mirrored(target.name, card, cases) for target in card.targets),
        contrast=0 if is_ct else 0.3,
        gain=0.04 if is_ct else 0.15,
        noise=0.05 if is_ct else 0.1,
        cut_off=cut_off,
    )


def _may_be_mirrored(name: str, card: Card, cases: Sequence[Case]) -> bool:
    """A mirrored left femur is a right one, which only a model of both can use."""
    if meaning_of(name).side:
        return partner_of(name, [target.name for target in card.targets]) != name
    sides = [np.sign(each.bounds[:, 2]).sum() / 2 for each in outlines_of(name, cases)]
    return bool(abs(np.mean(sides)) < _ONE_SIDED)


def _window(settings: Settings, cases: Sequence[Case]) -> Window:
    """Ma's, widened where a target's own values need it."""
    if settings.presets:
        return MA_WINDOW
    (low, below), (high, above) = MA_WINDOW
    for target in settings.targets:
        own = np.median([each.intensities for each in outlines_of(target.name, cases)], axis=0).round()
        low, high = min(low, float(own[0])), max(high, float(own[1]))
    return (low, below), (high, above)


def _native_mm(cases: Sequence[Case]) -> Floats:
    return np.percentile([case.spacing_mm for case in cases], 50, axis=0, method="lower")


def _extent_mm(cases: Sequence[Case], percentile: float) -> Floats:
    return np.percentile([np.ptp(case.bounds, axis=0) for case in cases], percentile, axis=0)


def _coarsened(spacing_mm: Floats, size_mm: Floats, most_voxels: int) -> Floats:
    """The finest axes give way first."""
    while np.prod(size_mm / spacing_mm) > most_voxels:
        spacing_mm = np.maximum(spacing_mm, 1.02 * spacing_mm.min())
    return spacing_mm


def _patch(wanted: Floats, most_voxels: int) -> Shape:
    """A network whose deepest level was one voxel wide in training goes wild on anything wider."""
    sides = np.maximum(np.round(wanted / SIDE_MULTIPLE), 2) * SIDE_MULTIPLE
    while sides.prod() > most_voxels:
        sides[sides.argmax()] -= SIDE_MULTIPLE
    return as_shape(sides)


def _lengths(spacing_mm: Floats) -> Lengths:
    return tuple(spacing_mm.round(4).tolist())
