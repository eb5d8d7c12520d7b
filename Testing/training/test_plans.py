from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from scipy import ndimage

from CervixAutoSegLib.cohort.survey import survey
from CervixAutoSegLib.contouring.result import no_progress
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.models.card import MA_WINDOW
from CervixAutoSegLib.models.catalogue import open_model
from CervixAutoSegLib.models.weights import load_networks, new_networks
from CervixAutoSegLib.training.clinic.batches import Feed
from CervixAutoSegLib.training.clinic.cutting import kano_patch
from CervixAutoSegLib.training.clinic.fine_tuning import take_over
from CervixAutoSegLib.training.clinic.papers import KANO_VARIANTS
from CervixAutoSegLib.training.clinic.planning import plan_for
from CervixAutoSegLib.training.clinic.run import prepare
from CervixAutoSegLib.training.clinic.settings import settle
from CervixAutoSegLib.training.team import Team
from Testing.archives import add_series, add_set, balls, dicom_archive

ALONE = Team(torch.device("cpu"))
BRIGHT = "Bright=BRIGHT_old"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return dicom_archive(tmp_path_factory.mktemp("archive"), 12)


def settings_of(recipe=None, targets=(), presets=(), start_from=None, **others):
    return settle(
        "ours", recipe, targets, presets, modality=None, b_value=None, start_from=start_from, **others
    )


def planned(archive, *arguments, on_gpu=False, **options):
    settings = settings_of(*arguments, **options)
    return plan_for(settings, survey(archive, settings.targets), on_gpu=on_gpu)


def feed_of(archive, folder, *arguments, **options):
    settings = settings_of(*arguments, **options)
    prepared = prepare(settings, survey(archive, settings.targets), folder, ALONE, no_progress)
    return Feed(prepared.plan, prepared.cases, 0, ALONE)


def test_the_default_recipe_takes_its_voxels_from_the_cohort_and_splits_by_patient(tmp_path):
    for number in range(10):
        image, bright, _ = balls(number)
        series = add_series(tmp_path / f"{number}", f"P{number // 2}", image)
        add_set(tmp_path / f"{number}.dcm", series, {"Bright": bright})
    plan = planned(tmp_path, "vbnet", ["Bright"])
    assert [each.spacing_mm for each in plan.card.networks] == [(5, 5, 5), (3, 2, 2)]
    assert (len(plan.learnt), len(plan.held_out)) == (8, 2)
    assert not {case.patient for case in plan.learnt} & {case.patient for case in plan.held_out}
    assert plan.effort.minutes == 60


def test_mas_protocol_has_the_papers_numbers(archive):
    plan = planned(archive, None, ["dCTV1=Bright,BRIGHT_old", "dCTV2=Dark"], ["dCTV1", "dctv2"], paper=True)
    assert [each.spacing_mm for each in plan.card.networks] == [(5, 5, 5), (1, 1, 1)]
    assert plan.card.window == MA_WINDOW == ((40 - 700 / 2, -1), (40 + 700 / 2, 1))
    assert {(each.patch, each.batch_size, each.share) for each in plan.lessons} == {((96, 96, 96), 6, 1)}
    assert not any(any(vars(each.variation).values()) for each in plan.lessons)
    assert plan.effort.steps * 6 == 3000 * len(plan.learnt)
    assert {plan.effort.pace(step, step / 100) for step in (0, 50, 99)} == {1}
    assert (plan.effort.learning_rate, plan.effort.kernel_rate) == (1e-4, 0)
    kept = [(each.largest_only, each.smallest_part_ml, each.tidied) for each in plan.card.targets]
    assert kept == [(True, 0, False), (False, 5, False)]


def test_a_ctv_keeps_its_sizeable_parts_though_the_archives_are_in_one_piece(archive):
    targets = planned(archive, "vbnet", [BRIGHT, "CTV_LN=Dark"]).card.targets
    assert [each.largest_only for each in targets] == [True, False]


def test_kanos_protocol_gives_every_patient_six_votes_from_networks_that_never_saw_her(archive):
    plan = planned(archive, "unet-ensemble", [BRIGHT], paper=True)
    lessons = {lesson.networks[0]: lesson for lesson in plan.lessons}
    kinds = {each.name: each.architecture for each in plan.networks}
    assert Counter(len(each.cases) for each in plan.lessons) == {8: 12, 10: 6, 11: 12}
    assert len(plan.out_of_fold) == 12
    for patient, names in plan.out_of_fold.items():
        assert [kinds[name] for name in names] == [each.architecture for each in plan.card.networks]
        assert len(set(names)) == 6
        assert not any(case.patient == patient for name in names for case in lessons[name].cases)
    for name, lesson in lessons.items():
        images, epochs = (54 * 64, 5) if kinds[name] == "unet-2d" else (54, 70)
        seen = plan.effort.steps * lesson.share * lesson.batch_size
        assert (lesson.batch_size, seen / (0.75 * images * len(lesson.cases))) == (
            64,
            pytest.approx(epochs, 0.01),
        )
    assert (plan.effort.learning_rate, plan.effort.kernel_rate, plan.effort.plain) == (1e-3, 0, True)


def test_kanos_54_variants_are_scipys_shifts_turns_and_flips(archive, tmp_path):
    feed = feed_of(archive, tmp_path, "unet-ensemble", [BRIGHT], paper=True)
    lesson = feed.plan.lessons[0]
    case = feed.cases[lesson.cases[0], lesson.view]
    own = np.load(case.labels)[0, 32] / 255
    assert len(set(KANO_VARIANTS)) == 54
    for rows, columns, degrees, mirrored in KANO_VARIANTS:
        _, labels, _ = kano_patch(case, lesson, 32, (rows, columns, degrees, mirrored), ALONE.device)
        expected = ndimage.rotate(
            np.roll(np.pad(own, 8), (rows, columns), (0, 1)), -degrees, reshape=False, order=1
        )
        expected = expected[8:-8, 8:-8][:, :: -1 if mirrored else 1]
        np.testing.assert_allclose(labels[0, 0], expected, atol=1e-4)
    assert own.sum() > 100


@pytest.mark.parametrize(("recipe", "network"), [("vbnet", "fine"), ("unet-ensemble", "unet-3d-2")])
def test_varied_labels_stay_on_their_image(archive, tmp_path, recipe, network):
    for by_network in islice(feed_of(archive, tmp_path, recipe, [BRIGHT]).batches(0), 4):
        image, labels, known = by_network[network]
        bright, labelled = (image > 0.36) & known, (labels > 0.5) & known
        assert 2 * (bright & labelled).sum() / (bright.sum() + labelled.sum()) > 0.93


def test_a_target_that_a_case_lacks_is_unknown_and_an_epoch_holds_every_case(archive, tmp_path):
    feed = feed_of(archive, tmp_path, "vbnet", [BRIGHT, "Dark"], batch_size=10)
    known = feed.batch(1, 0).known.flatten(2).any(dim=2)
    lacking = sum("Dark" not in case.outlines for case in feed.plan.learnt)
    assert (len(feed.plan.learnt), known[:, 0].sum(), (~known[:, 1]).sum()) == (10, 10, lacking)
    assert lacking > 0


def test_two_processes_share_out_what_one_would_take_in_two_steps(archive, tmp_path):
    feed = feed_of(archive, tmp_path, "vbnet", [BRIGHT])
    for rank in (0, 1):
        own = replace(feed, team=Team(ALONE.device, rank, 2))
        assert torch.equal(own.batch(1, 0).image, feed.batch(1, rank).image)


@pytest.mark.parametrize(
    ("targets", "mirrored"),
    [([BRIGHT], True), (["Ball_L=Dark"], False), (["Ball_L=Dark", "Ball_R=Bright"], True)],
)
def test_one_side_alone_is_never_mirrored(archive, targets, mirrored):
    assert planned(archive, "vbnet", targets).lessons[1].variation.mirrored == mirrored


def test_a_case_whose_files_vanish_after_the_survey_is_left_out(tmp_path):
    settings = settings_of("vbnet", [BRIGHT], held_out_share=0)
    found = survey(dicom_archive(tmp_path / "archive", 3), settings.targets)
    next(tmp_path.rglob("RS.dcm")).unlink()
    prepared = prepare(settings, found, tmp_path, ALONE, no_progress)
    assert (len(prepared.plan.learnt), len(prepared.survey.left_out)) == (2, 1)


def test_fine_tuning_starts_with_the_starters_own_output_for_the_same_structure(archive):
    starter = open_model("starter-ct")
    settings = settings_of(None, ["Blase=Dark", "dCTV1=Bright"], ["dCTV1"], starter)
    plan = plan_for(settings, survey(archive, settings.targets), on_gpu=False)
    networks, image = new_networks(plan.networks), torch.randn(1, 1, 16, 16, 16)
    take_over(networks, starter, settings.targets)
    assert plan.card.window == starter.card.window
    assert plan.networks[1].outputs == ("dCTV1", "Blase")
    assert starter.card.networks[1].outputs[:2] == ("CTVn_Pelvis", "Bladder")
    torch.testing.assert_close(
        networks["fine"].eval()(image), load_networks(starter)["fine"].eval()(image)[:, :2]
    )


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((None, ["A"]), {}, "Choose a --preset, or a --recipe"),
        (("vbnet",), {}, "--target or --preset"),
        (("vbnet", ["=1"]), {}, "NAME or NAME=ALIAS"),
        (("vbnet", ["A_name_that_is_too_long=1"]), {}, "longer than 16"),
        (("vbnet", ["a", "A"]), {}, "count as the same"),
        (("unet-ensemble", ["A", "B"]), {}, "one target"),
        (("vbnet", [], ["GTV"]), {}, "GTVp is trained as a unet-ensemble on DWI"),
        ((None, [], ["dCTV1", "pCTV1"]), {}, "a model each"),
        ((None, [], ["CTV"]), {}, "no preset 'CTV'"),
        (("vbnet", ["A"]), {"minutes": float("nan")}, "above 0"),
        (("vbnet", ["A"]), {"held_out_share": 20}, "--held-out"),
        (("vbnet", ["A"], [], open_model("starter-dwi")), {}, "needs a vbnet model"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_once(arguments, options, message):
    with pytest.raises(InputError, match=message):
        settings_of(*arguments, **options)
