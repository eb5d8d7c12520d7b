"""A model at Ma's 1 mm, to time: starter-ct's fine network, taught its own nodal CTV again at that size."""

import shutil
from dataclasses import replace

from CervixAutoSegLib import api
from CervixAutoSegLib.imaging.files import write_volume
from CervixAutoSegLib.models.catalogue import CARD_FILE
from CervixAutoSegLib.synthesis.phantom import make_phantom

TARGET = "CTVn_Pelvis"
MINUTES = 12


def lessons(data):
    """Not the cervical patient, nor any phantom that is timed."""
    for name in ("ct-planning/Pelvic-Ref002", "ct-planning/Pelvic-Ref005-2mm/ct.nii.gz"):
        yield api.open_image(data / name).scan
    yield api.open_image(data / "anatomy-labels/s0009/ct.nii.gz").scan
    yield make_phantom(1).ct


def fine_model(data, work):
    if not (folder := work / "1-mm").exists():
        starter, cohort = api.open_model("starter-ct"), work / "1-mm-cohort"
        for number, scan in enumerate(lessons(data)):
            mask = api.contour_scan(scan, starter).structures[0].mask
            labels = api.Volume(mask.to_array(), mask.grid)
            for part, volume in (("imagesTr", scan.volume), ("labelsTr", labels)):
                write_volume(cohort / part / f"{number}.nii", volume, overwrite=True)
        base = shutil.copytree(starter.folder, cohort / "base", dirs_exist_ok=True)
        coarse, fine = starter.card.networks
        card = replace(starter.card, networks=(coarse, replace(fine, spacing_mm=(1, 1, 1))))
        (base / CARD_FILE).write_text(card.to_json(), encoding="utf-8")
        api.train(cohort, folder, targets=[f"{TARGET}=1"], start_from=base, minutes=MINUTES, held_out=0)
    return api.open_model(folder)
