"""A model that real nnU-Net trains here, used as `--model`."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from CervixAutoSegLib import api
from CervixAutoSegLib.imaging.files import write_volume
from CervixAutoSegLib.imaging.orientation import turned_upright
from Testing.archives import add_series, balls, file_archive
from Testing.conftest import REPOSITORY


@pytest.fixture(scope="module")
def result_folder(tmp_path_factory):
    pytest.importorskip("nnunetv2")
    work = tmp_path_factory.mktemp("nnunet")
    line = [
        sys.executable,
        "-m",
        "Testing.benchmarks.nnunet",
        file_archive(work / "files", 5),
        work,
        "9",
        "12",
    ]
    done = subprocess.run(line, capture_output=True, text=True, cwd=REPOSITORY, check=False)
    assert done.returncode == 0, done.stderr
    return next(work.glob("results/*/*"))


@pytest.fixture
def folder(result_folder, tmp_path):
    return shutil.copytree(result_folder, tmp_path / "Dataset001" / "model")


def edit(path, change):
    fields = json.loads(path.read_text())
    change(fields)
    path.write_text(json.dumps(fields))


@pytest.mark.parametrize("reader", ["SimpleITKIO", "NibabelIOWithReorient"])
def test_the_voxels_are_those_of_nnunets_own_loading_and_reading(folder, tmp_path, reader):
    from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor

    edit(folder / "plans.json", lambda plans: plans.update(image_reader_writer=reader))
    image = turned_upright(balls(9)[0], (-1, 1, -1))
    write_volume(path := tmp_path / "new.nii.gz", api.Volume(image.array.clip(-250) + 250, image.grid))
    predictor = nnUNetPredictor(device=torch.device("cpu"), allow_tqdm=False)
    predictor.initialize_from_trained_model_folder(str(folder), ["all"])
    array, properties = predictor.plans_manager.image_reader_writer_class().read_images([str(path)])
    predictor.predict_single_npy_array(array, properties, output_file_truncated=str(tmp_path / "theirs"))
    theirs = api.open_image(tmp_path / "theirs.nii.gz").scan.volume.array
    ours = api.contour(path, tmp_path / "out", model=folder).contours.structures
    assert np.array_equal(sum(int(each.name[-1]) * each.mask.to_array() for each in ours), theirs)
    assert "accuracy is unknown" in ours[0].provenance


def test_it_is_evaluated_with_a_warning_that_its_patients_are_unknown(result_folder, tmp_path):
    result = api.evaluate(result_folder.parents[2] / "held-out", tmp_path, model=result_folder)
    assert [score.target for score in result.unseen] == ["Label 1", "Label 2"]
    assert max(score.dsc for score in result.unseen) > 0.5
    assert "does not record whom it learnt from" in result.warnings[0]


def test_long_label_names_are_shortened_so_that_they_export(folder, tmp_path):
    labels = {"background": 0, "gluteus_maximus_deep_left": 1, "gluteus_minimus_deep_left": 2}
    edit(folder / "dataset.json", lambda dataset: dataset.update(labels=labels, channel_names={"0": "CT"}))
    image = balls(9)[0]
    add_series(tmp_path / "CT", "P", api.Volume(image.array.clip(-250), image.grid))
    result = api.contour(tmp_path / "CT", tmp_path / "out", model=folder)
    assert [each.name for each in result.model.card.targets] == ["gluteus~eep_left", "gluteu~1eep_left"]
    assert (tmp_path / "out" / "rtstruct.dcm").exists()


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_checkpoint_that_holds_code_is_not_run(folder, tmp_path):
    torch.save(
        {"network_weights": MakesAFolder(tmp_path / "ran")}, folder / "fold_all" / "checkpoint_final.pth"
    )
    with pytest.raises(api.InputError, match="more than weights"):
        api.contour_scan(api.Scan(balls(9)[0], "MR"), api.open_model(folder))
    assert not (tmp_path / "ran").exists()


def name_network(name):
    return lambda plans: plans["configurations"]["3d_fullres"]["architecture"].update(network_class_name=name)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("plans.json", name_network("builtins.print"), "not one of nnU-Net's networks"),
        (
            "plans.json",
            name_network("torch.nn.modules.module.warnings.warn"),
            "not one of nnU-Net's networks",
        ),
        ("plans.json", lambda plans: plans.pop("configurations"), "it lacks 'configurations'"),
        ("dataset.json", lambda dataset: dataset["labels"].update(Third=3), "nnU-Net cannot load"),
        ("dataset.json", lambda dataset: dataset["channel_names"].update({"1": "ADC"}), "takes 2 images"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(folder, file, change, message):
    edit(folder / file, change)
    with pytest.raises(api.InputError, match=message):
        api.contour_scan(api.Scan(balls(9)[0], "MR"), api.open_model(folder))


def test_the_folder_above_names_the_one_to_give(folder):
    with pytest.raises(api.InputError, match="name one of them: model"):
        api.open_model(folder.parent)
