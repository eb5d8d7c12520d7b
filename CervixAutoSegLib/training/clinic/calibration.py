"""The settings of a card that are measured once it is trained, on some of its training cases."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.contouring.cascade import agreement, coarse_and_fine
from CervixAutoSegLib.contouring.ensemble import contour_by_ensemble
from CervixAutoSegLib.contouring.stages import Stages
from CervixAutoSegLib.contouring.votes import tumour_from_votes
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.evaluation.metrics import dice
from CervixAutoSegLib.models.card import Card
from CervixAutoSegLib.models.catalogue import Model

_AGREEMENT_MARGIN = 0.6  # of the lowest agreement that was found


def least_agreement(model: Model, cases: Sequence[Case]) -> float:
    """A thin target, or a briefly trained model, has networks that agree less even on the right anatomy."""
    found = []
    for case in _some(cases, 6):
        with suppress(InputError, OSError):
            logits = coarse_and_fine(case.source.load().scan.volume, model, Stages())
            found.append(agreement(*logits, model.card))
    return round(min(_AGREEMENT_MARGIN * min(found, default=0), Card.least_agreement), 2)


def vote_threshold(model: Model, cases: Sequence[Case]) -> int:
    """Whether a tie counts as tumour, which Kano leaves open: whichever gives the higher Dice."""
    (target,), members = model.card.targets, len(model.card.networks)
    choices, totals = ((members + 1) // 2, members // 2 + 1), np.zeros(2)
    for case in _some(cases, 20):
        with suppress(InputError, OSError):
            labelled = case.source.load()
            if votes := contour_by_ensemble(labelled.scan.volume, model, Stages()).votes:
                drawn = (tumour_from_votes(votes, each, members, target)[0] for each in choices)
                totals += [dice(labelled.masks[target.name], each) for each in drawn]
    return choices[totals.argmax()]


def _some(cases: Sequence[Case], most: int) -> Sequence[Case]:
    return cases[:: -(-len(cases) // most)]
