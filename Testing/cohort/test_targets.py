import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from CervixAutoSegLib.cohort.splits import folds, held_out
from CervixAutoSegLib.cohort.targets import Wanted
from CervixAutoSegLib.errors import InputError
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask

GRID = Grid.upright((12, 4, 4), 1)


def on_slices(*numbers):
    array = np.zeros(GRID.shape, dtype=bool)
    array[list(numbers)] = True
    return Mask.from_array(array, GRID)


def drawn(*names):
    return {name: on_slices(number) for number, name in enumerate(names)}


@pytest.mark.parametrize(
    ("typed", "names", "parts"),
    [
        ("CTV_LN", ["PTV_LN", "ctv ln"], ("ctv ln",)),
        ("CTV1", ["CTV11", "CTV 1", "CTV1+5"], ("CTV 1",)),
        ("CTV1", ["CTV11", "CTV1_old", "CTV"], None),
        ("Femur_L", ["Femur_R", "Lt femur"], ("Lt femur",)),
        ("Bladder", ["Vessie"], ("Vessie",)),
        ("Bladder=BLD", ["Vessie", "BLD"], ("BLD",)),  # The user's word comes before a synonym.
        ("Nodes=CTVn_*", ["ctvn_4500", "PTVn_4500"], ("ctvn_4500",)),
        ("Nodes=CTV[1]*", ["CTV1"], None),
        ("Nodes=LN_L + LN_R", ["LN left", "LN right"], ("LN left", "LN right")),
        ("Nodes=LN_L + LN_R", ["LN left"], None),  # Half a target would teach that the other half is none.
        ("PTV=PTV+5", ["PTV+5", "5"], ("PTV+5",)),
    ],
)
def test_which_names_stand_for_a_target(typed, names, parts):
    found = Wanted.parse(typed).among(drawn(*names))
    assert (found and found[0]) == parts


def test_two_names_that_fit_are_refused_unless_they_are_the_same_voxels():
    wanted = Wanted.parse("CTV=CTV_old")
    with pytest.raises(InputError, match='"CTV", "CTV_old" all fit'):
        wanted.among(drawn("CTV", "CTV_old"))
    assert wanted.among({"CTV": on_slices(1), "CTV_old": on_slices(1)})[0] == ("CTV",)


def test_label_values_are_joined():
    _, mask = Wanted.parse("Both=1,2").among(drawn("1", "2", "12"), is_label_map=True)
    assert mask.same_voxels(on_slices(0, 1))


def test_a_structure_drawn_on_every_other_slice_is_refused_and_one_in_two_parts_is_not():
    with pytest.raises(InputError, match="skips slices"):
        Wanted("CTV").among({"CTV": on_slices(0, 2, 4, 6)})
    assert Wanted("CTV").among({"CTV": on_slices(0, 1, 6, 7)})


@given(st.sets(st.text(max_size=5), min_size=2, max_size=40), st.floats(0.01, 0.9), st.integers(0, 9))
def test_a_split_has_both_sides_and_ignores_the_order_of_the_files(patients, share, seed):
    tested = held_out(patients, share, seed)
    assert set() < tested < patients
    assert abs(len(tested) - share * len(patients)) <= 1
    assert tested == held_out(sorted(patients, reverse=True) * 2, share, seed)
    assert not tested & held_out(patients, share, seed, never=tested)


def test_an_archive_that_grows_keeps_most_of_its_held_out_patients():
    before, after = (held_out(map(str, range(count)), 0.2, 0) for count in (200, 220))
    assert len(before & after) >= 36


def test_each_splitting_puts_every_patient_in_one_fold():
    patients = list(map(str, range(98)))
    first, second, ninths = (folds(patients, count, 0, n) for n, count in enumerate((3, 3, 9)))
    assert [len(each) for each in first] == [33, 33, 32]  # Kano's counts
    assert [len(each) for each in ninths] == [11] * 8 + [10]
    assert set().union(*first) == set().union(*ninths) == set(patients)
    assert first != second
