"""Drive a real viewer with real mouse and key events."""

import numpy as np
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication

from napari_retina.widgets.desk import Desk

LEFT, NO_BUTTON, PLAIN = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


class Driver:
    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot, self.desk = viewer, qtbot, Desk.of(viewer)
        self.window, self.canvas = viewer.window._qt_window, viewer.window._qt_viewer.canvas
        self.window.resize(1366, 768)

    @property
    def eye(self):
        return self.desk.current

    @property
    def summary(self):
        return self.eye.measurements.summary

    def dock(self, kind):
        widget = kind(self.viewer)
        self.viewer.window.add_dock_widget(widget, name=kind.__name__)
        return widget

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=90_000)

    def rest(self):
        desk = self.desk
        self.qtbot.wait(20)
        queues = desk.measuring, desk.writing, desk.drafting, desk.drawing
        self.wait(lambda: not (any(queue.pending for queue in queues) or desk._timer.isActive()))

    def settle(self):
        self.rest()
        self.wait(lambda: self.eye and self.eye.measurements and not self.eye.is_stale)
        self.rest()

    def press(self, button):
        self.qtbot.mouseClick(button, LEFT)

    def key(self, key, modifiers=PLAIN):
        self.window.activateWindow()
        self.canvas.native.setFocus()
        self.qtbot.wait(20)
        self.qtbot.keyClick(self.canvas.native, key, modifiers)

    def undo(self):
        self.key(Qt.Key.Key_Z, CONTROL)

    def point_at(self, place):
        self._mouse(QEvent.Type.MouseMove, place, NO_BUTTON, NO_BUTTON)
        self.qtbot.wait(50)

    def drag(self, *places):
        """Places are column + 1j * row in the photograph. One place makes a click."""
        self._mouse(QEvent.Type.MouseButtonPress, places[0], LEFT, LEFT)
        for place in places[1:]:
            self._mouse(QEvent.Type.MouseMove, place, NO_BUTTON, LEFT)
            self.qtbot.wait(40)
        self._mouse(QEvent.Type.MouseButtonRelease, places[-1], LEFT, NO_BUTTON)

    def _mouse(self, kind, place, button, held):
        row, column = self.eye.anchor.data_to_world((place.imag, place.real))
        x, y = np.round(self.canvas.view.scene.transform.map((column, row))[:2]).astype(int).tolist()
        on_screen = QPointF(self.canvas.native.mapToGlobal(QPoint(x, y)))
        QApplication.sendEvent(self.canvas.native, QMouseEvent(kind, QPointF(x, y), on_screen, button, held, PLAIN))
