"""A sortable view of a table, with units in its headings and definitions on hover."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtWidgets import QAbstractItemView, QTableView

from napari_retina.metrics.catalogue import Metric

ROOT = QModelIndex()
Role = Qt.ItemDataRole


def shown(value: Any) -> str:
    if isinstance(value, float):
        return "missing" if math.isnan(value) else f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)


class _Model(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table, self.tips = pd.DataFrame(), pd.Series()
        self.metrics: Mapping[str, Metric] = {}

    def rowCount(self, parent: QModelIndex = ROOT) -> int:
        return len(self.table)

    def columnCount(self, parent: QModelIndex = ROOT) -> int:
        return len(self.table.columns)

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return shown(self.table.iat[index.row(), index.column()])
        return (self.tips.get(self.table.index[index.row()]) or None) if role == Role.ToolTipRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= self.columnCount():
            return None
        name = self.table.columns[section]
        metric = self.metrics.get(name)
        if role == Role.DisplayRole:
            return metric.label + f" ({metric.unit})" * bool(metric.unit) if metric else name
        return f"<p>{name}: {metric.definition}</p>" if metric and role == Role.ToolTipRole else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < self.columnCount():
            self.beginResetModel()
            values = self.table.iloc[:, column]
            numbers = pd.to_numeric(values, errors="coerce")
            keys = numbers if numbers.notna().any() else values.astype(str)
            self.table = self.table.loc[
                keys.sort_values(ascending=order == Qt.SortOrder.AscendingOrder, kind="stable").index
            ]
            self.endResetModel()


class TableView(QTableView):
    picked = Signal(object)
    """The index label of the row that the user moved to."""

    def __init__(self) -> None:
        super().__init__()
        self._model, self._is_picking = _Model(), False
        self.setModel(self._model)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setResizeContentsPrecision(10)
        self.setSortingEnabled(True)
        self.setWordWrap(False)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.selectionModel().currentRowChanged.connect(self._moved)

    @property
    def table(self) -> pd.DataFrame:
        """In the order shown."""
        return self._model.table

    def fill(self, table: pd.DataFrame, tips: pd.Series, metrics: Mapping[str, Metric] | None = None) -> None:
        is_new_layout = list(table.columns) != list(self.table.columns)
        scrolled = self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._model.table, self._model.tips, self._model.metrics = table, tips, metrics or {}
        self._model.endResetModel()
        header = self.horizontalHeader()
        self._model.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        if is_new_layout:
            self.resizeColumnsToContents()
        self.verticalScrollBar().setValue(scrolled)

    def pick(self, label: Any) -> None:
        """Select a row without announcing it."""
        self._is_picking = True
        if label in self.table.index:
            self.selectRow(self.table.index.get_loc(label))
        else:
            self.clearSelection()
        self._is_picking = False

    def _moved(self, index: QModelIndex, _: QModelIndex) -> None:
        if index.isValid() and not self._is_picking:
            self.picked.emit(self.table.index[index.row()])
