"""From a surveyed cohort and the user's settings to a plan. No torch here, so a dry run is quick."""

from CervixAutoSegLib.cohort.roster import patients_on
from CervixAutoSegLib.cohort.splits import held_out
from CervixAutoSegLib.cohort.survey import Survey
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.training.clinic.default_recipe import default_plan
from CervixAutoSegLib.training.clinic.papers import kano_plan, ma_plan
from CervixAutoSegLib.training.clinic.plan import Plan
from CervixAutoSegLib.training.clinic.settings import Settings


def plan_for(settings: Settings, survey: Survey, *, on_gpu: bool) -> Plan:
    for target in settings.targets:
        survey.require_cases_of([target.name])
    if settings.paper and settings.recipe == "unet-ensemble":
        return kano_plan(settings, survey)
    if settings.held_out_share and len(survey.patients) == 1:
        raise InputError(
            "All cases have one patient ID, so no patient can be held out. Export each patient under an "
            "ID of their own, or train without scores: --held-out 0."
        )
    tested = _held_out(settings, survey)
    learnt = [case for case in survey.cases if case.patient not in tested]
    unseen = [case for case in survey.cases if case.patient in tested]
    if settings.paper:
        return ma_plan(settings, survey, learnt, unseen)
    return default_plan(settings, survey, learnt, unseen, on_gpu=on_gpu)


def _held_out(settings: Settings, survey: Survey) -> set[str]:
    """Never a patient whom the first model learnt from. A rare target gets onto both sides, if it can."""
    never = patients_on(settings.start_from.card.roster if settings.start_from else None, survey.cases)
    tested = held_out(survey.patients, settings.held_out_share, settings.seed, never=never)
    owners = [{c.patient for c in survey.cases if each.name in c.outlines} for each in settings.targets]
    for patients in owners:
        if tested.isdisjoint(patients):
            tested |= held_out(patients, settings.held_out_share, settings.seed, never=never)
    for patients in owners:
        if patients <= tested:
            tested.remove(min(patients))
    return tested
