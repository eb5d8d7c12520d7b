"""Retake the pictures of the docs: `python -m Testing.desktop.screenshot [FOLDER STYLE SCREEN]`."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from Testing.desktop.driver import REPOSITORY, launch, middle_of


def tour(desktop, take):
    """The tutorial's steps."""
    desktop.click("phantomButton")
    desktop.finish()
    desktop.contour()
    desktop.write("exportFolder", "currentPath", "~/Documents/CervixAutoSeg")
    desktop.show_in_3d()
    take("panel")

    for series in ("DWI", "CT"):
        desktop.choose("seriesCombo", series)
        desktop.finish()
        desktop.contour()
    desktop.write("scanStep", "collapsed", True)
    desktop.click("fuseButton")
    desktop.place_of("acceptButton")
    take("fusion")
    desktop.click("acceptButton")

    for effect, name in (("Paint", "GTVp"), ("Erase", "CTVn_Pelvis")):
        desktop.paint_at("CTVn_Pelvis", middle_of(desktop.masks()[name]), effect)
    desktop.show_tab("Comparison")
    desktop.choose("sourceCombo", "Phantom CT ref")
    desktop.click("loadButton")
    desktop.finish()
    desktop.click("overlayCheck")
    desktop.measured("pairsTable")
    desktop.click("farthestButton")
    desktop.choose("timesTable-0", "minor")
    desktop.place_of_tab("Comparison")
    take("comparison")

    desktop.show_tab("Models")
    take("models")
    desktop.show_tab("Contour")
    desktop.click("exportButton")
    desktop.finish()
    take("review")
    desktop.click("Go back")


def main(folder=REPOSITORY / "docs" / "images", style="Light Slicer", screen="1600x1000"):
    program, variables = os.environ.get("SLICER", "Slicer"), {"CERVIXAUTOSEG_PYTHON": sys.executable}
    with TemporaryDirectory() as home, launch(program, Path(home), variables, screen) as desktop:

        def take(name):
            desktop.xdotool("mousemove", 0, 0, "sleep", 1)
            desktop.screenshot(f"{home}/shot.png")
            picture = Image.open(f"{home}/shot.png").convert("RGB")
            picture = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1)
            picture.save(Path(folder) / f"{name}.png", optimize=True)

        desktop.use_style(style)
        tour(desktop, take)


if __name__ == "__main__":
    main(*sys.argv[1:])
