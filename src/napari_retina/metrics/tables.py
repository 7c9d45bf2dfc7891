"""The segment, junction and trunk tables. Segments are numbered on from one kind of vessel to the next."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from napari_retina.metrics.calibre import TRUNKS_USED
from napari_retina.metrics.catalogue import JUNCTION, SEGMENT, TRUNK, Metric, junction_metrics, segment_metrics
from napari_retina.metrics.junctions import junction_measures
from napari_retina.metrics.scene import Scene
from napari_retina.metrics.shape import shape_measures
from napari_retina.vessels.forest import Forest
from napari_retina.vessels.polylines import Polylines

Columns = dict[str, np.ndarray]


class Tables:
    """``segments`` also holds those that are too short to be listed."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        forests = scene.forests
        self.offsets = dict(zip(forests, np.cumsum([0, *(len(f.parents) for f in forests.values())]).tolist()))
        self.lines = Polylines(
            np.concatenate([np.empty(0, complex), *(forest.lines.places for forest in forests.values())]),
            np.concatenate([np.empty(0, int), *(forest.lines.counts for forest in forests.values())]),
        )
        self.widths = np.concatenate([np.empty(0), *(forest.widths for forest in forests.values())])
        self.segments = _stacked((self._segments(kind, forest) for kind, forest in forests.items()), SEGMENT)
        self.junctions = _stacked((self._junctions(kind, forest) for kind, forest in forests.items()), JUNCTION)
        self.is_listed = self.segments["arc_length_px"] >= scene.settings.min_segment_share * scene.scale

    @cached_property
    def unit_lengths(self) -> dict[str, float]:
        """One pixel, in each unit that a length may be converted to."""
        disc = self.scene.disc
        return {"um": self.scene.calibration.microns_per_pixel or np.nan, "dd": 0.5 / disc.radius if disc else np.nan}

    def factor(self, metric: Metric) -> float:
        return self.unit_lengths["um" if metric.needs_calibration else "dd"] ** metric.power

    def segment_table(self) -> pd.DataFrame:
        listed = {name: column[self.is_listed] for name, column in self.segments.items()}
        return self._table(listed, segment_metrics(bool(self.scene.calibration.microns_per_pixel)))

    def junction_table(self) -> pd.DataFrame:
        return self._table(self.junctions, junction_metrics(bool(self.scene.calibration.microns_per_pixel)))

    def trunk_table(self) -> tuple[pd.DataFrame, list[np.ndarray]]:
        """Widest first within each class; and each trunk's cross-sections, as pairs of (row, column) on its walls."""
        rows, sections = [], []
        for kind, trunks in self.scene.trunks.items():
            forest, counted = self.scene.forests[kind], self.scene.counted_trunks(kind)
            used = sorted(counted, key=lambda trunk: -trunk.widths["standard"])[:TRUNKS_USED]
            for trunk in sorted(trunks, key=lambda trunk: -trunk.widths["standard"]):
                at = trunk.sections["standard"]
                places, across = forest.lines.places[at], 0.5j * forest.lines.tangents[at] * forest.widths[at]
                sections.append(rows_and_columns(np.stack([places - across, places + across], 1)))
                middle, number = places[len(places) // 2], self.offsets[kind] + trunk.segment
                widths = trunk.widths["standard"], trunk.widths["extended"]
                rows.append((kind, number, *widths, trunk in used, trunk not in counted, middle.imag, middle.real))
        return pd.DataFrame(rows, columns=[metric.name for metric in TRUNK]).astype(
            {"used": bool, "left_out": bool}
        ), sections

    def _table(self, columns: Columns, metrics: dict[str, Metric]) -> pd.DataFrame:
        return pd.DataFrame(
            {
                name: columns[metric.converted_from] * self.factor(metric) if metric.converted_from else columns[name]
                for name, metric in metrics.items()
            }
        )

    def _segments(self, kind: str, forest: Forest) -> Columns:
        count, lines, has_disc = len(forest.parents), forest.lines, self.scene.disc is not None
        columns = shape_measures(lines, forest.widths)
        middle = lines.places[(lines.first + lines.last) // 2]
        rootless = "it does not reach the disc" if has_disc else "there is no usable optic disc"
        causes = {
            rootless: ~forest.reaches_disc,
            "it has no stretch clear of junctions and crossings": np.isnan(columns["diameter_mean_px"]),
            "it is a closed ring": np.isnan(columns["tortuosity"]),
        }
        flags = zip(*(applies.tolist() for applies in causes.values()))
        return columns | {
            "segment": self.offsets[kind] + np.arange(count),
            "vessel_type": np.full(count, kind),
            "order": forest.orders(),
            "strahler_order": forest.strahler_orders() if has_disc else np.full(count, np.nan),
            "parent_segment": np.where(forest.parents >= 0, self.offsets[kind] + forest.parents, np.nan),
            "row": middle.imag,
            "column": middle.real,
            "missing": np.array(["; ".join(cause for cause, on in zip(causes, row) if on) for row in flags]),
        }

    def _junctions(self, kind: str, forest: Forest) -> Columns:
        columns = junction_measures(forest)
        parents = self.offsets[kind] + columns["parent_segment"]
        orders = self.segments["order"][parents]
        why = np.where(np.isnan(orders) & (columns["missing"] == ""), "it does not reach a disc", columns["missing"])
        return columns | {
            "parent_segment": parents,
            "vessel_type": np.full(len(parents), kind),
            "order": orders,
            "missing": why,
        }


def rows_and_columns(places: np.ndarray) -> np.ndarray:
    return np.stack([places.imag, places.real], -1)


def _stacked(parts: Iterable[Columns], metrics: list[Metric]) -> Columns:
    parts = list(parts)
    types = {"vessel_type": str, "missing": str, "segment": int}
    return {
        m.name: np.concatenate([part[m.name] for part in parts]) if parts else np.empty(0, types.get(m.name, float))
        for m in metrics
    }
