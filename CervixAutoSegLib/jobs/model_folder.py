"""From trained networks to a model folder: its held-out scores, its card and its report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import nn

from CervixAutoSegLib import __version__
from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.cohort.roster import roster_of
from CervixAutoSegLib.contouring.result import Progress
from CervixAutoSegLib.evaluation.report import Report, write_report
from CervixAutoSegLib.evaluation.scores import Score, summarise
from CervixAutoSegLib.jobs.scoring import pictures_of, score_cases
from CervixAutoSegLib.models.catalogue import REPORT_FILE, Model, open_model
from CervixAutoSegLib.models.weights import save_model
from CervixAutoSegLib.synthesis.phantom.writing import PATIENT_PREFIX
from CervixAutoSegLib.training.clinic.calibration import least_agreement, vote_threshold
from CervixAutoSegLib.training.clinic.plan import Plan
from CervixAutoSegLib.training.clinic.run import Fitted, Prepared
from CervixAutoSegLib.training.clinic.settings import Settings
from CervixAutoSegLib.training.team import Team


def write_model(
    folder: Path, settings: Settings, prepared: Prepared, fitted: Fitted, team: Team, progress: Progress
) -> list[Score]:
    """Scores are measured on the weights as they are stored. Nothing in the folder names a patient."""
    plan, base = prepared.plan, settings.start_from
    own = tuple(each.name for each in plan.card.networks)
    card = replace(plan.card, half_precision_dice=fitted.half_precision_dice)
    progress("Scoring", 0)
    save_model(folder, card, _named(fitted.networks, own, own))
    if card.recipe == "vbnet":
        card = replace(card, least_agreement=least_agreement(open_model(folder), plan.learnt))
    elif not settings.paper:
        card = replace(card, vote_threshold=vote_threshold(open_model(folder), plan.learnt))
    tested = sorted(plan.tested, key=lambda case: plan.out_of_fold.get(case.patient, own))
    with TemporaryDirectory(dir=folder) as scratch:

        @lru_cache(maxsize=1)
        def model_of(names: tuple[str, ...]) -> Model:
            save_model(Path(scratch), card, _named(fitted.networks, names, own))
            return open_model(Path(scratch))

        def model_for(case: Case) -> Model:
            return model_of(plan.out_of_fold.get(case.patient, own))

        scored = score_cases(tested, model_for, progress)
        progress("Writing the report", 0)
        pictures = pictures_of(tested, scored, model_for, lambda case: f"case {case.code}")
    scores, measured_on = scored.of(tested), "cross-validated" if plan.out_of_fold else "held-out"
    card = replace(
        card,
        standing=_standing(settings, plan, summarise(scores), measured_on),
        scores={measured_on: summarise(scores)} if scores else {},
        training=_training(settings, prepared, fitted, team),
        roster=roster_of(plan.learnt, base.card.roster if base else None),
    )
    save_model(folder, card, _named(fitted.networks, own, own))
    facts = {"Weights": open_model(folder).sha256[:16], "Archive": prepared.survey.description, **plan.facts}
    report = Report(
        card.name,
        card.standing,
        facts | {"Training": _effort(card.training)},
        {f"{measured_on.capitalize()} patients": scores} if scores else {},
        pictures,
        curves={name: fitted.run.curves[name] for name in own},
        held_out_curves=fitted.run.held_out_curves,
    )
    write_report(folder / REPORT_FILE, report)
    return scores


def _named(networks: nn.ModuleDict, chosen: Sequence[str], names: Sequence[str]) -> nn.ModuleDict:
    return nn.ModuleDict({name: networks[each] for name, each in zip(names, chosen, strict=True)})


def _standing(settings: Settings, plan: Plan, summary: dict[str, dict[str, Any]], measured_on: str) -> str:
    learnt = plan.learnt
    is_practice = all(case.source.patient.startswith(PATIENT_PREFIX) for case in learnt)
    origin = "generated phantoms, for practice only" if is_practice else "cases of a local archive"
    intent = "".join(
        {f" For {each.intent} radiotherapy." for each in settings.presets.values() if each.intent}
    )
    results = []
    for target in plan.card.targets:
        if own := summary.get(target.name):
            missed = f", {own['missed']} of them missed and counted as 0" if own["missed"] else ""
            results.append(f"{target.name} {own['dsc_with_misses']['mean']:.2f} in {own['cases']}{missed}")
        else:
            results.append(f"{target.name} not measured")
    scores = (
        f"Mean DSC in {measured_on} cases: {'; '.join(results)}." if summary else "It has not been scored."
    )
    return f"Trained on {len(learnt)} {origin}.{intent} {scores}"


def _training(settings: Settings, prepared: Prepared, fitted: Fitted, team: Team) -> dict[str, Any]:
    plan, base, is_gpu = prepared.plan, settings.start_from, team.device.type == "cuda"
    training = {
        "version": __version__,
        "protocol": plan.protocol,
        "cases": len(plan.learnt),
        "patients": len({case.patient for case in plan.learnt}),
        "held_out_cases": sorted(case.code for case in plan.held_out),
        "seed": settings.seed,
        "steps": fitted.run.steps,
        "minutes": round(fitted.run.seconds / 60, 1),
        "hardware": torch.cuda.get_device_name(team.device)
        if is_gpu
        else f"CPU, {torch.get_num_threads()} threads",
        "processes": team.size,
    }
    if plan.paper_steps and fitted.run.steps < plan.paper_steps:
        training["protocol"] = f"{plan.protocol}, cut short at {fitted.run.steps} of {plan.paper_steps} steps"
    if base:
        training["started_from"] = base.as_json() | {"training": base.card.training}
    return training


def _effort(training: dict[str, Any]) -> str:
    text = "{steps} steps in {minutes} minutes, seed {seed}, on {processes} × {hardware}; {protocol}"
    earlier = f"; started from {training['started_from']['name']}" if "started_from" in training else ""
    return text.format(**training) + earlier
