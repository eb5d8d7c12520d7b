"""Prints the seconds that MONAI or OpenVINO takes for a network and an image that `network.py` saved."""

import sys

import torch

from Testing.benchmarks.speed.timing import seconds_of


def by_monai(network, image):
    from monai.inferers import sliding_window_inference

    with torch.inference_mode():
        return seconds_of(
            lambda: sliding_window_inference(image, (96,) * 3, 1, network, overlap=0.25), runs=1
        )


def by_openvino(network, image, precision):
    sys.modules["openvino_telemetry"] = None  # Without it, OpenVINO sends nothing.
    import openvino

    converted = openvino.convert_model(network, example_input=image, input=list(image.shape))
    compiled = openvino.compile_model(converted, "CPU", {"INFERENCE_PRECISION_HINT": precision})
    return seconds_of(lambda: compiled(image.numpy()))


if __name__ == "__main__":
    peer, _, precision = sys.argv[1].partition("-")
    saved = torch.load(sys.argv[2], weights_only=False)
    print(by_monai(*saved) if peer == "monai" else by_openvino(*saved, precision))
