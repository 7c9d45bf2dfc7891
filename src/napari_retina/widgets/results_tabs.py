"""The image, segment and junction tables."""

import pandas as pd
from qtpy.QtWidgets import QLineEdit, QTabWidget

from napari_retina.metrics.catalogue import image_metrics, junction_metrics, segment_metrics
from napari_retina.metrics.measurements import Measurements
from napari_retina.widgets.controls import column
from napari_retina.widgets.table_view import TableView


class ResultsTabs(QTabWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image, self.segments, self.junctions = TableView(), TableView(), TableView()
        self.search = QLineEdit(placeholderText="Find a metric", clearButtonEnabled=True)
        self.search.textChanged.connect(self._fill_image)
        self.addTab(column(self.search, self.image), "Image")
        self.addTab(self.segments, "Segments")
        self.addTab(self.junctions, "Junctions")
        self.setMinimumHeight(170)
        self.measurements: Measurements | None = None

    def fill(self, measurements: Measurements | None) -> None:
        if measurements is not self.measurements:
            self.measurements = measurements
            self._fill_image()
            for view, name, metrics in (
                (self.segments, "segments", segment_metrics()),
                (self.junctions, "junctions", junction_metrics()),
            ):
                table = getattr(measurements, name, pd.DataFrame({"missing": []}))
                view.fill(table, table.missing, metrics)

    def exported(self) -> pd.DataFrame:
        """The table in front, at full precision and under the names of measurements.csv."""
        if self.currentIndex():
            return (self.segments, self.junctions)[self.currentIndex() - 1].table
        table = self.image.table.rename(columns={"Metric": "label", "Missing because": "missing"})
        return table.rename(columns=str.lower).rename_axis("metric").reset_index()

    def _fill_image(self) -> None:
        words, rows, tips = self.search.text().lower().split(), {}, {}
        for name, value in self.measurements.summary.items() if self.measurements else ():
            metric = image_metrics()[name]
            if all(word in f"{name} {metric.label}".lower() for word in words):
                reason = self.measurements.missing.get(name, "")  # type: ignore[union-attr]
                rows[name] = metric.label, value, metric.unit, reason
                tips[name] = f"<p>{name}: {metric.definition}</p>" + f"<p>Missing: {reason}.</p>" * bool(reason)
        headings = ["Metric", "Value", "Unit", "Missing because"]
        self.image.fill(pd.DataFrame(list(rows.values()), list(rows), headings, dtype=object), pd.Series(tips))
        for position, width in enumerate((175, 65, 45)):
            self.image.setColumnWidth(position, width)
