"""The layers that show what was measured: zones, graph, trunks, junctions and fovea. They cannot be edited."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from napari.components import ViewerModel
from napari.layers import Layer, Points, Shapes
from napari.utils.colormaps import ensure_colormap

from napari_retina.metrics.catalogue import segment_metrics
from napari_retina.metrics.measurements import Measurements
from napari_retina.metrics.regions import ZONE_RADII
from napari_retina.palette import COLOURS, NO_VALUE_COLOUR, ORDER_COLOURS

COLOURINGS = ("vessel_type", "order", "strahler_order", "diameter_mean_px", "tortuosity")
CENTRELINE_COLOURS = {"artery": "#ffc2b3", "vein": "#c2e3ff", "unclassified": "#ffffff"}
Legend = list[tuple[str, str]]


@dataclass
class Style:
    colour_by: str = COLOURINGS[0]
    shows_extended_zone: bool = False


def colours_of(segments: pd.DataFrame, by: str) -> tuple[list[str], Legend]:
    """Each segment's colour, and (label, colour) pairs."""
    values = segments[by]
    if by == "vessel_type":
        return values.map(CENTRELINE_COLOURS).tolist(), [
            (k, c) for k, c in CENTRELINE_COLOURS.items() if k in set(values)
        ]
    if by.endswith("order"):
        palette, steps = list(ORDER_COLOURS), values - 1
        labels = [*map(str, range(1, len(palette))), f"{len(palette)}+"]
    else:
        ramp = ensure_colormap("viridis").map(np.linspace(0.25, 1, 6))
        palette = ["#" + bytes((255 * colour[:3]).astype(np.uint8)).hex() for colour in ramp]
        low, high = values.quantile([0.02, 0.98]) if values.count() else (0, 1)
        steps = ((values - low) / ((high - low) or 1) * 5).round()
        labels = [f"{value:.3g}" for value in np.linspace(low, high, 6)]
        labels[-1] += f" {segment_metrics()[by].unit}"
    colours = [NO_VALUE_COLOUR if np.isnan(step) else palette[int(step)] for step in steps.clip(0, len(palette) - 1)]
    return colours, [*zip(labels, palette), *[("none", NO_VALUE_COLOUR)] * bool(values.isna().any())]


class Overlays:
    def __init__(self, viewer: ViewerModel, suffix: str) -> None:
        self.viewer, self.suffix = viewer, suffix
        self.layers: dict[str, Layer] = {}

    def drawing_steps(
        self, measurements: Measurements, style: Style, placement: dict[str, Any], restore: bool
    ) -> list[Callable[[], None]]:
        """A step for each layer. One that the user has deleted comes back only with ``restore``."""
        if restore:
            self.layers = {name: layer for name, layer in self.layers.items() if layer in self.viewer.layers}
        self._placement, self._unit = placement, measurements.summary["field_diameter_px"] / 1024
        junctions, fovea = measurements.junctions, [measurements.summary[f"fovea_{at}"] for at in ("row", "column")]
        forks, foveas = junctions[["row", "column"]].to_numpy(), np.array([fovea])[np.isfinite(fovea[:1])]
        return [
            lambda: self.highlight(measurements, None),
            lambda: self._draw_zones(measurements, style),
            lambda: self._draw_graph(measurements, style),
            lambda: self._draw_trunks(measurements),
            lambda: self._points("junctions", forks, junctions, COLOURS["zone"], 7, visible=False),
            lambda: self._points("fovea", foveas, None, COLOURS["fovea"], 18, symbol="cross"),
        ]

    def hand_over(self) -> dict[str, Layer]:
        """The layers, emptied for another photograph."""
        layers, self.layers = self.layers, {}
        for layer in layers.values():
            layer.data = []
        return layers

    def highlight(self, measurements: Measurements, segment: int | None) -> None:
        if segment is not None or "selected segment" in self.layers:
            lines = [] if segment is None else [measurements.centrelines[segment]]
            self._shapes("selected segment", lines, "path", [COLOURS["disc"]] * len(lines), 6)

    def _draw_zones(self, measurements: Measurements, style: Style) -> None:
        summary = measurements.summary
        zones = [] if "disc_row" in measurements.missing else list(ZONE_RADII)[: 1 + style.shows_extended_zone]
        turn = np.linspace(0, 2 * np.pi, 97)
        circle = np.c_[np.sin(turn), np.cos(turn)] * summary["disc_diameter_px"] / 2
        circle[-1] = circle[0]
        centre = summary["disc_row"], summary["disc_column"]
        # An annulus is one polygon: the outer ring, then the inner one reversed.
        rings = [centre + np.vstack([circle * ZONE_RADII[z][1], circle[::-1] * ZONE_RADII[z][0]]) for z in zones]
        self._shapes(
            "Standard zone", rings, "polygon", [COLOURS["zone"]] * len(rings), 1.2, pd.DataFrame({"zone": zones})
        )

    def _draw_graph(self, measurements: Measurements, style: Style) -> None:
        segments = measurements.segments
        lines = [measurements.centrelines[segment] for segment in segments.segment]
        paths = [np.vstack([line[:-1:3], line[-1:]]) for line in lines]
        width = 1.5 if style.colour_by == COLOURINGS[0] else 3.5  # the masks show the type already
        self._shapes("vessel graph", paths, "path", colours_of(segments, style.colour_by)[0], width, segments)

    def _draw_trunks(self, measurements: Measurements) -> None:
        trunks = measurements.trunks
        trunks = trunks[trunks.used | trunks.left_out]
        ladders = []
        for index in trunks.index:
            rungs = measurements.cross_sections[index][::3].copy()
            rungs[1::2] = rungs[1::2, ::-1]
            ladders.append(rungs.reshape(-1, 2))
        labels = ["left out" if trunk.left_out else f"{trunk.width_px:.1f}" for trunk in trunks.itertuples()]
        colours = [COLOURS["zone"] if is_used else NO_VALUE_COLOUR for is_used in trunks.used]
        layer = self._shapes("trunks", ladders, "path", colours, 0.8, trunks.assign(label=labels))
        if ladders:
            layer.text = {"string": "label", "color": COLOURS["disc"], "size": 9, "anchor": "upper_left"}

    def _shapes(
        self, name: str, data: list[np.ndarray], kind: str, colours: list[str], width: float, features: Any = None
    ) -> Shapes:
        layer: Any = self._layer(name, Shapes, opacity=0.9)
        layer.text = None
        layer.data = []
        if data:
            layer.add(data, shape_type=kind, edge_width=width * self._unit, edge_color=colours, face_color="#ffffff14")
        if features is not None:
            layer.features = features.reset_index(drop=True)
        layer.editable = False
        return layer

    def _points(self, name: str, places: np.ndarray, features: Any, colour: str, size: float, **options: Any) -> None:
        layer: Any = self._layer(
            name, Points, size=size * self._unit, face_color=colour, border_color="black", **options
        )
        layer.data = places
        if features is not None:
            layer.features = features
        layer.selected_data = set()
        layer.editable = False

    def _layer(self, name: str, kind: Any, **options: Any) -> Layer:
        if name not in self.layers:
            selection = list(self.viewer.layers.selection)
            self.layers[name] = kind(ndim=2, name=name + self.suffix, **options, **self._placement)
            self.viewer.add_layer(self.layers[name])
            self.viewer.layers.selection = selection  # adding a layer would take the brush out of the user's hand
        return self.layers[name]
