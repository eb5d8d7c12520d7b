import csv
import json
import re
import subprocess
import sys
import time

import pytest

from CervixAutoSegLib import api
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.volume import Volume
from Testing.archives import GRID, NAME, add_series, add_set, balls, dicom_archive, file_archive
from Testing.conftest import REPOSITORY

TARGETS = ("--target", "Bright=BRIGHT_old", "--target", "Dark")
SMALL = ("--recipe", "vbnet", *TARGETS, "--width", 8, "--batch-size", 2)
STEPS = ("--steps", 80)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    root = dicom_archive(tmp_path_factory.mktemp("archive"), 11)
    (root / f"{NAME} 10" / "CT" / "CT0003.dcm").write_bytes(b"")
    return root


@pytest.fixture(scope="module")
def trained(command, archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "ours"
    done = command("train", archive, *SMALL, *STEPS, "-o", folder)
    assert done.returncode == 0, done.stderr
    return folder, done


def card_in(folder):
    return json.loads((folder / "card.json").read_text(encoding="utf-8"))


def test_a_dry_run_shows_the_cases_and_writes_nothing(command, archive, tmp_path):
    done = command("train", archive, *SMALL, "-o", tmp_path / "ours", "--dry-run")
    for line in (
        "Found 10 usable CT cases of 10 patients.",
        'Bright: "Bright" in 5, "BRIGHT_old" in 5',
        'Dark: "Dark" in 6; unknown in 4',
        "P10, RS.dcm: CT0003.dcm is damaged",
        "7 to learn from, 3 held out",
    ):
        assert line in done.stdout
    assert (done.returncode, list(tmp_path.iterdir())) == (0, [])


def test_a_model_learns_and_its_folder_holds_its_scores_and_no_patient(trained):
    folder, done = trained
    card, page = card_in(folder), (folder / "report.html").read_text(encoding="utf-8")
    assert [path.name for path in folder.parent.iterdir()] == ["ours"]  # The cache held images.
    assert sorted(path.name for path in folder.iterdir()) == [
        "card.json",
        "report.html",
        "weights.safetensors",
    ]
    for target, own in card["scores"]["held-out"].items():
        assert own["dsc"]["mean"] > 0.8
        assert f"{target} {own['dsc']['mean']:.2f} in {own['cases']}" in card["standing"]
        assert f"{own['dsc']['median']:.3f}" in page
    assert card["standing"] in done.stdout
    text = re.sub(r'src="data:image/png;base64,[^"]+"', "PICTURE", page) + json.dumps(card)
    assert text.count("PICTURE") == 5  # box plots, three cases and the curves
    assert not re.search(rf"{NAME}|\bP\d|src=|href=", text)


def test_its_contours_carry_its_standing_and_another_anatomy_is_refused(trained, tmp_path):
    folder, (image, bright, _) = trained[0], balls(50)
    add_series(tmp_path / "CT", "new", image)
    first, _ = api.contour(tmp_path / "CT", tmp_path / "out", model=folder).contours.structures
    assert api.measure(bright, first.mask).dsc > 0.8
    assert card_in(folder)["standing"] in first.provenance
    with pytest.raises(api.InputError, match="found none of its targets"):
        api.contour_scan(api.Scan(Volume(image.array.clip(20, 60), GRID), "CT"), api.open_model(folder))


def test_evaluate_gives_the_cards_scores_and_sets_the_training_patients_apart(
    command, archive, trained, tmp_path
):
    done = command("evaluate", archive, "--model", trained[0], "-o", tmp_path)
    result = json.loads((tmp_path / "result.json").read_text())
    assert "Warning: 7 of 10 patients were in the model's training set" in done.stderr
    assert result["summary"] == card_in(trained[0])["scores"]["held-out"]
    assert result["summary_of_training_patients"]["Bright"]["cases"] == 7
    assert {each["patient"] for each in result["left_out"]} >= {"P10"}
    assert not any(NAME in path.read_text(encoding="utf-8") for path in tmp_path.iterdir())


def test_evaluate_keeps_text_as_text_and_a_miss_out_of_the_averages(trained, tmp_path):
    hostile = "=1+1<script>"
    for patient, seed, limit in ((hostile, 60, 1000), ("Müller-7", 61, 60)):
        image, bright, _ = balls(seed)
        series = add_series(tmp_path / f"new/{seed}", patient, Volume(image.array.clip(-limit, limit), GRID))
        add_set(tmp_path / f"new/{seed}.dcm", series, {"Licht": bright})
    result = api.evaluate(tmp_path / "new", tmp_path / "out", model=trained[0], targets=["bright=Licht"])
    own = result.as_json()["summary"]["Bright"]
    assert (result.warnings, own["cases"], own["missed"]) == ([], 2, 1)
    assert own["dsc_with_misses"]["mean"] == pytest.approx(own["dsc"]["mean"] / 2, abs=1e-4)
    with (tmp_path / "out" / "scores.csv").open(encoding="utf-8-sig") as file:
        rows = {row["patient"]: row["dsc"] for row in csv.DictReader(file)}
    assert (rows.keys(), rows["Müller-7"]) == ({f"'{hostile}", "Müller-7"}, "")
    assert "<script>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_killed_run_resumes_to_the_very_same_weights(command, archive, trained, tmp_path):
    arguments = ["train", archive, *SMALL, *STEPS, "-o", tmp_path / "ours"]
    with subprocess.Popen(
        [sys.executable, "-m", "CervixAutoSegLib", *map(str, arguments)], cwd=REPOSITORY
    ) as run:
        while not list(tmp_path.glob("ours.cache/*.checkpoint")) and run.poll() is None:
            time.sleep(0.05)
        run.kill()
    assert not (tmp_path / "ours").exists()
    assert "Training, resumed" in command(*arguments).stderr
    assert api.open_model(tmp_path / "ours").sha256 == api.open_model(trained[0]).sha256


def test_two_processes_under_torchrun_train_one_model(archive, tmp_path):
    line = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
    line += ["--nproc-per-node", 2, "-m", "CervixAutoSegLib", "train", archive, *SMALL, "--steps", 50]
    done = subprocess.run(
        [*map(str, line), "-o", tmp_path / "ours"],
        capture_output=True,
        text=True,
        cwd=REPOSITORY,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    card = card_in(tmp_path / "ours")
    assert (card["training"]["processes"], done.stdout.count("Found 10")) == (2, 1)
    assert card["scores"]["held-out"]["Bright"]["dsc"]["mean"] > 0.8


def test_going_on_from_a_model_never_scores_on_its_patients(archive, trained, tmp_path):
    options = {"targets": ["Bright=BRIGHT_old"], "steps": 2, "batch_size": 2, "seed": 5}
    result = api.train(archive, tmp_path / "next", start_from=trained[0], cache=tmp_path / "kept", **options)
    card = result.model.card
    assert (
        set() < set(card.training["held_out_cases"]) <= set(card_in(trained[0])["training"]["held_out_cases"])
    )
    assert card.scores["held-out"]["Bright"]["dsc"]["mean"] > 0.75  # after two steps
    assert {path.suffix for path in (tmp_path / "kept").iterdir()} == {".npy"}


def test_an_ensemble_learns_from_files_and_finds_its_target_far_off_centre(tmp_path):
    options = {"recipe": "unet-ensemble", "targets": ["Ball=1"], "steps": 40, "width": 8}
    model = api.train(file_archive(tmp_path / "files", 5), tmp_path / "ours", **options).model
    assert list(model.card.scores["held-out"]["Ball"]["networks"])[-2:] == ["unet-3d-3", "ensemble"]
    image, bright, _ = balls(70, Grid.upright((24, 32, 128), (3, 2, 2), (90, 0, 0)))
    (found,) = api.contour_scan(api.Scan(Volume(image.array.clip(-250) + 250, image.grid)), model).structures
    assert api.measure(bright, found.mask).dsc > 0.6
    with pytest.raises(api.InputError, match="scans other than CT"):
        api.contour_scan(api.Scan(image), model)


@pytest.mark.parametrize(
    ("recipe", "scored_as", "cases"), [("vbnet", "held-out", 2), ("unet-ensemble", "cross-validated", 10)]
)
def test_the_papers_protocols_run_and_say_when_they_were_cut_short(
    archive, tmp_path, recipe, scored_as, cases
):
    options = {"targets": ["Bright=BRIGHT_old"], "steps": 1, "width": 4, "batch_size": 2}
    card = api.train(archive, tmp_path / "ours", recipe=recipe, paper=True, **options).model.card
    assert card.scores[scored_as]["Bright"]["cases"] == cases
    assert re.fullmatch(
        r"\w+'s protocol, with a batch size of 2, cut short at 1 of \d+ steps", card.training["protocol"]
    )


def test_a_taken_output_is_refused_before_any_work(archive, trained):
    with pytest.raises(api.InputError, match="already exists"):
        api.train(archive, trained[0], recipe="vbnet", targets=["Dark"], on_survey=pytest.fail)
