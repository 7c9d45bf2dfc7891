"""Everything that is measured from one photograph's masks."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from napari_retina.metrics.calibration import Calibration
from napari_retina.metrics.calibre import record_calibre
from napari_retina.metrics.catalogue import image_metrics
from napari_retina.metrics.checks import Exclusion, check
from napari_retina.metrics.graphs import build_graphs
from napari_retina.metrics.landmarks import record_landmarks
from napari_retina.metrics.scene import Scene
from napari_retina.metrics.summaries import record_summaries
from napari_retina.metrics.tables import Tables, rows_and_columns
from napari_retina.metrics.values import Values
from napari_retina.segmentation import Segmentation
from napari_retina.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    summary: dict[str, Any]
    """The image's values, headline first. One that cannot be measured is NaN."""
    missing: dict[str, str]
    """The reason for each NaN in the summary."""
    segments: pd.DataFrame
    junctions: pd.DataFrame
    trunks: pd.DataFrame
    """The vessels that cross the Standard zone. Those that are ``used`` entered CRAE and CRVE."""
    graphs: dict[str, nx.DiGraph]
    exclusions: list[Exclusion]
    centrelines: list[np.ndarray]
    """By segment number, as (row, column), running away from the disc."""
    widths: list[np.ndarray]
    """At each point of those centrelines; NaN where no width can be taken."""
    cross_sections: list[np.ndarray]
    """For each row of ``trunks``, the pairs of wall points between which it was measured."""

    def write_graphml(self, path: str | Path) -> None:
        """All trees in one file. Each edge says which type of vessel it is."""
        nx.write_graphml(nx.union_all(self.graphs.values()), path)


def measure_masks(masks: Segmentation, settings: Settings, calibration: Calibration) -> Measurements:
    scene, values = Scene(masks, settings, calibration), Values()
    tables = Tables(scene)
    record_landmarks(scene, values)
    record_calibre(scene, values)
    record_summaries(tables, values)
    metrics = image_metrics(bool(scene.calibration.microns_per_pixel))
    for name, metric in metrics.items():
        if metric.converted_from:
            with values.attempt([name]):
                length = values.need(metric.converted_from)
                values.need("microns_per_pixel" if metric.needs_calibration else "disc_diameter_px")
                values[name] = length * tables.factor(metric)
    missing = {name: values.reasons[name] for name in metrics if name not in values}
    trunks, cross_sections = tables.trunk_table()
    places, spans = rows_and_columns(tables.lines.places), list(map(tables.lines.span, range(len(tables.lines.counts))))
    return Measurements(
        summary={name: values.get(name, math.nan) for name in metrics},
        missing=missing,
        segments=tables.segment_table(),
        junctions=tables.junction_table(),
        trunks=trunks,
        graphs=build_graphs(tables),
        exclusions=check(tables, missing),
        centrelines=[places[span] for span in spans],
        widths=[tables.widths[span] for span in spans],
        cross_sections=cross_sections,
    )
