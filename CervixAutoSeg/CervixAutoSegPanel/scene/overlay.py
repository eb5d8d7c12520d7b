"""Masks that are only to be looked at: they are not saved with the scene, and no editor offers them."""

from collections.abc import Sequence
from dataclasses import dataclass

import slicer

from CervixAutoSegLib.imaging.mask import Mask
from CervixAutoSegLib.imaging.structure import Colour
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.geometry import Node
from CervixAutoSegPanel.scene.segments import write_segment

OUTLINE = (0, 255, 255)  # It shows on bone and on a bright tumour alike.
_FILL_OPACITY = 0.55


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    mask: Mask  # on the case's grid
    colour: Colour
    is_filled: bool = False  # otherwise outlined


class Overlay:
    def __init__(self) -> None:
        self.node: Node = None

    def show(self, case: Case, layers: Sequence[Layer]) -> None:
        self.clear()
        scene, node = case.segmentation.GetScene(), slicer.vtkMRMLSegmentationNode()
        display = slicer.vtkMRMLSegmentationDisplayNode()
        display.SetOpacity2DFill(_FILL_OPACITY)
        display.SetSliceIntersectionThickness(2)
        for layer in layers:  # before it is in the scene, whose Data module would want to list them
            node.GetSegmentation().AddEmptySegment(layer.name, layer.name, [c / 255 for c in layer.colour])
            write_segment(node, layer.name, case.stack.shown_mask(layer.mask))
        self.node = add_transient(scene, node, "CervixAutoSeg overlay")
        node.SetAndObserveDisplayNodeID(
            add_transient(scene, display, "CervixAutoSeg overlay display").GetID()
        )
        node.SetAndObserveTransformNodeID(case.segmentation.GetTransformNodeID())
        for layer in layers:
            display.SetSegmentVisibility2DFill(layer.name, layer.is_filled)
            display.SetSegmentVisibility2DOutline(layer.name, not layer.is_filled)

    def clear(self) -> None:
        remove_transient(self.node)
        self.node = None


def add_transient(scene: Node, node: Node, name: str) -> Node:
    node.SetName(name)
    node.SaveWithSceneOff()
    node.HideFromEditorsOn()
    return scene.AddNode(node)


def remove_transient(node: Node) -> None:
    """With its display node. A scene that is closing removes them by itself."""
    for each in (node, node.GetDisplayNode()) if node else ():
        if each and (scene := each.GetScene()) and not scene.IsClosing() and scene.IsNodePresent(each):
            scene.RemoveNode(each)
