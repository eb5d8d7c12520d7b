"""Remembering whom a model learnt from, without keeping their IDs."""

from collections.abc import Iterable, Sequence
from hashlib import pbkdf2_hmac, sha256

from CervixAutoSegLib.cohort.case import Case
from CervixAutoSegLib.models.card import Roster

_ROUNDS = 10_000  # patient IDs are short, so each guess is made to cost something


def roster_of(cases: Sequence[Case], earlier: Roster | None = None) -> Roster:
    """`cases`, and those of the model that training went on from."""
    salt = earlier.salt if earlier else sha256("".join(c.digest for c in cases).encode()).hexdigest()[:16]
    marks = {mark for case in cases for mark in _marks(case, salt)} | set(earlier.marks if earlier else ())
    return Roster(salt, tuple(sorted(marks)))


def patients_on(roster: Roster | None, cases: Iterable[Case]) -> set[str]:
    """Those with an ID or an image that the model learnt from."""
    marks = set(roster.marks if roster else ())
    return {case.patient for case in cases if roster and not marks.isdisjoint(_marks(case, roster.salt))}


def _marks(case: Case, salt: str) -> tuple[str, str]:
    """Many data sets have a case_001, so a file's name counts only together with its shape."""
    identity = (case.patient, case.shape) if case.source.is_file else case.patient
    slow = pbkdf2_hmac("sha256", ascii(identity).encode(), salt.encode(), _ROUNDS)
    return slow.hex()[:16], case.image_digest[-16:]
