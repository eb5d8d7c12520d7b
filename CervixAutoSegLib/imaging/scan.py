"""An image as it is contoured, with what is known of its acquisition."""

from dataclasses import dataclass

import numpy as np

from CervixAutoSegLib.imaging.volume import Volume


@dataclass(frozen=True, eq=False)
class Scan:
    """CT is in Hounsfield units. DWI is the image at `b_value` (s/mm²), with `adc` (mm²/s) on its grid."""

    volume: Volume
    modality: str | None = None  # "CT", "DWI", or else DICOM's own code; None where a file does not say
    b_value: float | None = None
    adc: Volume | None = None
    notes: tuple[str, ...] = ()  # what the user should know of how it was read, a sentence each

    @property
    def measures(self) -> dict[str, float]:
        """What a model's card keeps the ranges of. A file may store the slices on any axis."""
        grid = self.volume.grid
        gaps = np.diff(grid.position_of_slice(np.arange(max(grid.shape[0], 2)))) * grid.spacing_mm[0]
        _, pixel_mm, slice_mm = sorted([float(gaps.max()), *grid.spacing_mm[1:].tolist()])
        weighting = {} if self.b_value is None else {"b_value": self.b_value}
        return {"slice_mm": slice_mm, "pixel_mm": pixel_mm} | weighting
