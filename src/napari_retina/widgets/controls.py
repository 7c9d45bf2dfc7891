"""Small controls that the widgets share."""

from collections.abc import Callable

from napari.layers import Layer
from napari.viewer import Viewer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QHBoxLayout, QLabel, QPushButton, QSizePolicy, QVBoxLayout, QWidget
from superqt import QCollapsible


def button(text: str, tip: str, on_click: Callable[[], object]) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.clicked.connect(lambda: on_click())
    return made


def bind_key(widget: QWidget, viewer: Viewer, key: str, act: Callable[[], object]) -> None:
    """For as long as the widget exists."""

    def on_key(_: object) -> None:  # napari 0.7 needs a named function
        act()

    viewer.bind_key(key, on_key, overwrite=True)
    widget.destroyed.connect(lambda: viewer.bind_key(key, None, overwrite=True))


def row(*members: QWidget | str) -> QWidget:
    return _box(QHBoxLayout, *members)


def column(*members: QWidget | str) -> QWidget:
    return _box(QVBoxLayout, *members)


def section(title: str, *members: QWidget) -> QCollapsible:
    made = QCollapsible(title)
    made.setDuration(0)
    made.layout().setContentsMargins(0, 0, 0, 0)
    made.addWidget(column(*members))
    return made


def _box(kind: type[QHBoxLayout | QVBoxLayout], *members: QWidget | str) -> QWidget:
    box = QWidget()
    layout = kind(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for member in members:
        layout.addWidget(QLabel(member) if isinstance(member, str) else member, int(not isinstance(member, str)))
    return box


class Note(QLabel):
    """Wrapped plain text, so that a file's name is never taken for markup. It takes no room while empty."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.hide()

    def say(self, text: str, is_warning: bool = False) -> None:
        if text != self.text():
            self.setText(text)
            self.setStyleSheet("border-left: 3px solid #e69f00; padding-left: 4px" if is_warning else "")
        self.setVisible(bool(text))

    def warn(self, text: str) -> None:
        self.say(text, is_warning=True)


class LayerChoice(QComboBox):
    """Holds layers themselves, so that renaming and reordering them changes nothing."""

    def __init__(self, viewer: Viewer, kind: type[Layer], tip: str, optional: bool = False) -> None:
        super().__init__()
        self._viewer, self._kind, self._optional = viewer, kind, optional
        self._layers: list[Layer | None] = []
        self.setToolTip(tip)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        for name in ("inserted", "removed", "renamed"):
            getattr(viewer.layers.events, name).connect(self._list)
        self._list()

    @property
    def layer(self) -> Layer | None:
        return self._layers[self.currentIndex()] if self.currentIndex() >= 0 else None

    def choose(self, layer: Layer | None) -> None:
        if layer in self._layers:
            self.setCurrentIndex(self._layers.index(layer))

    def _list(self) -> None:
        chosen = self.layer
        self._layers = [None] * self._optional + [
            layer for layer in self._viewer.layers if isinstance(layer, self._kind)
        ]
        self.clear()
        self.addItems([layer.name if layer else "none" for layer in self._layers])
        self.choose(chosen)
