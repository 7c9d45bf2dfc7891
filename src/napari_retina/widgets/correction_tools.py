"""Corrections by mouse and key. Arm a tool and click; or point at the place and press its key."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QGridLayout, QWidget

from napari_retina.errors import RetinaError
from napari_retina.layers import corrections
from napari_retina.segmentation import Point, Segmentation
from napari_retina.widgets.controls import bind_key, button
from napari_retina.widgets.desk import Desk

DRAG_PX = 4  # on screen; a shorter movement is a click


class Tool(NamedTuple):
    key: str
    tip: str
    correction: Callable[..., Segmentation]


TOOLS = {
    "Swap segment": Tool("Shift-S", "Make an artery a vein, or a vein an artery.", corrections.swap_segment),
    "Swap tree": Tool("Shift-T", "Swap a segment and all that lies downstream of it.", corrections.swap_tree),
    "Delete segment": Tool("Shift-D", "Erase a false vessel.", corrections.delete_segment),
    "Leave out trunk": Tool(
        "Shift-L", "Leave a trunk out of CRAE or CRVE, or take it back in.", corrections.toggle_trunk
    ),
    "Place disc": Tool("Shift-O", "Click its centre, or drag from its centre to its rim.", corrections.place_disc),
    "Move fovea": Tool("Shift-F", "Click where it lies. A click on its mark removes it.", corrections.move_fovea),
}


class CorrectionTools(QWidget):
    clicked_at = Signal(object)
    """A click on the canvas with no tool or brush in hand."""
    said = Signal(str)

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.viewer, self.buttons = desk, desk.viewer, {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        for index, (name, tool) in enumerate(TOOLS.items()):
            tip = f"{tool.tip} Or point and press {tool.key.replace('-', '+')}."
            self.buttons[name] = button(name, tip, partial(self._arm, name))
            self.buttons[name].setCheckable(True)
            grid.addWidget(self.buttons[name], *divmod(index, 3))
            bind_key(self, self.viewer, tool.key, partial(self._on_key, name))
        callbacks, callback = self.viewer.mouse_drag_callbacks, self._on_mouse
        callbacks.append(callback)
        self.destroyed.connect(lambda: callbacks.remove(callback))

    @property
    def armed(self) -> str | None:
        return next((name for name, member in self.buttons.items() if member.isChecked()), None)

    def _arm(self, name: str) -> None:
        for other, member in self.buttons.items():
            member.setChecked(other == name and member.isChecked())
        if active := self.viewer.layers.selection.active:
            active.mode = "pan_zoom"
            active.mouse_pan = self.armed != "Place disc"
        self.said.emit(TOOLS[name].tip if self.armed else "")

    def _on_key(self, name: str) -> None:
        self._correct(name, self.viewer.cursor.position)

    def _on_mouse(self, _: object, event: Any) -> Iterator[None]:
        start, pressed_at, active = event.position, tuple(event.pos), self.viewer.layers.selection.active
        if event.button != 1 or (active and active.mode != "pan_zoom"):
            return
        yield
        while event.type == "mouse_move":
            yield
        is_click = math.dist(pressed_at, event.pos) < DRAG_PX
        if self.armed == "Place disc":
            self._correct("Place disc", start, None if is_click else event.position)
            self.buttons["Place disc"].click()  # gives the drag back to panning
        elif is_click and self.armed:
            self._correct(self.armed, start)
        elif is_click and self.desk.current:
            self.clicked_at.emit(self._in_pixels(start))

    def _in_pixels(self, position: Any) -> Point:
        assert self.desk.current
        row, column = self.desk.current.anchor.world_to_data(position)
        return float(row), float(column)

    def _correct(self, name: str, position: Any, rim: Any = None) -> None:
        if not (eye := self.desk.current):
            return self.said.emit("Segment a photograph first.")
        place = self._in_pixels(position)
        try:
            eye.correct(
                TOOLS[name].correction, place, *([] if rim is None else [math.dist(place, self._in_pixels(rim))])
            )
        except RetinaError as error:
            return self.said.emit(str(error))
        if not eye.measurements:
            self.desk.measure(eye)
        return self.said.emit("")
