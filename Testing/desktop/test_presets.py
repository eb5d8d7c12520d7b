"""The four presets, trained briefly on generated archives. Only the last test needs Slicer."""

import pytest

from CervixAutoSegLib import api
from CervixAutoSegLib.synthesis.phantom.archive import write_archive

pytestmark = pytest.mark.slow

SMALL = {"steps": 150, "width": 8, "batch_size": 2, "spacing_mm": 4}
RUNS = {
    "dCTV1": ("definitive", {"steps": 2, "start_from": "starter-ct"}),
    "dCTV2": ("definitive", SMALL),
    "pCTV1": ("post-operative", {"steps": 2, "start_from": "starter-ct"}),
    "GTVp": ("definitive", {"steps": 2, "start_from": "starter-dwi"}),
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("presets")
    write_archive(root / "definitive", 2)
    write_archive(root / "post-operative", 2, post_operative=True)
    return {
        name: api.train(root / archive, root / name, presets=[name], **options).model
        for name, (archive, options) in RUNS.items()
    }


@pytest.mark.parametrize("name", RUNS)
def test_each_preset_finds_its_target_under_drifting_names_and_draws_it(models, name):
    card = models[name].card
    assert card.scores["held-out"][name]["dsc"]["mean"] > 0.5
    assert (card.training["cases"], len(card.training["held_out_cases"])) == (1, 1)
    assert "generated phantoms, for practice only" in card.standing


def test_their_models_run_from_the_panel_and_the_user_states_the_intent(desktop, models):
    for series, names in (("DWI", ["GTVp"]), ("CT", ["dCTV1", "dCTV2", "pCTV1"])):
        desktop.open_series("PHANTOM-000", series)
        for name in names:
            desktop.add_model(models[name].folder)
            assert models[name].card.standing in desktop.read("standingLabel", "text")
            assert desktop.contour().startswith("Done")
        assert list(desktop.masks()) == names
    desktop.close_scene_but_keep_an_idle_worker()
    desktop.open_series("PHANTOM-000", "CT")
    assert desktop.read("modelCombo", "currentIndex") == -1
