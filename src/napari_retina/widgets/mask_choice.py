"""Which layers are measured: those that Segment made, or the user's own."""

from typing import Any

from napari.layers import Image, Labels
from qtpy.QtWidgets import QFormLayout, QWidget

from napari_retina.errors import RetinaError
from napari_retina.layers.adoption import case_of_layers
from napari_retina.layers.eye import Eye
from napari_retina.segmentation import LAYERS
from napari_retina.widgets.controls import LayerChoice
from napari_retina.widgets.desk import Desk

SHARED = " One layer with labels 1 (artery), 2 (vein) and 3 (both) may be chosen for both."


class MaskChoice(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self._eye: Eye | None = None
        tips = {name: f"The {name} mask." + SHARED * (name in ("artery", "vein")) for name in LAYERS}
        self.choices = {name: LayerChoice(desk.viewer, Labels, tip, optional=True) for name, tip in tips.items()}
        self.image = LayerChoice(desk.viewer, Image, "The photograph, which gives the field of view.", optional=True)
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        self.is_users_choice = False
        for name, choice in (self.choices | {"photograph": self.image}).items():
            form.addRow(name.capitalize(), choice)
            choice.activated.connect(self._chosen)

    def follow(self, eye: Eye | None) -> None:
        if eye and (eye is not self._eye or not self.is_users_choice):
            self._eye, self.is_users_choice = eye, False
            self.image.choose(eye.image)
            for name, choice in self.choices.items():
                choice.choose(eye.masks.layers.get(name))

    def eye(self) -> tuple[Eye, str]:
        """The current photograph, or a new one from the layers that the user chose; and what to tell them."""
        if self.desk.current and not self.is_users_choice:
            return self.desk.current, ""
        if not self.is_users_choice:
            self._guess()
        chosen: dict[str, Any] = {name: choice.layer for name, choice in self.choices.items() if choice.layer}
        if not chosen.keys() - {"disc"}:
            raise RetinaError("There are no masks to measure. Segment a photograph, or choose labels under Layers.")
        image: Any = self.image.layer
        case, editable = case_of_layers(chosen, image)
        self.is_users_choice = False
        for layer in set(chosen.values()) - set(editable.values()):
            layer.visible = layer.editable = False  # its two halves take its place
        return self.desk.open(case, image, editable)

    def _chosen(self) -> None:
        self.is_users_choice = True

    def _guess(self) -> None:
        """Only a first suggestion goes by names."""
        labels = [layer for layer in self.desk.viewer.layers if isinstance(layer, Labels)]
        for name, choice in self.choices.items():
            named = [layer for layer in labels if name[:5] in layer.name.lower()]
            if choice.layer is None and len(named) == 1:
                choice.choose(named[0])
        shapes = {choice.layer.data.shape for choice in self.choices.values() if choice.layer}
        images = [
            layer for layer in self.desk.viewer.layers if isinstance(layer, Image) and layer.data.shape[:2] in shapes
        ]
        if self.image.layer is None and len(images) == 1:
            self.image.choose(images[0])
