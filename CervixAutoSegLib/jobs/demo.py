"""The whole path on the generated phantom: DICOM in, both starter models, RTSTRUCT out, and the scores."""

from pathlib import Path

from CervixAutoSegLib.contouring.result import Progress
from CervixAutoSegLib.contouring.stages import Stages
from CervixAutoSegLib.evaluation.preview import draw_preview, save_preview
from CervixAutoSegLib.jobs.compare import Comparison, compare_structures
from CervixAutoSegLib.jobs.contour import contour
from CervixAutoSegLib.jobs.structure_files import read_structures
from CervixAutoSegLib.output import new_folder, write_json
from CervixAutoSegLib.synthesis.phantom import make_phantom, write_phantom

CAVEAT = (
    "The starter models were trained on phantoms like this one, so these scores show that the installation "
    "works. They are not accuracy on patients."
)


def demo(output: Path | str, *, progress: Progress | None = None) -> Comparison:
    """Fill the new or empty folder `output`. The scores are those of the exported files, read back."""
    stages, exported, references, views = Stages(progress), [], [], []
    with new_folder(Path(output)) as folder:
        with stages("Making the phantom", 0):
            write_phantom(folder / "phantom", make_phantom())
        for name, share_done in (("ct", 0.4), ("dwi", 0.75)):
            with stages(f"Contouring the {name.upper()}", share_done):
                image = contour(folder / "phantom" / name.upper(), folder / name).image
                drawn = read_structures(folder / name / "rtstruct.dcm", image)
                known = read_structures(folder / "phantom" / f"reference-{name}.dcm", image)
            known = [each for each in known if each.name in {structure.name for structure in drawn}]
            exported += drawn
            references += known
            views.append((image.scan, drawn, known))
        with stages("Scoring", 0.9):
            scores = compare_structures(references, exported)
            write_json(folder / "scores.json", scores.as_json())
            dice = ", ".join(f"{pair.test} {pair.agreement.dsc:.2f}" for pair in scores.pairs)
            captions = ("", f"DSC: {dice}. {CAVEAT}")
            previews = [
                draw_preview(scan, drawn, references=known, caption=caption)
                for (scan, drawn, known), caption in zip(views, captions, strict=True)
            ]
            save_preview(folder / "demo.png", *previews)
    return scores
