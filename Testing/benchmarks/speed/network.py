"""CT contouring at 1 mm beside MONAI's sliding window, OpenVINO and the processor's peak."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import torch
from torch.utils.flop_counter import FlopCounterMode

from CervixAutoSegLib import api
from CervixAutoSegLib.contouring import cascade
from CervixAutoSegLib.evaluation.metrics import dice
from CervixAutoSegLib.models.weights import load_networks, new_networks, predictors_of
from CervixAutoSegLib.networks.hardware import has_bfloat16
from Testing.benchmarks.speed.timing import print_table, seconds_of


def plainly(scan, model):
    """The contours of eager float32 networks in one pass each, and the image that the fine one saw."""
    networks, seen = load_networks(model).eval(), []

    @torch.inference_mode()
    def run(network, image, outputs):
        seen.append(image)
        return network(torch.from_numpy(image)[None, None])[0, outputs].numpy()

    with patch.object(cascade, "predictors_of", lambda _: {k: partial(run, v) for k, v in networks.items()}):
        return api.contour_scan(scan, model).structures[0].mask, seen[-1]


def peak_gflops(dtype):
    """The better of a large matrix product and a wide convolution."""
    square = torch.randn(2048, 2048, dtype=dtype)
    features, kernel = (
        torch.randn(shape, dtype=dtype).to(memory_format=torch.channels_last_3d)
        for shape in ((1, 128, 32, 34, 34), (128, 128, 3, 3, 3))
    )
    works = partial(torch.mm, square, square), partial(torch.conv3d, features, kernel)
    return max(gflop_of(work) / seconds_of(work, runs=15) for work in works)


def gflop_of(work):
    with FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops() / 1e9


def peer_seconds(name, file, *, huge_pages=False):
    """In a process of its own, without this library's settings for memory."""
    environment = os.environ | {"THP_MEM_ALLOC_ENABLE": str(int(huge_pages))}
    line = [sys.executable, "-m", f"{__package__}.peers", name, file]
    return float(subprocess.check_output(line, env=environment).split()[-1])


def rows_of(name, scan, model, peaks, file):
    plain, image = plainly(scan, model)
    torch.save((load_networks(model)["fine"].eval(), torch.from_numpy(image)[None, None]), file)
    monai = [peer_seconds("monai", file, huge_pages=each) for each in (False, True)]
    with torch.device("meta"):
        gflop = gflop_of(partial(new_networks(model.card.networks)["fine"], torch.empty(1, 1, *image.shape)))
    for precision, peak in peaks.items():
        own = replace(model, card=replace(model.card, half_precision_dice=float(precision == "bf16")))
        whole = seconds_of(partial(api.contour_scan, scan, own))
        alone = seconds_of(partial(predictors_of(own)["fine"], image, [0]))
        yield (
            f"{name}, {' × '.join(map(str, image.shape[::-1]))}",
            precision,
            whole,
            *(f"{each:.1f} ({each / whole:.0f}×)" for each in monai),
            f"{dice(plain, api.contour_scan(scan, own).structures[0].mask):.4f}",
            alone,
            peer_seconds(f"openvino-{precision}", file),
            f"{gflop / alone / peak:.0%}, {gflop / whole / peak:.0%}",
        )


def main(inputs):
    model, peaks = inputs.fine_model, {"f32": peak_gflops(torch.float32)}
    if has_bfloat16(torch.device("cpu")):
        peaks = {"bf16": peak_gflops(torch.bfloat16)} | peaks
    print(f"Peak GFLOP/s: {', '.join(f'{each:.0f} in {name}' for name, each in peaks.items())}\n")
    scans = {
        "Cervical CT": inputs.cervical_ct,
        "Planning CT": inputs.planning_ct,
        "Phantom": inputs.tall_ct(150),
    }
    headings = ("Scan and region", "", "Contouring", "MONAI", "MONAI, huge pages", "DSC with the plain pass")
    print_table(
        (*headings, "Fine network", "OpenVINO", "Of the peak: network, contouring"),
        (
            row
            for name, path in scans.items()
            for row in rows_of(
                name, api.open_image(path).scan, model.placed(on_cpu=True), peaks, inputs.work / "peer.pt"
            )
        ),
    )
    if not torch.cuda.is_available():
        print("There is no GPU, so none was timed.")
        return
    volumes = {name: api.open_image(path).scan for name, path in scans.items()}
    on_gpu = ((name, seconds_of(partial(api.contour_scan, scan, model))) for name, scan in volumes.items())
    print_table(("Scan", f"Contouring on {torch.cuda.get_device_name()}"), on_gpu)
