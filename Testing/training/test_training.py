from itertools import count

import numpy as np
import pytest
import torch
from torch import nn

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.models.card import NetworkSpec
from CervixAutoSegLib.networks.hardware import channels_last
from CervixAutoSegLib.networks.layers import Normalised
from CervixAutoSegLib.networks.vbnet import VBNet
from CervixAutoSegLib.synthesis.acquisition import Acquisition
from CervixAutoSegLib.synthesis.chance import Chance
from CervixAutoSegLib.synthesis.warping import Warp
from CervixAutoSegLib.training.case import Case, as_bits
from CervixAutoSegLib.training.effort import Effort
from CervixAutoSegLib.training.gradients import dice_and_cross_entropy, dice_loss
from CervixAutoSegLib.training.loop import fit
from CervixAutoSegLib.training.optimiser import Optimiser
from CervixAutoSegLib.training.patches import Sampling, cut_batch
from CervixAutoSegLib.training.team import Team

CPU = Team(torch.device("cpu"))
OUTPUTS = ("Ball_L", "Ball_R")
WINDOW = ((0, 0), (1, 1))


@pytest.fixture(scope="module")
def case():
    """A bright ball on either side, in a 64 mm cube."""
    z, y, x = torch.meshgrid(*[torch.arange(64.0) - 31.5] * 3, indexing="ij")
    balls = {name: z**2 + y**2 + (x - side) ** 2 < 81 for name, side in zip(OUTPUTS, (12, -12), strict=True)}
    return Case(sum(balls.values()).float(), as_bits(balls, OUTPUTS), None, np.ones(3), np.full(3, 31.5))


def batch_of(case, seed, spacing_mm=3, **augmentation):
    spec = NetworkSpec("fine", "vbnet", (8,) * 5, (spacing_mm,) * 3, OUTPUTS)
    return cut_batch(
        [case] * 2, spec, WINDOW, Sampling((16, 16, 32), 2, (3, 3, 3), **augmentation), Chance(seed)
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("spacing_mm", [1.5, 2.5])
def test_labels_follow_the_image_and_left_stays_left(case, seed, spacing_mm):
    scanner = Acquisition(slice_mm=(1, 4), sharpness=(-0.5, 0.5))
    image, labels, _ = batch_of(
        case, seed, spacing_mm, warp=Warp((20, 10, 10), 0.1, 2, 40), acquisition=scanner
    )
    bright, labelled = image[:, 0] > 0.5, labels.any(dim=1)
    assert 2 * (bright & labelled).sum() / (bright.sum() + labelled.sum()) > 0.88
    left, right = (labels[0, side].nonzero()[:, 2].float().mean() for side in (0, 1))
    assert left > right


def test_what_lies_beyond_the_scan_is_unknown(case):
    known = batch_of(case, 0).known
    assert known[..., 8:24].all()
    assert not known[..., :3].any()


def test_the_loss_is_zero_for_the_truth_and_ignores_the_unknown(case):
    _, labels, known = batch_of(case, 0)
    logits = torch.where(labels, 30.0, -30.0)
    assert dice_and_cross_entropy(logits, labels, known) < 0.01
    logits[:, 1] *= -1
    assert dice_and_cross_entropy(logits, labels, known) > 1
    known[:, 1] = False
    assert dice_and_cross_entropy(logits, labels, known) < 0.01


def test_the_papers_loss_is_one_minus_each_images_dice():
    labels, logits = torch.zeros(2, 1, 1, 100, 100), torch.full((2, 1, 1, 100, 100), -30.0)
    labels[0, ..., :50], logits[0, ..., 25:75] = 1, 30  # The second image is rightly empty.
    assert dice_loss(logits, labels, torch.ones_like(labels)) == pytest.approx((0.5 + 0) / 2, abs=1e-3)


def train(case, steps, **options):
    torch.manual_seed(0)
    networks = nn.ModuleDict({"fine": VBNet((8,) * 5, 2)})

    def batches(first_step):
        return ({"fine": batch_of(case, step)} for step in count(first_step))

    fit(networks, batches, Effort(steps=steps, learning_rate=3e-2, checkpoint_seconds=0), CPU, **options)
    return networks["fine"]


class KilledError(Exception):
    pass


def kill(step, *_):
    if step == 50:
        raise KilledError


def test_a_killed_run_resumes_to_the_same_weights_and_learns(case, tmp_path):
    with pytest.raises(KilledError):
        train(case, 100, checkpoint=tmp_path / "checkpoint", report=kill)
    reports = []
    resumed = train(
        case, 100, checkpoint=tmp_path / "checkpoint", report=lambda step, *_: reports.append(step)
    )
    assert min(reports) > 50
    torch.testing.assert_close(resumed.state_dict(), train(case, 100).state_dict())
    image, labels, _ = batch_of(case, 999)
    found = resumed.train()(image) > 0
    assert 2 * (found & labels).sum() / (found.sum() + labels.sum()) > 0.8


def test_a_run_that_diverges_says_so(case):
    networks, batch = nn.ModuleDict({"fine": nn.Conv3d(1, 2, 1)}), batch_of(case, 0)
    broken = {"fine": batch._replace(image=batch.image * torch.inf)}
    with pytest.raises(InputError, match="diverged"):
        fit(networks, lambda _: (broken for _ in count()), Effort(steps=60), CPU)


@pytest.mark.parametrize("shape", [(1, 2, 1), (2, 3, 2), (2, 6, 6), (6, 6, 2), (3, 4, 3)])
def test_mixed_precision_gradients_are_right_on_thin_levels(shape):
    torch.manual_seed(0)
    layer, gradients = channels_last(Normalised(nn.Conv3d(64, 64, 3, padding=1, bias=False))), []
    features, wanted = torch.randn(2, 4, 64, *shape)
    for halved in (False, True):
        layer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=halved):
            (layer(features.contiguous(memory_format=torch.channels_last_3d)) * wanted).sum().backward()
        gradients.append(layer.convolution.weight.grad)
    assert (gradients[0] - gradients[1]).norm() < 0.02 * gradients[0].norm()


@pytest.mark.parametrize("channels", [(8, 64), (64, 8)])
def test_muon_steps_along_the_gradients_orthogonal_factor(channels):
    torch.manual_seed(0)
    network = channels_last(nn.Sequential(nn.Conv3d(1, 1, 1), nn.Conv3d(*channels, 1), nn.Conv3d(1, 1, 1)))
    kernel = network[1].weight
    before, (left, _, right) = kernel.detach().clone(), torch.linalg.svd(torch.randn(kernel.shape[:2]), False)
    kernel.grad = (left * torch.logspace(0, -1.3, 8) @ right).view_as(kernel)
    Optimiser(network, Effort(kernel_rate=0.01)).step(1)
    assert torch.cosine_similarity((before - kernel).flatten(), (left @ right).flatten(), dim=0) > 0.95
    torch.testing.assert_close(kernel.norm(), before.norm())
