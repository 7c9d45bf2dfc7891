"""One photograph's four labels layers, kept in step with each other and with one undo history."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from napari.utils.colormaps import DirectLabelColormap

from napari_retina.errors import RetinaError
from napari_retina.layers.history import History, written_through
from napari_retina.palette import COLOURS
from napari_retina.segmentation import LAYERS, Segmentation

EDIT_EVENTS = ("paint", "set_data", "data", "labels_update")


def mask_layer(masks: Segmentation, name: str, suffix: str, placement: dict[str, Any]) -> Labels:
    # With no colour under None, a stroke with any label but 1 would be invisible.
    colours = DirectLabelColormap(color_dict={0: "transparent", 1: COLOURS[name], None: COLOURS[name]})
    mask, opacity = getattr(masks, name).astype(np.uint8), 0.25 if name == "disc" else 0.6
    layer = Labels(mask, name=name + suffix, colormap=colours, opacity=opacity, **placement)
    layer.brush_size = max(len(mask) // 200, 2)
    return layer


class MaskLayers:
    """``on_touch`` is called when a layer may have been edited, and ``on_change`` once the masks have changed."""

    def __init__(
        self, viewer: ViewerModel, masks: Segmentation, on_touch: Callable[[], None], on_change: Callable[[], None]
    ) -> None:
        self.viewer, self.history = viewer, History(masks)
        self.layers: dict[str, Labels] = {}
        self.is_stroking = False
        self._on_touch, self._on_change, self._is_writing = on_touch, on_change, False

    @property
    def deleted(self) -> list[str]:
        return [name for name in LAYERS if name not in self.layers or self.layers[name] not in self.viewer.layers]

    def shown(self) -> Segmentation:
        """The masks as the layers are now: a deleted layer counts as empty, though the history keeps it."""
        masks, empty = self.history.masks, np.zeros_like(self.history.masks.field)
        if not (deleted := self.deleted):
            return masks
        return replace(masks, **dict.fromkeys(deleted, empty)).repaired()  # type: ignore[arg-type]

    def adopt(self, name: str, layer: Labels) -> None:
        self.layers[name] = layer
        for event in EDIT_EVENTS:
            getattr(layer.events, event).connect(self._touched)
        layer.mouse_drag_callbacks.append(self._follow_stroke)
        # napari's keys and menus call these, and its own history knows only one layer.
        layer.undo, layer.redo = self.undo, self.redo
        self._write(name)

    def release(self) -> None:
        for layer in self.layers.values():
            for event in EDIT_EVENTS:
                getattr(layer.events, event).disconnect(self._touched)
            layer.mouse_drag_callbacks.remove(self._follow_stroke)
            del layer.undo, layer.redo
        self.layers = {}

    def add_missing(self, suffix: str, placement: dict[str, Any]) -> None:
        for name in self.deleted:
            layer = mask_layer(self.history.masks, name, suffix, placement)
            self.adopt(name, layer)
            self.viewer.add_layer(layer)

    def absorb(self) -> None:
        """Take whatever was painted into the history as one step, and write it through to the other layers."""
        masks, painted = self.history.masks, {}
        for name, layer in self.layers.items():
            if np.shape(layer.data) != masks.field.shape:
                raise RetinaError(f"{layer.name} no longer has the photograph's size. Delete it, or undo that change.")
            if not np.array_equal(now := np.asarray(layer.data) != 0, getattr(masks, name)):
                painted[name] = now
        if painted:
            self.history.commit(written_through(masks, painted))
            self._show()

    def apply(self, masks: Segmentation) -> None:
        if self.history.commit(masks):
            self._show()

    def undo(self) -> None:
        self.absorb()
        if self.history.undo():
            self._show()

    def redo(self) -> None:
        self.absorb()
        if self.history.redo():
            self._show()

    def _show(self) -> None:
        for name in self.layers:
            self._write(name)
        self._on_change()

    def _write(self, name: str) -> None:
        layer, mask = self.layers[name], getattr(self.history.masks, name)
        if (wrong := (np.asarray(layer.data) != 0) != mask).any():
            self._is_writing = True
            try:
                np.copyto(layer.data, mask, where=wrong)
                layer.refresh()
            finally:
                self._is_writing = False

    def _touched(self) -> None:
        if not self._is_writing:
            self._on_touch()

    def _follow_stroke(self, layer: Labels, event: Any) -> Iterator[None]:
        self.is_stroking = layer.mode != "pan_zoom"
        yield
        while event.type == "mouse_move":
            yield
        self.is_stroking = False
        self._on_touch()
