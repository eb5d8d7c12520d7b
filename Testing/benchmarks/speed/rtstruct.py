"""RTSTRUCT writing and reading beside rt-utils and plastimatch, and the memory that 50 structures take.

Every tool starts from the series' folder.
Python libraries are timed in a running process, with masks as whole arrays in memory. plastimatch is a
program, so it gets and gives masks as uncompressed files, on a RAM disk where there is one.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rt_utils import RTStructBuilder

from CervixAutoSegLib.dicom.export import write_rtstruct
from CervixAutoSegLib.dicom.image_writing import write_series
from CervixAutoSegLib.dicom.rtstruct import read_rtstruct
from CervixAutoSegLib.dicom.series import find_series
from CervixAutoSegLib.imaging.files import write_volume
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume
from Testing.benchmarks.speed.timing import cost_of, print_table, seconds_of

SPACING_MM = (2.5, 0.98, 0.98)
LOAD = """
import sys
from CervixAutoSegLib.jobs.images import open_image
from CervixAutoSegLib.jobs.structure_files import read_structures
image = open_image(sys.argv[1])
assert len(read_structures(sys.argv[2], image)) == 50
"""


def lumpy(grid, centre, radii):
    """An ellipsoid with a wavy surface, its centre and radii in voxels."""
    z, y, x = (
        (axis - at) / radius
        for axis, at, radius in zip(np.ogrid[*map(slice, grid.shape)], centre, radii, strict=True)
    )
    array = np.zeros(grid.shape, bool)
    for number in np.flatnonzero(np.abs(z) < 1):
        array[number] = y[0] ** 2 + x[0] ** 2 < 1 - z[number] ** 2 + 0.15 * np.sin(
            7 * y[0] + z[number]
        ) * np.sin(9 * x[0])
    return array


def blank_ct(folder, slices):
    write_series(
        folder, Volume(np.zeros((slices, 512, 512), np.int16), Grid.upright((slices, 512, 512), SPACING_MM))
    )
    return find_series(folder)[0]


def compare_speed(folder, count):
    ct, masks, ours, theirs = folder / "ct", folder / "masks", folder / "ours.dcm", folder / "theirs.dcm"
    grid = blank_ct(ct, 120).grid
    arrays = {"CTV": lumpy(grid, (60, 256, 190), (34, 42, 24)) | lumpy(grid, (60, 256, 320), (34, 42, 24))}
    arrays |= {
        f"Organ{n}": lumpy(grid, (40 + 5 * n, 150 + 25 * n, 256), (15, 30, 35)) for n in range(1, count)
    }
    for name, array in arrays.items():
        write_volume(masks / f"{name}.mha", Volume(array, grid))
    slices_last = {name: np.ascontiguousarray(np.moveaxis(array, 0, -1)) for name, array in arrays.items()}

    def write():
        (series,) = find_series(ct)
        structures = [Structure(name, Mask.from_array(array, series.grid)) for name, array in arrays.items()]
        write_rtstruct(ours, structures, series, overwrite=True)

    def read():
        return [each.mask.to_array() for each in read_rtstruct(ours, *find_series(ct)).structures]

    def rt_utils_write():
        rtstruct = RTStructBuilder.create_new(str(ct))
        for name, array in slices_last.items():
            rtstruct.add_roi(array, name=name)
        rtstruct.ds.save_as(theirs)

    def rt_utils_read():
        rtstruct = RTStructBuilder.create_from(str(ct), str(ours))
        return [rtstruct.get_roi_mask_by_name(name) for name in arrays]

    def plastimatch(*options):
        line = ["plastimatch", "convert", "--referenced-ct", ct, *options]
        return lambda: subprocess.run(line, capture_output=True, check=True)

    to_dicom = plastimatch("--input-prefix", masks, "--output-dicom", folder / "dicom")
    to_masks = plastimatch("--input", ours, "--output-prefix", folder / "back", "--xor-contours")
    for task, tools in {
        "Write": (write, rt_utils_write, to_dicom),
        "Read": (read, rt_utils_read, to_masks),
    }.items():
        times = [round(1000 * seconds_of(tool)) for tool in tools]
        yield f"{task} {count}", *times, times[0] / min(times[1:])
    assert all(map(np.array_equal, read(), arrays.values()))
    assert len(list((folder / "back").iterdir())) == count
    assert list((folder / "dicom").glob("rtss*"))


def measure_memory(folder):
    """Three structures as large as the body, and 47 organs and targets."""
    series, random = blank_ct(folder / "ct", 300), np.random.default_rng(0)
    shapes = [((150, 256, 256), (400, 170 - 5 * n, 230 - 5 * n)) for n in range(3)]
    shapes += [
        (random.uniform((60, 170, 170), (240, 340, 340)), random.uniform(15, 70, 3)) for _ in range(47)
    ]
    masks = [Mask.from_array(lumpy(series.grid, *shape), series.grid) for shape in shapes]
    write_rtstruct(folder / "rs.dcm", [Structure(f"S{n}", mask) for n, mask in enumerate(masks)], series)
    cost = cost_of(sys.executable, "-c", LOAD, folder / "ct", folder / "rs.dcm", runs=1)
    print(f"50 structures and their 512 × 512 × 300 CT load within {cost.peak_gb:.2f} GB.")


def rows():
    roomy = Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 1e9
    for count in 1, 7:
        with TemporaryDirectory(dir="/dev/shm" if roomy else None) as folder:
            yield from compare_speed(Path(folder), count)


def main(_inputs):
    print_table(("Structures, milliseconds", "Ours", "rt-utils", "plastimatch", "Ratio"), rows())
    with TemporaryDirectory() as folder:
        measure_memory(Path(folder))
