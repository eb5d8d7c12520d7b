"""What contouring a scan gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume

Progress = Callable[[str, float], None]  # the stage that starts, and the share of the work done (0 to 1)


def no_progress(stage: str, share_done: float) -> None:
    """A `Progress` for when nobody is watching."""


@dataclass(frozen=True)
class Finding:
    """Something in a contour or a scan that a physician should look at."""

    code: str
    message: str
    structure: str | None = None
    point_lps: tuple[float, float, float] | None = None
    slice_number: int | None = None  # counted from 1 along the scan's grid

    @classmethod
    def not_found(cls, structure: str) -> Self:
        return cls("not-found", f"{structure} was not found.", structure)


@dataclass(frozen=True, eq=False)
class Contours:
    """Structures on the scan's own grid, none of them empty. There are none when no tumour is found."""

    structures: tuple[Structure, ...]
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()  # how the scan was read, and what was not contoured
    votes: Volume | None = None  # from an ensemble: how many networks chose each voxel, on the scan's grid
    seconds: dict[str, float] = field(default_factory=dict)  # by stage
    ballots: dict[str, Mask] = field(default_factory=dict)  # from an ensemble: what each network chose
