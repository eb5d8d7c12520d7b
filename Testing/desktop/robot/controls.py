"""The panel's controls: what they show, and where they are on the screen."""

import qt
import slicer


def panel():
    return slicer.util.getModuleWidget("CervixAutoSeg").panel


def widget(name):
    """By its name in a .ui file, or by the text of a button in the dialog that is open."""
    if dialog := slicer.app.activeModalWidget():
        return next(
            each
            for each in dialog.findChildren("QAbstractButton")
            if name in (each.objectName, each.text.replace("&", ""))
        )
    return slicer.util.findChild(panel().widget, name)


def read(name, attribute):
    return getattr(widget(name), attribute)


def write(name, attribute, value):
    setattr(widget(name), attribute, value)


def focus(name):
    widget(name).setFocus()


def items(name):
    return [_combo(name).itemText(row) for row in range(_combo(name).count)]


def place_of(name):
    return _on_screen(widget(name))


def is_under_mouse(name):
    return widget(name).enabled and widget(name).underMouse()


def place_of_item(name, row):
    """In a combo box's open list."""
    view = _combo(name).view()
    index = view.model().index(row, 0, view.rootIndex())
    view.scrollTo(index)
    return _global(view.viewport(), view.visualRect(index).center())


def place_of_tab(title):
    bar = widget("tabs").tabBar()
    _on_screen(bar)
    (rect,) = (bar.tabRect(number) for number in range(bar.count) if bar.tabText(number) == title)
    return _global(bar, rect.center())


def place_of_row(name, text):
    """In a list, or in a table's first column."""
    view, model = widget(name), widget(name).model()
    _on_screen(view)
    index = next(i for row in range(model.rowCount()) if text in (i := model.index(row, 0)).data())
    view.scrollTo(index)
    return _global(view.viewport(), view.visualRect(index).center())


def cells(name):
    """A table's texts by its first column, with what each list in it shows."""
    table = slicer.util.findChild(slicer.app.activeModalWidget() or panel().widget, name)
    rows = [
        [
            combo.currentText if (combo := table.cellWidget(row, column)) else table.item(row, column).text()
            for column in range(table.columnCount)
        ]
        for row in range(table.rowCount)
    ]
    return {row[0]: row[1:] for row in rows}


def tip_of(name, row):
    return widget(name).item(row, 0).toolTip()


def place_of_finding(row):
    return _on_screen(
        [each for each in widget("findingsBox").findChildren("QPushButton") if each.visible][row]
    )


def dialog_text():
    dialog = slicer.app.activeModalWidget()
    return dialog and getattr(dialog, "text", dialog.windowTitle)


def name_file(path):
    """In a file dialog. Typing would open its list of completions."""
    slicer.util.findChild(slicer.app.activeModalWidget(), "fileNameEdit").text = path


def _global(control, point):
    point = control.mapToGlobal(point)
    return point.x(), point.y()


def _combo(name):
    return widget(name) if widget(name).inherits("QComboBox") else widget(name).findChild("QComboBox")


def _on_screen(control):
    if not slicer.app.activeModalWidget():
        slicer.util.mainWindow().findChild("qSlicerModulePanel").findChild("QScrollArea").ensureWidgetVisible(
            control
        )
    point = control.mapToGlobal(control.rect.center())
    if control.inherits("QCheckBox"):
        point.setX(control.mapToGlobal(qt.QPoint(8, 0)).x())
    return point.x(), point.y()
