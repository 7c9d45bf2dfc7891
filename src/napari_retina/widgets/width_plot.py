"""A selected segment's width along its length."""

import numpy as np
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QBrush, QColor, QPainter, QPen
from qtpy.QtWidgets import QWidget

from napari_retina.palette import COLOURS


class WidthPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(70)
        self.setToolTip("Width from the disc's end outwards. There is none in junctions, crossings and gaps.")
        self.show_widths("", np.empty(0))

    def show_widths(self, title: str, widths: np.ndarray) -> None:
        self.title, self.widths = title, widths
        self.setVisible(bool(title))
        self.update()

    def paintEvent(self, _: object) -> None:
        painter, known = QPainter(self), np.flatnonzero(np.isfinite(self.widths))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        span = f"{self.widths[known].min():.1f} to {self.widths[known].max():.1f} px" if len(known) else "no width"
        painter.drawText(self.rect(), Qt.AlignmentFlag.AlignTop, f"{self.title}: {span}")
        painter.drawLine(0, self.height() - 1, self.width(), self.height() - 1)
        painter.setPen(QPen(QBrush(QColor(COLOURS["vein"])), 3, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
        for point in known:
            height = self.widths[point] / self.widths[known].max() * (self.height() - 22)
            painter.drawPoint(QPointF((point + 0.5) / len(self.widths) * self.width(), self.height() - height))
        painter.end()
