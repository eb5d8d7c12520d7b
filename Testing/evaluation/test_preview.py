import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from CervixAutoSegLib.evaluation.preview import draw_preview, save_preview
from CervixAutoSegLib.evaluation.sections import choose_sections
from CervixAutoSegLib.imaging.grid import Grid
from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegLib.imaging.structure import Structure
from CervixAutoSegLib.imaging.volume import Volume

RED = (255, 0, 0)
UPRIGHT = Grid.upright((40, 40, 40), (4, 4, 4))
SAGITTAL = Grid(UPRIGHT.shape, UPRIGHT.affine[[2, 0, 1, 3]] * [[-1], [1], [-1], [1]])


def ball_at(centre, grid):
    points = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))
    inside = np.linalg.norm(points - centre, axis=-1) < 15
    return Scan(Volume(inside * 200, grid), "CT"), Mask.from_array(inside, grid)


def panels_of(preview):
    """Three arrays: the scans' grey has no blue tint, as the background has."""
    pixels = np.asarray(preview).astype(int)
    parts, _ = ndimage.label((pixels != pixels[0, 0]).any(axis=-1))
    boxes = [box for box in ndimage.find_objects(parts) if box[0].stop - box[0].start > 100]
    return [pixels[box] for box in sorted(boxes, key=lambda box: box[1].start)]


def middle_of(found):
    places = np.argwhere(found)
    return (places.min(axis=0) + places.max(axis=0)) / 2


def is_red(panel):
    return (panel[..., 0] > 200) & (panel[..., 1] < 60)


@pytest.mark.parametrize("grid", [UPRIGHT, SAGITTAL])
def test_planes_are_hung_upright_however_the_scan_is_stored(grid):
    scan, mask = ball_at((60, -60, 60), grid)  # in the left, front, top corner
    structures = [Structure("GTVp", mask, colour=RED)]
    assert [each.sides for each in choose_sections(grid, structures, 900, 300)] == ["RL", "RL", "AP"]
    panels = panels_of(draw_preview(scan, structures))
    for panel, on_the_right in zip(panels, (True, True, False), strict=True):
        row, column = middle_of(ndimage.binary_opening(panel[..., 1] > 160, iterations=5))
        assert (row < panel.shape[0] / 2, column > panel.shape[1] / 2) == (True, on_the_right)
        assert middle_of(is_red(panel)) == pytest.approx((row, column), abs=1.5)


def test_planes_pass_through_a_structure_that_avoids_its_own_centre():
    scan, left = ball_at((50, 0, 0), UPRIGHT)
    both = Mask.from_array(left.to_array() | left.to_array()[..., ::-1], UPRIGHT)
    panels = panels_of(draw_preview(scan, [Structure("CTV", both, colour=RED)]))
    assert [is_red(panel).any() for panel in panels] == [True] * 3


def test_a_reference_is_dashed():
    scan, mask = ball_at((0, 0, 0), UPRIGHT)
    axial = panels_of(draw_preview(scan, [], references=[Structure("CTV", mask, colour=RED)]))[0]
    assert ndimage.label(axial[..., 0] - axial[..., 1] > 60, np.ones((3, 3)))[1] > 15


def test_a_long_legend_and_caption_stay_within_the_picture():
    scan, mask = ball_at((0, 0, 0), UPRIGHT)
    many = [Structure(f"Шейка матки {number}", mask) for number in range(40)]
    short, long = (
        np.asarray(draw_preview(scan, each, caption=caption))
        for each, caption in ((many[:1], "Brief."), (many, "Costs more than it says. " * 200))
    )
    assert len(long) > len(short) + 300
    assert (long[-3:] == long[0, 0]).all()
    assert (long[:, -3:] == long[0, 0]).all()


def test_a_scan_without_structures_is_shown(tmp_path):
    scan, _ = ball_at((0, 0, 0), UPRIGHT)
    save_preview(tmp_path / "a.png", draw_preview(scan, [Structure("Empty", Mask.empty(UPRIGHT))]))
    assert (np.asarray(Image.open(tmp_path / "a.png"))[..., 0] > 215).mean() > 0.01
