"""No GPU is needed: the failures that torch gives on one are raised in its place."""

import pytest
import torch

from CervixAutoSegLib import api
from CervixAutoSegLib.contouring import ensemble
from CervixAutoSegLib.contouring.autocontour import GPU_WAS_FULL
from CervixAutoSegLib.networks.hardware import wherever_it_fits


@pytest.mark.parametrize(
    "failure",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_a_full_gpu_gives_the_cpus_contours_and_a_note(phantom, monkeypatch, failure):
    scan, model = api.Scan(phantom.dwi[800], "DWI"), api.open_model("starter-dwi")
    expected, predictors_of = api.contour_scan(scan, model.placed(on_cpu=True)), ensemble.predictors_of

    def full_unless_on_cpu(model):
        if not model.on_cpu:
            raise failure
        return predictors_of(model)

    monkeypatch.setattr(ensemble, "predictors_of", full_unless_on_cpu)
    contours = api.contour_scan(scan, model)
    assert contours.structures[0].mask.same_voxels(expected.structures[0].mask)
    assert (GPU_WAS_FULL in contours.notes, GPU_WAS_FULL in expected.notes) == (True, False)


def test_torchs_failure_to_get_main_memory_is_a_memory_error():
    with pytest.raises(MemoryError):
        wherever_it_fits(lambda _: torch.empty(2**50), on_cpu=False)


def test_another_failure_is_not_taken_for_a_full_gpu():
    with pytest.raises(RuntimeError, match="must match"):
        wherever_it_fits(lambda on_cpu: on_cpu or torch.ones(2) + torch.ones(3), on_cpu=False)
