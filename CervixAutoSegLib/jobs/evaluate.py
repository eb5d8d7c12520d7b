"""Score a model on an archive, and write the scores as JSON, CSV and a report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from CervixAutoSegLib import __version__
from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.cohort.roster import patients_on
from CervixAutoSegLib.cohort.survey import Survey, survey
from CervixAutoSegLib.cohort.targets import Wanted
from CervixAutoSegLib.contouring.autocontour import warm_up
from CervixAutoSegLib.contouring.result import Progress, no_progress
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.evaluation.pairing import position_of
from CervixAutoSegLib.evaluation.report import Report, write_report
from CervixAutoSegLib.evaluation.scores import METRICS, Score, summarise
from CervixAutoSegLib.evaluation.spreadsheet import write_csv
from CervixAutoSegLib.jobs.scoring import pictures_of, score_cases
from CervixAutoSegLib.models.card import Card
from CervixAutoSegLib.models.catalogue import REPORT_FILE, Model, open_model
from CervixAutoSegLib.output import (
    RESULT_FILE,
    new_folder,
    remove_drafts,
    require_free,
    unfinished_in,
    write_json,
)
from CervixAutoSegLib.training.clinic.settings import TARGET_PRESETS

_FIELDS = [metric for metric, _, _ in METRICS]
_MOST_NAMED = 10


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: Model
    survey: Survey
    unseen: Sequence[Score]
    seen: Sequence[Score]  # of patients whom the model learnt from
    warnings: Sequence[str]

    @property
    def groups(self) -> dict[str, Sequence[Score]]:
        titles = "Patients that the model did not learn from" if self.model.card.roster else "All patients"
        groups = {titles: self.unseen, "Training patients, whose scores flatter the model": self.seen}
        return {title: scores for title, scores in groups.items() if scores}

    def as_json(self) -> dict[str, Any]:
        """What result.json holds."""
        sources, card = {case.code: case.source for case in self.survey.cases}, self.model.card
        return {
            "version": __version__,
            "model": self.model.as_json(),
            "warnings": list(self.warnings),
            "summary": summarise(self.unseen),
            "summary_of_training_patients": summarise(self.seen),
            "cases": [
                {
                    "patient": sources[score.case].patient,
                    "scan": sources[score.case].label,
                    "case": score.case,
                    "target": score.target,
                    "reference": " + ".join(sources[score.case].matched[score.target]),
                    "in_training": was_seen if card.roster else None,
                    **{name: getattr(score.agreement, name) for name in _FIELDS},
                    "not_defined": score.refusal or score.agreement.not_defined,
                }
                for was_seen, scores in ((False, self.unseen), (True, self.seen))
                for score in scores
            ],
            "left_out": [
                {"patient": each.patient, "what": each.what, "reason": each.reason}
                for each in self.survey.left_out
            ],
        }


def evaluate(
    cohort: Path | str,
    output: Path | str,
    *,
    model: Path | str,
    targets: Sequence[str] = (),
    unseen_only: bool = False,
    on_survey: Callable[[Survey], None] | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Fill the new or empty folder `output`, or resume there, as `cervixautoseg evaluate` does."""
    chosen = open_model(model)
    card, wanted = chosen.card, _wanted(chosen.card, targets)
    require_free(output := Path(output))
    warm_up(chosen)
    found = survey(Path(cohort), wanted, modality=card.modality, b_value=card.b_value, progress=progress)
    if on_survey:
        on_survey(found)
    found.require_cases_of([target.name for target in wanted])
    trained = patients_on(card.roster, found.cases)
    unseen = [case for case in found.cases if case.patient not in trained]
    seen = [case for case in found.cases if case.patient in trained]
    if unseen_only and not unseen:
        raise InputError(f"{card.name} learnt from every patient in {cohort}.")
    scored = score_cases(
        unseen if unseen_only else unseen + seen, lambda _: chosen, progress, unfinished_in(output)
    )
    if not scored.scores:
        raise InputError(f"No case could be scored. {next(iter(scored.unreadable.values()))}")
    warnings = _warnings(card, seen, len(found.patients), unseen_only=unseen_only)
    result = Evaluation(
        chosen, found.without(scored.unreadable), scored.of(unseen), scored.of(seen), warnings
    )
    progress("Writing the report", 0)
    pictures = pictures_of(unseen or seen, scored, lambda _: chosen, lambda case: case.source.title)
    with new_folder(output) as folder:
        _write(folder, result, pictures)
    remove_drafts(output)
    return result


def _wanted(card: Card, typed: Sequence[str]) -> list[Wanted]:
    """The model's targets under the names they had in training, unless the user gives others."""
    wanted = [
        Wanted(each.name, card.aliases.get(each.name, ()), preset.synonyms if preset else ())
        for each in card.targets
        for preset in [TARGET_PRESETS.get(each.name)]
    ]
    for target in map(Wanted.parse, typed):
        place = position_of(target.name, [each.name for each in wanted], "model")
        wanted[place] = replace(wanted[place], aliases=target.aliases or wanted[place].aliases)
    return wanted


def _warnings(card: Card, seen: Sequence[Case], patients: int, *, unseen_only: bool) -> list[str]:
    if card.roster is None:
        return [f"{card.name} does not record whom it learnt from; make sure that it was none of these."]
    if not (names := sorted({case.source.patient for case in seen})):
        return []
    listed = ", ".join(names[:_MOST_NAMED] + ["..."] * (len(names) > _MOST_NAMED))
    treatment = "were not scored" if unseen_only else "are scored apart"
    return [
        f"{len(names)} of {patients} patients were in the model's training set, and {treatment}: {listed}"
    ]


def _write(folder: Path, result: Evaluation, pictures: Mapping[str, Any]) -> None:
    fields, found, model = result.as_json(), result.survey, result.model
    write_json(folder / RESULT_FILE, fields)
    write_csv(
        folder / "scores.csv", list(fields["cases"][0]), (list(row.values()) for row in fields["cases"])
    )
    report = Report(
        f"Evaluation of {model.card.name}",
        model.card.standing,
        {"Weights": model.sha256[:16], "Archive": found.description},
        result.groups,
        pictures,
        result.warnings,
        patients={case.code: case.source.title for case in found.cases},
        left_out=[(each.patient, each.what, each.reason) for each in found.left_out],
    )
    write_report(folder / REPORT_FILE, report)
