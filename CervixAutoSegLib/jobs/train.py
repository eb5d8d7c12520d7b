"""Train a model on an archive, score it on patients that it never saw, and write its folder."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from CervixAutoSegLib.cohort.splits import HELD_OUT_SHARE
from CervixAutoSegLib.cohort.survey import Cohort, Survey, survey
from CervixAutoSegLib.contouring.result import Progress, no_progress
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.evaluation.scores import Score
from CervixAutoSegLib.jobs.model_folder import write_model
from CervixAutoSegLib.models.catalogue import Model, open_model
from CervixAutoSegLib.output import new_folder, remove_drafts, require_free
from CervixAutoSegLib.training.clinic.cache import CACHED
from CervixAutoSegLib.training.clinic.plan import Plan
from CervixAutoSegLib.training.clinic.planning import plan_for
from CervixAutoSegLib.training.clinic.run import carry_out, prepare
from CervixAutoSegLib.training.clinic.settings import CHECKPOINTS, default_cache, settle
from CervixAutoSegLib.training.team import join_team


@dataclass(frozen=True, eq=False)
class Training:
    survey: Survey
    plan: Plan
    model: Model | None = None  # None after a dry run, and in all but torchrun's first process
    scores: Sequence[Score] = ()


def train(
    cohort: Cohort,
    output: Path | str,
    *,
    recipe: str | None = None,
    targets: Sequence[str] = (),
    presets: Sequence[str] = (),
    minutes: float | None = None,
    steps: int | None = None,
    paper: bool = False,
    start_from: Path | str | None = None,
    held_out: float = HELD_OUT_SHARE,
    seed: int = 0,
    modality: str | None = None,
    b_value: float | None = None,
    spacing_mm: float | None = None,
    width: int | None = None,
    batch_size: int | None = None,
    cache: Path | str | None = None,
    dry_run: bool = False,
    on_survey: Callable[[Survey], None] | None = None,
    on_plan: Callable[[Plan], None] | None = None,
    progress: Progress = no_progress,
) -> Training:
    """Fill the new or empty folder `output`. The arguments are those of `cervixautoseg train`."""
    output = Path(output)
    settings = settle(
        output.resolve().name,
        recipe,
        targets,
        presets,
        modality=modality,
        b_value=b_value,
        start_from=open_model(start_from) if start_from else None,
        paper=paper,
        minutes=inf if minutes is None else minutes,
        steps=inf if steps is None else steps,
        held_out_share=held_out,
        seed=seed,
        spacing_mm=spacing_mm,
        width=width,
        batch_size=batch_size,
    )
    work = Path(cache).resolve() if cache else default_cache(output)
    if work.is_relative_to(output.resolve()):
        raise InputError("The cache holds patients' images, so it cannot lie in the model's folder.")
    with join_team() as team:
        planned = prepared = None
        if team.leads:
            require_free(output)  # Now, and not after hours of training.
            found = survey(
                cohort,
                settings.targets,
                modality=settings.modality,
                b_value=settings.b_value,
                progress=progress,
            )
            if on_survey:
                on_survey(found)
            planned = Training(found, plan_for(settings, found, on_gpu=team.device.type == "cuda"))
            if on_plan:
                on_plan(planned.plan)
        if dry_run:
            return team.from_leader(planned)
        if planned:
            work.mkdir(mode=0o700, parents=True, exist_ok=True)
            prepared = prepare(settings, planned.survey, work, team, progress)
        prepared = team.from_leader(prepared)
        fitted = carry_out(settings, prepared, work, team, progress if team.leads else no_progress)
    if not team.leads:
        return Training(prepared.survey, prepared.plan)
    with new_folder(output) as folder:
        scores = write_model(folder, settings, prepared, fitted, team, progress)
    fitted.checkpoint.unlink()
    if cache is None:
        _remove(work)
    return Training(prepared.survey, prepared.plan, open_model(output), scores)


def _remove(cache: Path) -> None:
    """Only what training put there."""
    for file in (*cache.glob(CACHED), *cache.glob(CHECKPOINTS)):
        file.unlink()
    remove_drafts(cache)
    with suppress(OSError):
        cache.rmdir()
