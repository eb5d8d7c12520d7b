"""A picture of contours on their scan, in three planes. Pillow draws it, as matplotlib is slow to import."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from CervixAutoSegLib.evaluation.sections import Section, choose_sections
from CervixAutoSegLib.imaging.hounsfield import SOFT_TISSUE_WINDOW_HU, in_hounsfield_units
from CervixAutoSegLib.imaging.scan import Scan
from CervixAutoSegLib.imaging.structure import Colour, Structure
from CervixAutoSegLib.output import new_file

_BACKGROUND, _TEXT, _FAINT_TEXT = "#101216", "#eceff4", "#a3abb8"
_WIDTH, _GAP, _LINE, _MAX_PANEL_HEIGHT, _FONT_SIZE, _SWATCH = 1540, 16, 26, 660, 17, 34  # pixels
_FINER = 2  # outlines are drawn this much larger and then shrunk, which smooths them
_TINT = 34  # of 255
_DASH, _DASH_PERIOD = 6, 10  # points of an outline, which are about a pixel apart
_CAPTION_CHARACTERS, _CAPTION_LINES = 150, 12
_LEGEND_ENTRIES, _NAME_CHARACTERS = 30, 22


@dataclass(frozen=True)
class _Entry:
    """A line of the legend."""

    name: str
    colour: Colour
    is_dashed: bool


def save_preview(path: Path, *previews: Image.Image) -> None:
    """Write previews, one above the other, as one PNG."""
    with new_file(Path(path)) as draft:
        Image.fromarray(np.vstack([*map(np.asarray, previews)])).save(draft, "png", compress_level=1)


def draw_preview(
    scan: Scan, structures: Sequence[Structure], *, references: Sequence[Structure] = (), caption: str = ""
) -> Image.Image:
    """Axial, coronal and sagittal planes through the structures, as a radiologist hangs them."""
    shown = [(each, _entry(each, False)) for each in structures if not each.mask.is_empty]
    shown += [(each, _entry(each, True)) for each in references if not each.mask.is_empty]
    sections = choose_sections(
        scan.volume.grid, [each for each, _ in shown], _WIDTH - 4 * _GAP, _MAX_PANEL_HEIGHT
    )
    pictures = [section.of_volume(scan.volume) for section in sections]
    low, high = _window(scan, pictures)
    below = _legend_and_caption([entry for _, entry in shown], caption)
    top = len(pictures[0]) + 2 * _GAP
    preview = Image.new("RGB", (_WIDTH, top + below.height), _BACKGROUND)
    preview.paste(below, (0, top))
    left = (_WIDTH - sum(each.shape[1] for each in pictures) - 2 * _GAP) // 2
    for section, picture in zip(sections, pictures, strict=True):
        grey = np.nan_to_num((picture - low) * (255 / (high - low))).clip(0, 255).astype(np.uint8)
        panel = Image.fromarray(grey).convert("RGB")
        for structure, entry in shown:
            _draw_outline(panel, section.of_mask(structure.mask), entry)
        _annotate(panel, section)
        preview.paste(panel, (left, _GAP))
        left += panel.width + _GAP
    return preview


def _entry(structure: Structure, is_reference: bool) -> _Entry:
    """References are paler, so that their dashes show on a contour of the same colour."""
    red, green, blue = (round(each + 0.6 * is_reference * (255 - each)) for each in structure.colour)
    name = " ".join(structure.name.split())
    name = name if len(name) <= _NAME_CHARACTERS else name[: _NAME_CHARACTERS - 1] + "…"
    return _Entry(name, (red, green, blue), is_reference)


def _window(scan: Scan, pictures: Sequence[NDArray[np.float32]]) -> tuple[float, float]:
    values = np.concatenate([picture[np.isfinite(picture)] for picture in pictures])
    if in_hounsfield_units(scan) or not values.size:
        return SOFT_TISSUE_WINDOW_HU
    low, high = np.percentile(values, (0.5, 99.8))
    return low, high if high > low else low + 1


def _draw_outline(
    panel: Image.Image, cut: tuple[NDArray[np.float32], tuple[int, int]], entry: _Entry
) -> None:
    share, corner = cut
    if share.max(initial=0) <= 0.5:
        return
    if not entry.is_dashed:
        panel.paste(entry.colour, corner, Image.fromarray((share > 0.5) * np.uint8(_TINT)))
    stencil = Image.new("L", (_FINER * share.shape[1], _FINER * share.shape[0]))
    pen = ImageDraw.Draw(stencil)
    for line in contour_generator(z=np.pad(share, 1), line_type="Separate").lines(0.5):
        points = (np.asarray(line) - 0.5) * _FINER
        dashes = (points[first : first + _DASH] for first in range(0, len(points), _DASH_PERIOD))
        for stroke in dashes if entry.is_dashed else [points]:
            pen.line(stroke.ravel().tolist(), 255, width=4 if entry.is_dashed else 5)
    panel.paste(entry.colour, corner, stencil.reduce(_FINER))


def _annotate(panel: Image.Image, section: Section) -> None:
    pen = ImageDraw.Draw(panel)
    for place, text, anchor in (
        ((_GAP / 2, _GAP), section.title, "lm"),
        ((_GAP / 2, panel.height / 2), section.sides[0], "lm"),
        ((panel.width - _GAP / 2, panel.height / 2), section.sides[1], "rm"),
    ):
        pen.text(place, text, _TEXT, _font(), anchor, stroke_width=2, stroke_fill="black")


def _legend_and_caption(entries: Sequence[_Entry], caption: str) -> Image.Image:
    lines = [line for part in caption.splitlines() for line in textwrap.wrap(part, _CAPTION_CHARACTERS)]
    if len(lines) > _CAPTION_LINES:
        lines[_CAPTION_LINES - 1 :] = ["…"]
    strip = Image.new("RGB", (_WIDTH, _LINE * (len(lines) + _LEGEND_ENTRIES)), _BACKGROUND)
    pen, left, middle = ImageDraw.Draw(strip), _GAP, _LINE // 2
    for entry in _listed(entries):
        width = _SWATCH + round(_font().getlength(entry.name)) + 3 * _GAP
        if left + width > _WIDTH:
            left, middle = _GAP, middle + _LINE
        for start in range(left, left + _SWATCH, 12):
            pen.line((start, middle, start + (7 if entry.is_dashed else 12), middle), entry.colour, width=3)
        pen.text((left + _SWATCH + _GAP, middle), entry.name, _TEXT, _font(), "lm")
        left += width
    for line in lines:
        middle += _LINE
        pen.text((_GAP, middle + _GAP // 2), line, _FAINT_TEXT, _font(), "lm")
    return strip.crop((0, 0, _WIDTH, middle + _LINE + _GAP // 2))


def _listed(entries: Sequence[_Entry]) -> list[_Entry]:
    named = [each for each in entries if not each.is_dashed] or entries
    listed = list(named[:_LEGEND_ENTRIES])
    if len(named) > _LEGEND_ENTRIES:
        listed.append(_Entry(f"and {len(named) - _LEGEND_ENTRIES} more", (102, 102, 102), False))
    if len(named) < len(entries):
        listed.append(_Entry("Reference", (230, 230, 230), True))
    return listed


@cache
def _font() -> ImageFont.FreeTypeFont:
    """matplotlib's own, which has far more alphabets than Pillow's."""
    file = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(file), _FONT_SIZE)
