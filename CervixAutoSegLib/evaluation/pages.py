"""HTML pages that need no other file."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure
from PIL.Image import Image

from CervixAutoSegLib import __version__
from CervixAutoSegLib.evaluation.metrics import DEFAULT_TOLERANCE_MM, DEFINITIONS
from CervixAutoSegLib.evaluation.scores import as_text


def write_page(path: Path, template: str, **content: Any) -> None:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"embedded": _embedded, "as_text": as_text, "formatted": format}
    definitions = [*DEFINITIONS.values(), f"The tolerance is {DEFAULT_TOLERANCE_MM:g} mm."]
    page = environment.get_template(f"{template}.jinja").render(
        content, definitions=definitions, version=__version__
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _embedded(picture: Figure | Image) -> str:
    (picture.savefig if isinstance(picture, Figure) else picture.save)(png := BytesIO(), format="png")
    return f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
