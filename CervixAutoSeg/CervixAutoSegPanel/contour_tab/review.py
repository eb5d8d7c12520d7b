"""The question before contours leave the panel, and the names and colours that a clinic settles on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import qt
import slicer

from CervixAutoSegLib.imaging.names import meaning_of
from CervixAutoSegLib.imaging.structure import Colour, Structure
from CervixAutoSegPanel import RESOURCES, settings
from CervixAutoSegPanel.scene.case import Case
from CervixAutoSegPanel.scene.drafts import colour_of
from CervixAutoSegPanel.tables import Sheet

ORIGINS = {"AUTOMATIC": "automatic", "SEMIAUTOMATIC": "edited", "MANUAL": "manual"}
_STYLES = "Styles"  # by the model's name for a structure: the clinic's name and colour


def in_clinics_style(structure: Structure) -> Structure:
    name, colour = settings.recall(_STYLES, {}).get(structure.name, (structure.name, structure.colour))
    return replace(structure, name=name, colour=tuple(colour))


def confirm_review(case: Case, structures: Sequence[Structure], remarks: Sequence[str], verb: str) -> bool:
    dialog = slicer.util.loadUI(str(RESOURCES / "UI" / "Review.ui"))
    dialog.setParent(slicer.util.mainWindow(), qt.Qt.Dialog)
    ui, styles = slicer.util.childWidgetVariables(dialog), _changed_styles(case, structures)
    rows = [(s.name, s.roi_type, ORIGINS[s.algorithm], f"{s.mask.volume_ml:.1f}") for s in structures]
    Sheet(ui.structuresTable).fill(("Structure", "Type", "Origin", "mL"), rows)
    for row, structure in enumerate(structures):
        ui.structuresTable.item(row, 0).setData(qt.Qt.DecorationRole, qt.QColor(*structure.colour))
    ui.remarksLabel.text = (
        "\n\n".join(remarks) or "The checks found nothing, which does not make a contour right."
    )
    ui.rememberCheck.visible = ui.rememberLabel.visible = bool(styles)
    ui.rememberLabel.text = ", ".join(f"{target} as {name}" for target, (name, _) in styles.items())
    proceed = ui.buttons.button(qt.QDialogButtonBox.Ok)
    proceed.text, proceed.enabled = verb, False
    ui.buttons.button(qt.QDialogButtonBox.Cancel).text = "Go back"
    ui.reviewedCheck.connect("toggled(bool)", proceed, "setEnabled(bool)")
    ui.buttons.connect("accepted()", dialog, "accept()")
    ui.buttons.connect("rejected()", dialog, "reject()")
    dialog.adjustSize()
    is_confirmed = dialog.exec_() == qt.QDialog.Accepted
    if is_confirmed and styles and ui.rememberCheck.checked:
        settings.store(_STYLES, settings.recall(_STYLES, {}) | styles)
    dialog.deleteLater()
    return is_confirmed


def _changed_styles(case: Case, structures: Sequence[Structure]) -> dict[str, tuple[str, Colour]]:
    """A corrected side, or a name that tells two drafts apart, is no naming habit."""
    drafts = {each: case.record.drafts[each][-1] for each in case.segment_ids if each in case.record.drafts}
    styles, targets = {}, Counter(draft.target for draft in drafts.values())
    for segment_id, draft in drafts.items():
        name, colour = case.segment(segment_id).GetName().strip(), colour_of(case, segment_id)
        is_changed = draft.style and (name, colour) != (draft.style[0], tuple(draft.style[1]))
        is_habit = targets[draft.target] == 1 and meaning_of(name).side == meaning_of(draft.target).side
        if is_changed and is_habit and any(each.name == name for each in structures):
            styles[draft.target] = name, colour
    return styles
