"""How long contouring takes, through the API and the command, beside what it cannot beat or replaces.

Run `python -m Testing.benchmarks.contouring DATA` on an idle machine; DATA holds the unpacked public data.
"""

import subprocess
import sys
import timeit
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from monai.inferers import sliding_window_inference

from CervixAutoSegLib import api
from CervixAutoSegLib.contouring.network_input import normalised, on_working_grid
from CervixAutoSegLib.models.weights import load_networks, predictors_of

RUNS = 3
FLOOR = """import sys, torch, SimpleITK as itk
itk.ReadImage(itk.ImageSeriesReader.GetGDCMSeriesFileNames(sys.argv[1]))"""


def fastest(work):
    return min(timeit.repeat(work, number=1, repeat=RUNS))


def in_float32(model):
    return replace(model, card=replace(model.card, half_precision_dice=None))


def row(label, folder, model, scratch):
    image, numbers = api.open_image(folder, modalities=[model.card.modality]), count()

    def process(*arguments):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    seconds = [
        *(fastest(partial(api.contour_scan, image.scan, each)) for each in (model, in_float32(model))),
        fastest(
            lambda: process(
                "-m", "CervixAutoSegLib", "contour", folder, "-o", scratch / f"{label}{next(numbers)}"
            )
        ),
        fastest(lambda: process("-c", FLOOR, image.series.files[0].parent)),
    ]
    size = " × ".join(map(str, image.scan.volume.grid.shape[::-1]))
    print(f"| {label}, {size} | {' | '.join(f'{each:.2f}' for each in seconds)} |")


def beside_monai(folder, model):
    """The fine network alone, with the same weights, over the box around the contours."""
    scan, spec = api.open_image(folder).scan, model.card.networks[1]
    corners = np.vstack(
        [scan.volume.grid.crop(each.mask.box).corners for each in api.contour_scan(scan, model).structures]
    )
    grid = api.Grid.upright_around(corners, spec.spacing_mm, multiple=16)
    image = normalised(on_working_grid(scan.volume, grid), model.card.window).array
    ours = [
        fastest(partial(predictors_of(each)["fine"], image, [0, 1, 2, 3, 4]))
        for each in (model, in_float32(model))
    ]
    with torch.inference_mode():
        network, batch = load_networks(model)["fine"].eval(), torch.from_numpy(image)[None, None]
        theirs = fastest(partial(sliding_window_inference, batch, (96,) * 3, 1, network, overlap=0.25))
    print(f"\n{grid.shape}: default {ours[0]:.2f} s, float32 {ours[1]:.2f} s, MONAI {theirs:.2f} s")


def main(data):
    ct, dwi, data = api.open_model("starter-ct"), api.open_model("starter-dwi"), Path(data)
    print("| Scan | API | API, float32 | Command | Importing torch and reading |\n|---|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        row("Cervical CT", data / "ct-cervix-patient", ct, Path(scratch))
        row("Planning CT", data / "ct-planning" / "Pelvic-Ref002", ct, Path(scratch))
        row("DWI", data / "dwi" / "ProstateX-0000", dwi, Path(scratch))
    beside_monai(data / "ct-cervix-patient", ct)


if __name__ == "__main__":
    main(*sys.argv[1:])
