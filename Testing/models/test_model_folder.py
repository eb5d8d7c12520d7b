import json
import shutil
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.models.catalogue import STARTERS, fitting_models, list_models, open_model, preselected
from CervixAutoSegLib.models.weights import load_networks, predictors_of, save_model
from CervixAutoSegLib.training.starters import ct_card, dwi


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STARTERS / "starter-ct", tmp_path / "model")


def edit_card(folder, change):
    card = json.loads((folder / "card.json").read_text(encoding="utf-8"))
    change(card)
    (folder / "card.json").write_text(json.dumps(card))


def test_a_model_saved_again_is_the_same_model(tmp_path):
    model = open_model("starter-dwi")
    save_model(tmp_path, model.card, load_networks(model))
    assert open_model(tmp_path) == model


@pytest.mark.parametrize("recipe", [ct_card.CARD, dwi.CARD], ids=lambda card: card.name)
def test_each_starter_is_what_its_recipe_describes(recipe):
    card = preselected(fitting_models(recipe.modality, list_models())).card
    assert replace(card, training={}, scores={}, half_precision_dice=None) == replace(recipe, training={})
    assert card.training.items() >= recipe.training.items()


def test_the_shipped_weights_stay_under_20_mb():
    assert 0 < sum(file.stat().st_size for file in STARTERS.rglob("*.safetensors")) < 20e6


@pytest.mark.parametrize("measured", [None, 0.99])
def test_half_precision_needs_a_measured_agreement(folder, measured):
    edit_card(folder, lambda card: card.update(half_precision_dice=measured))
    assert predictors_of(open_model(folder))["fine"].dtype == torch.float32


def test_a_folder_of_format_1_opens_with_the_behaviour_that_it_had(folder):
    assert json.loads((folder / "card.json").read_bytes())["format_version"] == 1
    card = open_model(folder).card
    assert (card.least_agreement, card.extent_mm, card.search, card.roster) == (0.5, (0, 0, 0), "axis", None)
    assert all(target.tidied for target in card.targets)


def test_a_card_saved_by_notepad_opens(folder):
    card = folder / "card.json"
    card.write_text(card.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert open_model(folder) == open_model("starter-ct")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda card: card.update(format_version=3), "needs a newer CervixAutoSeg"),
        (lambda card: card.update(format_version="1"), "format_version must be a number"),
        (lambda card: card["targets"][1].update(roi_type="organ."), "roi_type"),
        (lambda card: card.pop("targets"), "lacks 'targets'"),
        (lambda card: card.update(recipe="transformer"), "recipe 'transformer' is unknown"),
        (lambda card: card.update(window=[[390, -1], [-310, 1]]), "window must rise"),
        (lambda card: card.update(half_precision_dice="high"), "half_precision_dice"),
        (lambda card: card["targets"][0].update(smallest_part_ml="five"), "smallest_part_ml"),
        (lambda card: card["targets"][0].update(colour=[300, 0]), "colour"),
        (lambda card: card["landmarks"][0].update(beyond="left"), "beyond"),
        (lambda card: card["networks"][1].update(spacing_mm=[2, 0, 2]), "spacing_mm"),
        (lambda card: card["networks"][1].update(widths=[10**6] * 5), "widths"),
        (lambda card: card["networks"][1].update(widths=[8] * 5), "does not hold the networks"),
    ],
)
def test_a_wrong_card_is_refused_with_its_cause(folder, change, cause):
    edit_card(folder, change)
    with pytest.raises(InputError, match=cause):
        load_networks(open_model(folder))


def poison(path):
    tensors = load_file(path)
    save_file(
        {name: each * torch.nan if "head" in name else each.clone() for name, each in tensors.items()}, path
    )


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("card.json", lambda path: path.unlink(), "has no card.json"),
        ("card.json", lambda path: path.write_text("[1, 2"), "not a usable model card"),
        ("card.json", lambda path: path.write_text("[1, 2]"), "not a usable model card"),
        ("weights.safetensors", lambda path: path.unlink(), "has no weights"),
        ("weights.safetensors", lambda path: path.write_bytes(path.read_bytes()[:-9]), "is damaged"),
        ("weights.safetensors", poison, "not numbers"),
    ],
)
def test_a_damaged_file_is_named(folder, file, damage, cause):
    damage(folder / file)
    with pytest.raises(InputError, match=cause):
        load_networks(open_model(folder))
