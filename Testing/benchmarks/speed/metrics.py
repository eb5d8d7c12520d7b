"""All our metrics beside MONAI, DeepMind's surface-distance and plastimatch, on the same masks.

Python libraries start from whole arrays in memory, and each finds the surface distances only once.
plastimatch is a program, so it reads uncompressed files, from a RAM disk where there is one.
"""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import SimpleITK
import surface_distance
import torch
from monai.metrics import compute_dice
from monai.metrics.utils import get_edge_surface_distance

from CervixAutoSegLib.dicom.rtstruct import read_rtstruct
from CervixAutoSegLib.evaluation.metrics import DEFAULT_TOLERANCE_MM, measure
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.mask_files import read_masks
from CervixAutoSegLib.jobs.images import choose_series
from Testing.benchmarks.speed.timing import print_table, seconds_of

ORGANS = {"Vescica": "Bladder_DL", "Retto": "Anorectum_DL", "FemoreSinistro": "Femur_Head_L_DL"}


def cases(data):
    folder = data / "ct-planning" / "Pelvic-Ref002"
    found = read_rtstruct(next(folder.glob("RS*.dcm")), choose_series(folder))
    masks = {each.name: each.mask for each in found.structures}
    for manual, automatic in ORGANS.items():
        yield f"{automatic} against manual", masks[manual], masks[automatic]
    ctv, ptv = read_masks(data / "rtstruct" / "rectal-ctv-masks" / "sub_001")
    yield "Pelvic PTV against its CTV", ctv.mask, ptv.mask


def with_ours(a, b, grid):
    return measure(Mask.from_array(a, grid), Mask.from_array(b, grid))


def with_monai(a, b, grid):
    a, b = torch.from_numpy(a), torch.from_numpy(b)
    _, directed, _ = get_edge_surface_distance(a, b, spacing=grid.spacing_mm.tolist(), symmetric=True)
    pooled = torch.cat(directed)
    hd95 = max(each.quantile(0.95) for each in directed)
    within = (pooled <= DEFAULT_TOLERANCE_MM).float().mean()
    return compute_dice(a[None, None], b[None, None]), pooled.max(), hd95, pooled.mean(), within


def with_deepmind(a, b, grid):
    distances = surface_distance.compute_surface_distances(a, b, grid.spacing_mm)
    return (
        surface_distance.compute_dice_coefficient(a, b),
        surface_distance.compute_robust_hausdorff(distances, 100),
        surface_distance.compute_robust_hausdorff(distances, 95),
        surface_distance.compute_average_surface_distance(distances),
        surface_distance.compute_surface_dice_at_tolerance(distances, DEFAULT_TOLERANCE_MM),
    )


def plastimatch_on(arrays, grid, folder):
    files = [folder / "a.mha", folder / "b.mha"]
    for array, file in zip(arrays, files, strict=True):
        image = SimpleITK.GetImageFromArray(array.view("u1"))
        image.SetSpacing(grid.spacing_mm[::-1].tolist())
        SimpleITK.WriteImage(image, file)
    return partial(subprocess.run, ["plastimatch", "dice", "--all", *files], check=True, capture_output=True)


def rows(data):
    with TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as folder:
        for name, reference, test in cases(data):
            arrays, grid = (reference.to_array(), test.to_array()), reference.grid
            tools = [partial(tool, *arrays, grid) for tool in (with_ours, with_monai, with_deepmind)]
            tools.append(plastimatch_on(arrays, grid, Path(folder)))
            times = [round(1000 * seconds_of(tool, runs=3)) for tool in tools]
            yield name, *times, times[0] / min(times[1:])


def main(inputs):
    print_table(("Milliseconds", "Ours", "MONAI", "DeepMind", "plastimatch", "Ratio"), rows(inputs.data))
