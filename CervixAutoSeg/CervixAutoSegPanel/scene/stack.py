"""Unevenly spaced slices in Slicer, whose volumes are even: thick slices are shown several times over."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Grid, as_box
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.volume import Volume

# Twice a whole-body scan at 1 mm. More means a stray slice almost on top of its neighbour.
MOST_SHOWN_SLICES = 4000


@dataclass(frozen=True, eq=False)
class Stack:
    """Each slice of the even grid `shown` is a copy of the acquired slice whose slab it lies in."""

    acquired: Grid
    shown: Grid
    owners: NDArray[np.int_]  # for each shown slice, the acquired one that it repeats

    @classmethod
    def of(cls, acquired: Grid) -> Stack:
        shown = acquired.evenly_spaced()
        if shown is not acquired and shown.shape[0] > MOST_SHOWN_SLICES:
            raise InputError("The gaps between this series' slices differ too much for Slicer to show it.")
        return cls(acquired, shown, acquired.repeated_slices())

    @property
    def is_even(self) -> bool:
        return self.acquired.planes is None

    def shown_volume(self, volume: Volume) -> Volume:
        return Volume(volume.array if self.is_even else volume.array[self.owners], self.shown)

    def acquired_volume(self, shown: Volume) -> Volume:
        firsts = np.searchsorted(self.owners, np.arange(self.acquired.shape[0]))
        return Volume(shown.array if self.is_even else shown.array[firsts], self.acquired)

    def shown_mask(self, mask: Mask) -> Mask:
        if self.is_even or mask.is_empty:
            return replace(mask, grid=self.shown)
        first, stop = np.searchsorted(self.owners, [mask.box[0].start, mask.box[0].stop])
        voxels = mask.voxels[self.owners[first:stop] - mask.start[0]]
        return Mask.from_array(voxels, self.shown, (first, *mask.start[1:]))

    def acquired_mask(self, shown: Mask, before: Mask) -> Mask:
        """`before`, with every change that was made to any copy of a slice."""
        if self.is_even or shown.is_empty:
            return replace(shown, grid=self.acquired)
        start, stop = shown.start, shown.start + shown.voxels.shape
        first, last = self.owners[[start[0], stop[0] - 1]]
        edges = np.searchsorted(self.owners, np.arange(first, last + 2))
        copies = shown.to_array(as_box((edges[0], *start[1:]), (edges[-1], *stop[1:])))
        slabs = np.split(copies, edges[1:-1] - edges[0])
        was_inside = before.to_array(as_box((first, *start[1:]), (last + 1, *stop[1:])))
        voxels = np.where(
            was_inside, [slab.all(axis=0) for slab in slabs], [slab.any(axis=0) for slab in slabs]
        )
        return Mask.from_array(voxels, self.acquired, (first, *start[1:]))
