import numpy as np
import pytest
import torch

from CervixAutoSegLib.models.card import vbnet_widths
from CervixAutoSegLib.networks import fused, streamed
from CervixAutoSegLib.networks.predictor import Predictor
from CervixAutoSegLib.networks.unet import UNet
from CervixAutoSegLib.networks.vbnet import VBNet

CPU = torch.device("cpu")
NETWORKS = {
    "vbnet": lambda: VBNet((8, 8, 16, 16, 16), 2),
    "unet-2d": lambda: UNet((4,) * 6, 2, dimensions=2),
    "unet-3d": lambda: UNet((4,) * 6, 2, dimensions=3),
}


def trained_looking(kind):
    """With statistics far from the initial ones, or folding them would change nothing."""
    torch.manual_seed(0)
    network = NETWORKS[kind]()
    for name, tensor in network.state_dict().items():
        if ".norm." in name and tensor.is_floating_point():
            tensor.uniform_(0.5, 1.5)
    return network.eval()


def test_the_vbnet_has_the_papers_two_million_parameters():
    assert sum(each.numel() for each in VBNet((16, 32, 64, 128, 256), 1).parameters()) == pytest.approx(
        2e6, rel=0.1
    )


@pytest.mark.parametrize("kind", NETWORKS)
def test_the_tuned_pass_equals_the_plain_one(kind):
    network, image = trained_looking(kind), torch.randn(64, 64, 64)
    with torch.no_grad():
        plain = network(image[None, None])[0].numpy()
    tuned = Predictor(network, CPU, torch.float32)(image.numpy(), [1, 0])
    assert plain.std() > 0.01
    np.testing.assert_allclose(tuned[::-1], plain, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("by_onednn", [True, False], ids=["oneDNN", "as on a GPU"])
@pytest.mark.parametrize(
    ("width", "shape", "slices"), [(16, (48, 16, 48), 4), (4, (32, 48, 16), 12), (6, (16,) * 3, 99)]
)
def test_slabs_of_any_thickness_leave_no_seam(monkeypatch, by_onednn, width, shape, slices):
    monkeypatch.setattr(streamed, "CPU_SLAB_VOXELS", slices * shape[1] * shape[2])
    if not by_onednn:
        monkeypatch.setattr(fused, "has_onednn", lambda _: False)
    monkeypatch.setitem(NETWORKS, "vbnet", lambda: VBNet(vbnet_widths(width), 3))
    network, image = trained_looking("vbnet"), torch.randn(shape)
    with torch.no_grad():
        plain = network(image[None, None])[0].numpy()
    np.testing.assert_allclose(
        Predictor(network, CPU, torch.float32)(image.numpy(), [2]), plain[2:], rtol=1e-5, atol=1e-4
    )


@pytest.mark.parametrize(("kind", "reaches_other_slices"), [("unet-2d", False), ("unet-3d", True)])
def test_only_the_3d_unet_looks_beyond_a_slice(kind, reaches_other_slices):
    predictor, image = (
        Predictor(trained_looking(kind), CPU, torch.float32),
        np.zeros((64, 64, 64), np.float32),
    )
    before = predictor(image, [0])
    image[20] = 5
    changed = np.flatnonzero((predictor(image, [0]) != before).any(axis=(0, 2, 3)))
    assert 20 in changed
    assert (len(changed) > 1) == reaches_other_slices
