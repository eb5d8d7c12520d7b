"""The scans that are timed. No model was trained on the cervical patient or on the phantom of this seed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from CervixAutoSegLib import api
from CervixAutoSegLib.dicom.image_writing import Study, write_series
from CervixAutoSegLib.dicom.series import find_series
from CervixAutoSegLib.imaging.files import write_volume
from CervixAutoSegLib.imaging.resampling import resample, resample_mask
from CervixAutoSegLib.output import new_folder
from CervixAutoSegLib.synthesis.phantom import make_phantom, write_phantom
from Testing.benchmarks.speed.fine_model import fine_model

_SEED = 20270102


@dataclass(frozen=True)
class Inputs:
    data: Path
    work: Path

    @cached_property
    def phantom(self):
        return make_phantom(_SEED)

    @property
    def output(self):
        return self.work / "output"

    @property
    def fine_model(self):
        return fine_model(self.data, self.work)

    @property
    def cervical_ct(self):
        return self.data / "ct-cervix-patient" / "CT"

    @property
    def planning_ct(self):
        return self.data / "ct-planning" / "Pelvic-Ref002"

    @property
    def real_dwi(self):
        return self.data / "dwi" / "ProstateX-0000"

    @property
    def study(self):
        """The phantom's CT/, DWI/, reference contours and labels.nii.gz."""

        def write(folder):
            write_phantom(folder, self.phantom)
            write_volume(folder / "labels.nii.gz", self.phantom.anatomy.labels)

        return self._kept("phantom", write)

    def tall_ct(self, slices):
        """512 × 512 at 1 mm, or thicker to hold the pelvis. Beyond that, its end slices repeat."""

        def write(folder):
            ct, slice_mm = self.phantom.ct.volume, max(300 / slices, 1)
            centre, own = ct.grid.corners.mean(axis=0), round(300 / slice_mm)
            pelvis = resample(ct, api.Grid.upright((own, 512, 512), (slice_mm, 1, 1), centre), outside=-1000)
            array = pelvis.array.astype(np.int16)[
                np.clip(np.arange(slices) - (slices - own) // 2, 0, own - 1)
            ]
            tall = api.Volume(array, api.Grid.upright(array.shape, (slice_mm, 1, 1), centre))
            write_series(folder, tall, study=Study(f"tall {slices}", f"TALL-{slices}"))

        return self._kept(f"ct-{slices}", write)

    def cohort(self, patients):
        """The phantom's CT and contours under other IDs, each a Hounsfield unit brighter than the last."""

        def write(folder):
            ct = self.phantom.ct.volume
            for number in range(patients):
                own, study = (
                    api.Volume(ct.array + np.int16(number), ct.grid),
                    Study(str(number), f"P{number}"),
                )
                (series,) = find_series(write_series(folder / str(number) / "CT", own, study=study))
                api.write_rtstruct(folder / str(number) / "RS.dcm", self.phantom.ct_structures, series)

        return self._kept(f"cohort-{patients}", write)

    def structure_set(self, count):
        """On `tall_ct(150)`: the phantom's first five structures, again and again under other names."""

        def write(folder):
            (series,) = find_series(self.tall_ct(150))
            masks = [resample_mask(each.mask, series.grid) for each in self.phantom.ct_structures[:5]]
            structures = [api.Structure(f"Part{number}", masks[number % 5]) for number in range(count)]
            api.write_rtstruct(folder / "RS.dcm", structures, series)

        return self._kept(f"structures-{count}", write) / "RS.dcm"

    def _kept(self, name, write):
        if not (self.work / name).exists():
            with new_folder(self.work / name) as folder:
                write(folder)
        return self.work / name
