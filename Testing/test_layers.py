"""Imports run one way, as docs/architecture.md draws them."""

import ast

import pytest

from Testing.conftest import REPOSITORY

LIBRARY = REPOSITORY / "CervixAutoSegLib"
LAYERS = (  # Each may import only those before it.
    *("errors", "output", "imaging", "dicom", "evaluation", "study", "networks", "models", "contouring"),
    *("cohort", "synthesis", "training", "jobs", "api", "cli", "__main__"),
)


def imported_by(layer):
    for file in [*LIBRARY.glob(f"{layer}.py"), *LIBRARY.glob(f"{layer}/**/*.py")]:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", None)
                yield from (
                    (f"{module}.{each.name}" if module else each.name).split(".") for each in node.names
                )


def test_every_part_of_the_library_is_a_layer():
    assert {each.stem for each in LIBRARY.iterdir()} - {"__init__", "__pycache__", "py"} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below_it_and_nothing_of_slicers(layer):
    names = list(imported_by(layer))
    own = {each[1] for each in names if each[0] == LIBRARY.name} - {"__version__", layer}
    assert own <= set(LAYERS[: LAYERS.index(layer)])
    assert not {each[0] for each in names} & {"slicer", "qt", "vtk", "ctk", "CervixAutoSegPanel"}
