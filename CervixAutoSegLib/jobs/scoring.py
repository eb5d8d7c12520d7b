"""Contouring cases just as a user would, and measuring the result against their own contours."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from statistics import fmean

from PIL.Image import Image

from CervixAutoSegLib import __version__
from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.cohort.found import Labelled
from CervixAutoSegLib.contouring.autocontour import contour_scan, warm_up
from CervixAutoSegLib.contouring.result import Contours, Progress
from CervixAutoSegLib.contouring.votes import tumour_from_votes
from CervixAutoSegLib.errors import InputError, explained
from CervixAutoSegLib.evaluation.metrics import dice, measure
from CervixAutoSegLib.evaluation.preview import draw_preview
from CervixAutoSegLib.evaluation.scores import Score
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.volume import Volume
from CervixAutoSegLib.models.catalogue import Model
from CervixAutoSegLib.output import write_json

ModelFor = Callable[[Case], Model]  # in cross-validation, each patient has a model that never saw them


@dataclass(frozen=True, eq=False)
class Scored:
    scores: Mapping[Case, Sequence[Score]]
    unreadable: dict[Case, str]

    def of(self, cases: Sequence[Case]) -> list[Score]:
        return [score for case in cases for score in self.scores.get(case, ())]


def score_cases(
    cases: Sequence[Case], model_for: ModelFor, progress: Progress, kept_in: Path | None = None
) -> Scored:
    """Each case's scores are kept in the folder `kept_in` at once, and those found there are not redone."""
    scores, unreadable = {}, {}
    for number, case in enumerate(cases):
        progress(f"Scoring: {len(cases)} cases", number / len(cases))
        warm_up(model := model_for(case))  # A fault of the model's must not pass for one of the case's.
        file = kept_in and kept_in / f"{_key(case, model)}.json"
        if file and file.exists():
            scores[case] = [Score.from_json(each) for each in json.loads(file.read_bytes())]
            continue
        try:
            scores[case] = _scores(case, case.source.load(), model)
        except Exception as error:
            unreadable[case] = explained(error)
        else:
            if file:
                write_json(file, [*map(asdict, scores[case])])
    return Scored(scores, unreadable)


def _key(case: Case, model: Model) -> str:
    """All that the scores depend on."""
    return sha256(ascii((__version__, model.sha256, model.card, case.digest)).encode()).hexdigest()


def pictures_of(
    cases: Sequence[Case], scored: Scored, model_for: ModelFor, name_of: Callable[[Case], str]
) -> dict[str, Image]:
    """The best, the median and the worst by mean DSC. They are contoured again, so that none is kept."""
    means = {case: fmean(s.dsc for s in scored.scores[case]) for case in cases if case in scored.scores}
    ranked = sorted(means, key=means.__getitem__, reverse=True)
    places = {len(ranked) // 2: "Median", len(ranked) - 1: "Worst", 0: "Best"} if ranked else {}
    pictures = {}
    for place, title in sorted(places.items()):
        case = ranked[place]
        labelled, model = case.source.load(), model_for(case)
        contours, refusal = _contoured(labelled, model)
        targets = [target for target in model.card.targets if target.name in labelled.masks]
        pictures[f"{title}: {name_of(case)}, DSC {means[case]:.2f}"] = draw_preview(
            labelled.scan,
            [each for each in contours.structures if each.name in labelled.masks],
            references=[target.structure(labelled.masks[target.name], "") for target in targets],
            caption=refusal,
        )
    return pictures


def _contoured(labelled: Labelled, model: Model) -> tuple[Contours, str]:
    try:
        return contour_scan(labelled.scan, model), ""
    except InputError as error:
        return Contours(()), str(error)


def _scores(case: Case, labelled: Labelled, model: Model) -> list[Score]:
    contours, refusal = _contoured(labelled, model)
    drawn, scores = {each.name: each.mask for each in contours.structures}, []
    for target in model.card.targets:
        if reference := labelled.masks.get(target.name):
            agreement = measure(reference, drawn.get(target.name, Mask.empty(reference.grid)))
            alone = {  # with the same post-processing as the vote
                name: dice(reference, tumour_from_votes(Volume(own.to_array(), own.grid), 1, 1, target)[0])
                for name, own in contours.ballots.items()
            }
            scores.append(Score(case.code, target.name, replace(agreement, slices=()), refusal, alone))
    return scores
