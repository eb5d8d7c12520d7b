"""What a structure's name means, however a clinic spells it."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from CervixAutoSegLib.errors import InputError

Synonyms = Mapping[str, Sequence[str]]

_SIDES = {
    **dict.fromkeys(
        ("l", "lt", "left", "li", "links", "gauche", "sx", "sinistro", "sinistra", "izq"), "left"
    ),
    **dict.fromkeys(
        ("r", "rt", "right", "re", "rechts", "droit", "droite", "dx", "destro", "destra", "der"), "right"
    ),
}
# Only names for the same organ or volume. A femur is not a femoral head, nor a bare CTV the nodal one.
COMMON_SYNONYMS: Synonyms = {
    "Bladder": ("Urinary bladder", "Blase", "Harnblase", "Vessie", "Vescica", "Vejiga", "Blaas"),
    "Rectum": ("Rektum", "Retto", "Recto"),
    "Femur_Head": (
        *("Femoral head", "Fem head", "Head of femur", "Femurkopf", "Hüftkopf", "Tête fémorale"),
        *("Testa femorale", "Testa femore", "Cabeza femoral"),
    ),
    "Colon_Sigmoid": ("Sigmoid", "Sigmoid colon", "Sigma", "Sigmoide"),
    "Bowel_Small": ("Small bowel", "Small intestine", "Dünndarm"),
    "Bag_Bowel": ("Bowel bag",),
    "SpinalCord": ("Cord", "Myelon"),
    "Canal_Anal": ("Anal canal", "Canale anale"),
    "External": ("Body", "Body outline"),
    "GTVp": ("GTV primary", "GTV_T", "GTV tumour", "GTV tumor"),
    "CTVn_Pelvis": ("CTVn", "CTV nodes", "CTV nodal", "Nodal CTV", "CTV_LN", "CTV_E", "CTV pelvic nodes"),
    "CTV_Parametrium": ("CTV parametria", "Parametrium", "Parametria"),
}


@dataclass(frozen=True)
class Meaning:
    """A name's spelling, with its side set apart."""

    stem: str
    side: str | None  # "left" or "right"


def spelling_of(name: str) -> str:
    """The name without case, accents and separators."""
    return _joined(_words_of(name)) or name


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> Meaning:
    words = _words_of(name)
    sides = {_SIDES[word] for word in words if word in _SIDES}
    rest = [word for word in words if word not in _SIDES]
    return (
        Meaning(_joined(rest), sides.pop()) if len(sides) == 1 and rest else Meaning(spelling_of(name), None)
    )


def partner_of(name: str, names: Sequence[str]) -> str:
    """The same structure on the other side, or `name` itself if it has no side or `names` lack that."""
    own = meaning_of(name)
    mirrored = Meaning(own.stem, "right" if own.side == "left" else "left")
    return next((other for other in names if own.side and meaning_of(other) == mirrored), name)


class Vocabulary:
    """The common synonyms and a clinic's own, which come first."""

    def __init__(self, synonyms: Synonyms | None = None) -> None:
        self._tables = _table_of(synonyms or {}), _table_of(COMMON_SYNONYMS)

    def meaning_of(self, name: str) -> Meaning:
        """The meaning of the standard name for `name`. A synonym given with no side serves both sides."""
        meaning = meaning_of(name)
        for table in self._tables:
            if standard := table.get(meaning) or table.get(Meaning(meaning.stem, None)):
                meaning = Meaning(standard.stem, meaning.side or standard.side)
        return meaning


def read_synonyms(path: Path) -> Synonyms:
    """A TOML file of lines such as `Bladder = ["Vesica", "BLD"]`."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from error
    for name, others in table.items():
        if not isinstance(others, list) or not all(isinstance(other, str) for other in others):
            raise InputError(f'In {path}, "{name}" must be a list of names, as in Bladder = ["Vesica"].')
    return table


def _words_of(name: str) -> list[str]:
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\b[LR])(?=[A-Z][a-z])", " ", plain)  # FemurHeadL, LFemur
    # Signs and decimal points carry meaning: PTV+5, PTV-5 mm and 50.4 are not PTV5 and 504.
    return re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?|\+|-(?=\d+ ?[cm]m)", plain.casefold().replace(",", "."))


def _joined(words: list[str]) -> str:
    """Only two numbers stay apart: CTV 1 2 is not CTV 12."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))


def _table_of(synonyms: Synonyms) -> dict[Meaning, Meaning]:
    table: dict[Meaning, Meaning] = {}
    for name, others in synonyms.items():
        standard = meaning_of(name)
        for other in (name, *others):
            meaning = meaning_of(other)
            if {meaning.side, standard.side} == {"left", "right"}:
                raise InputError(f'"{other}" cannot be a synonym of "{name}", which is on the other side.')
            if table.setdefault(meaning, standard) != standard:
                raise InputError(f'"{other}" is listed as a synonym of two different structures.')
    return table
