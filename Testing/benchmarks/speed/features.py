"""Each feature from files to files, through the API in a running process and through a new command."""

import sys
from functools import partial

from CervixAutoSegLib import api
from CervixAutoSegLib.imaging.files import write_volume
from Testing.benchmarks.speed.timing import COMMAND, cost_of, print_table, seconds_of

_FLOOR = """import sys, torch, SimpleITK as itk
itk.ReadImage(itk.ImageSeriesReader.GetGDCMSeriesFileNames(sys.argv[1]))"""
_LISTING = "import sys, SimpleITK as itk; itk.ImageSeriesReader.GetGDCMSeriesIDs(sys.argv[1])"


def row(label, output, call, arguments, peer):
    ours, theirs = cost_of(*COMMAND, *arguments, output=output), cost_of(*peer, output=output)
    return (
        label,
        seconds_of(call, output=output),
        ours.seconds,
        ours.peak_gb,
        theirs.seconds,
        ours.seconds / theirs.seconds,
    )


def contouring(inputs):
    out, study, fine = inputs.output, inputs.study, inputs.fine_model.folder
    seed = inputs.phantom.dwi_structures[0].mask.centre.round()
    for label, path, keywords, options in (
        ("Cervical CT, 120 slices", inputs.cervical_ct, {}, []),
        ("Planning CT, 163 slices", inputs.planning_ct, {}, []),
        ("Planning CT, 1 mm model", inputs.planning_ct, {"model": fine}, ["--model", fine]),
        ("Phantom CT, 1500 slices", inputs.tall_ct(1500), {}, []),
        ("Real DWI", inputs.real_dwi, {}, []),
        ("Phantom DWI", study / "DWI", {}, []),
        (
            "Phantom DWI, from a click",
            study / "DWI",
            {"seed_lps": seed},
            ["--seed", ",".join(map(str, seed))],
        ),
        (
            "Phantom CT, by guideline",
            study / "CT",
            {"anatomy": study / "labels.nii.gz"},
            ["--anatomy", study / "labels.nii.gz"],
        ),
    ):
        floor = (
            sys.executable,
            "-c",
            _FLOOR,
            api.open_image(path, modalities=["CT", "DWI"]).series.files[0].parent,
        )
        yield row(
            label,
            out,
            partial(api.contour, path, out, **keywords),
            ["contour", path, "-o", out, *options],
            floor,
        )


def others(inputs):
    out, ct = inputs.output, inputs.tall_ct(150)
    for slices in (150, 1500):
        path = inputs.tall_ct(slices)
        listing = sys.executable, "-c", _LISTING, path
        yield row(f"`inspect`, {slices} slices", None, partial(api.inspect, path), ["inspect", path], listing)
    for count in (5, 50):
        drawn, masks = inputs.structure_set(count), inputs.work / f"masks-{count}"
        if not masks.exists():
            api.convert(drawn, ct, masks)
        plastimatch = "plastimatch", "convert", "--referenced-ct", ct
        for label, source, target, options in (
            (
                "masks",
                drawn,
                out,
                ["--input", drawn, "--output-prefix", out, "--prefix-format", "nii.gz", "--xor-contours"],
            ),
            ("RTSTRUCT", masks, out / "RS.dcm", ["--input-prefix", masks, "--output-dicom", out]),
        ):
            arguments = "convert", source, "--image", ct, "-o", target
            call = partial(api.convert, source, ct, target)
            yield row(f"`convert` {count} to {label}", out, call, arguments, [*plastimatch, *options])
    pair = [inputs.work / "masks-5" / "Part0.nii.gz", inputs.work / "drawn.nii.gz"]
    nodal = api.contour_scan(api.open_image(ct).scan, api.open_model("starter-ct")).structures[0].mask
    write_volume(pair[1], api.Volume(nodal.to_array(), nodal.grid), overwrite=True)
    yield row(
        "`compare` two masks",
        None,
        partial(api.compare, *pair),
        ["compare", *pair],
        ["plastimatch", "dice", "--all", *pair],
    )


def main(inputs):
    headings = "API", "Command", "Its GB"
    print_table(("`contour`", *headings, "Importing torch and reading", "Ratio"), contouring(inputs))
    print_table(("", *headings, "SimpleITK or plastimatch", "Ratio"), others(inputs))
    print(f"`--help` takes {cost_of(*COMMAND, '--help').seconds:.2f} s.")
