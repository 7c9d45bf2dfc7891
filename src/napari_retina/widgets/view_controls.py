"""How the photograph and the graph are shown."""

from qtpy.QtWidgets import QCheckBox, QComboBox, QLabel, QVBoxLayout, QWidget

from napari_retina.layers.eye import Eye
from napari_retina.layers.overlays import COLOURINGS, colours_of
from napari_retina.layers.photograph import VIEWS
from napari_retina.metrics.catalogue import segment_metrics
from napari_retina.widgets.controls import row
from napari_retina.widgets.desk import Desk


class ViewControls(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self._described: Eye | None = None
        self.colour_by, self.view, self.legend = QComboBox(), QComboBox(), QLabel()
        self.colour_by.addItems(
            [f"By {segment_metrics()[name].label.lower()}".replace("str", "Str") for name in COLOURINGS]
        )
        self.colour_by.setToolTip("What the vessel graph is coloured by.")
        self.view.addItems(VIEWS)
        self.view.setToolTip("CLAHE and red-free bring out faint vessels. They change no measurement.")
        self.extended = QCheckBox("Extended")
        self.extended.setToolTip("Also draw the Extended zone, 0.5 to 2 disc diameters from the disc's margin.")
        self.legend.setWordWrap(True)
        self.legend.setStyleSheet("background: #20242b; color: white; padding: 2px")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(row(self.view, self.colour_by, self.extended))
        layout.addWidget(self.legend)
        self.colour_by.currentIndexChanged.connect(self._restyle)
        self.extended.toggled.connect(self._restyle)
        self.view.currentTextChanged.connect(self._show_view)

    def follow(self, eye: Eye | None) -> None:
        measurements = eye.measurements if eye else None
        self.legend.setVisible(measurements is not None)
        if eye and (eye.view_layer is None) != (self.view.currentIndex() == 0) and eye is not self._described:
            self._show_view()
        self._described = eye
        if measurements:
            legend = colours_of(measurements.segments, self.desk.style.colour_by)[1]
            self.legend.setText(
                " ".join(f'<span style="color: {colour}">■</span>&nbsp;{text}' for text, colour in legend)
            )

    def _restyle(self) -> None:
        self.desk.style.colour_by = COLOURINGS[self.colour_by.currentIndex()]
        self.desk.style.shows_extended_zone = self.extended.isChecked()
        for eye in self.desk.eyes:
            self.desk.draw(eye)
        self.follow(self.desk.current)

    def _show_view(self) -> None:
        if self.desk.current:
            self._described = self.desk.current
            self.desk.current.show_view(self.view.currentText())
