"""The structures that a user wants from an archive, and which of a case's names stand for them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.evaluation.pairing import quoted
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.names import Vocabulary, meaning_of

_JOIN = " + "  # with its spaces, since PTV+5 is a name
_VOCABULARY = Vocabulary()
_MOST_GAPS = 2  # more breaks between slices mean that it was drawn on some and never interpolated

Parts = tuple[str, ...]  # the names of the structures that make up a target in one case


@dataclass(frozen=True)
class Wanted:
    name: str
    aliases: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()  # a preset's; they and the common ones count only where no alias fits

    @classmethod
    def parse(cls, text: str) -> Wanted:
        """From NAME[=ALIAS,...]."""
        name, _, aliases = text.partition("=")
        if not name.strip():
            raise InputError(f"--target takes NAME or NAME=ALIAS,..., not {text!r}.")
        return cls(name.strip(), tuple(filter(None, map(str.strip, aliases.split(",")))))

    def candidates(self, names: Iterable[str]) -> list[list[Parts]]:
        """The ways in which `names` hold this target: first by the user's words, then by synonyms."""
        names = list(names)
        typed = [
            parts
            for alias in (self.name, *self.aliases)
            for parts in product(*(_spelt_as(part, names) for part in alias.split(_JOIN)))
        ]
        meanings = set(map(_VOCABULARY.meaning_of, (self.name, *self.synonyms)))
        return [list(dict.fromkeys(typed)), [(n,) for n in names if _VOCABULARY.meaning_of(n) in meanings]]

    def among(self, drawn: Mapping[str, Mask], *, is_label_map: bool = False) -> tuple[Parts, Mask] | None:
        """This target in one set of masks, none of them empty. A label map's fitting values are joined."""
        if not (found := next(filter(None, self.candidates(drawn)), None)):
            return None
        if is_label_map:
            found = [tuple(dict.fromkeys(name for parts in found for name in parts))]
        mask, *others = (reduce(Mask.union, (drawn[name] for name in parts)) for parts in found)
        if not all(map(mask.same_voxels, others)):
            raise InputError(f"{quoted([_JOIN.join(each) for each in found])} all fit, and they differ.")
        if np.count_nonzero(np.diff(np.flatnonzero(mask.voxels.any(axis=(1, 2)))) > 1) > _MOST_GAPS:
            raise InputError(f"{quoted(found[0])} skips slices; interpolate it in the planning system.")
        return found[0], mask


def _spelt_as(alias: str, names: Sequence[str]) -> list[str]:
    """Case, accents, separators and the way a side is written do not count. * stands for any text."""
    if "*" in alias:
        pattern = ".*".join(map(re.escape, alias.split("*")))
        return [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]
    if alias in names:
        return [alias]
    meaning = meaning_of(alias)
    return [name for name in names if meaning_of(name) == meaning]
