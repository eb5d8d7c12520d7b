"""Dividing patients. The order follows from a hash, so a growing archive moves few of them."""

from collections.abc import Collection, Iterable
from hashlib import sha256

HELD_OUT_SHARE = 0.2


def held_out(patients: Iterable[str], share: float, seed: int, *, never: Collection[str] = ()) -> set[str]:
    """At least one patient unless `share` is 0, and never all. `never` were learnt from already."""
    everyone = _shuffled(patients, str(seed))
    count = min(max(round(share * len(everyone)), share > 0), len(everyone) - 1)
    return set([patient for patient in everyone if patient not in never][:count])


def folds(patients: Iterable[str], count: int, seed: int, splitting: int) -> list[set[str]]:
    """`count` groups of equal size, to within one. Each `splitting` divides the patients anew."""
    everyone = _shuffled(patients, f"{seed}/{splitting}")
    return [set(everyone[first::count]) for first in range(count)]


def _shuffled(patients: Iterable[str], salt: str) -> list[str]:
    return sorted(set(patients), key=lambda patient: sha256(f"{salt}:{patient!a}".encode()).digest())
