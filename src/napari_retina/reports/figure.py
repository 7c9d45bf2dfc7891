"""RMHAS's figure of one photograph: segmentation, Standard zone, artery tree and vein tree."""

import math

import cv2
import numpy as np

from napari_retina.imaging.frame import Frame
from napari_retina.metrics.catalogue import CLASSES
from napari_retina.metrics.measurements import Measurements
from napari_retina.metrics.regions import ZONE_RADII
from napari_retina.palette import COLOURS, NO_VALUE_COLOUR, ORDER_COLOURS, rgb_of
from napari_retina.segmentation import Segmentation

PANEL = 512
SUBPIXEL_BITS = 3


def figure_jpeg(rgb: np.ndarray | None, masks: Segmentation, measurements: Measurements) -> bytes:
    picture = cv2.cvtColor(draw_figure(rgb, masks, measurements), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def draw_figure(rgb: np.ndarray | None, masks: Segmentation, measurements: Measurements) -> np.ndarray:
    whole = Frame.around(masks.field)
    backdrop = _backdrop(rgb, masks, whole)
    trees = [_tree_panel(backdrop, whole, measurements, kind) for kind in CLASSES]
    top = [_segmentation_panel(backdrop, whole, masks), _zone_panel(rgb, masks, measurements)]
    return np.vstack([np.hstack(top), np.hstack(trees)])


def _backdrop(rgb: np.ndarray | None, masks: Segmentation, frame: Frame) -> np.ndarray:
    """Red-free, since red arteries do not show on a red fundus."""
    grey = frame.mask_to_square(masks.vessel, PANEL) // 2 if rgb is None else frame.to_square(rgb[..., 1], PANEL)
    brightest = max(np.percentile(grey[::8, ::8], 99), 20)
    return cv2.cvtColor(cv2.convertScaleAbs(grey, alpha=min(190 / brightest, 4)), cv2.COLOR_GRAY2RGB)


def _segmentation_panel(backdrop: np.ndarray, frame: Frame, masks: Segmentation) -> np.ndarray:
    panel = backdrop.copy()
    for name in ("vessel", "vein", "artery"):
        cover = frame.mask_to_square(getattr(masks, name), PANEL)
        lit = np.nonzero(cover)
        panel[lit] = panel[lit] + (np.array(rgb_of(COLOURS[name])) - panel[lit]) * (cover[lit][:, None] / 255)
    outlines = cv2.findContours(
        frame.mask_to_square(masks.disc, PANEL) // 128, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    cv2.polylines(panel, outlines[0], True, rgb_of(COLOURS["disc"]), 1, cv2.LINE_AA)
    if masks.fovea:
        at = np.rint(frame.point_to_square(masks.fovea, PANEL)[::-1]).astype(int).tolist()
        cv2.drawMarker(panel, at, rgb_of(COLOURS["fovea"]), cv2.MARKER_CROSS, 14, 2)
    return _captioned(panel, "Segmentation")


def _zone_panel(rgb: np.ndarray | None, masks: Segmentation, measurements: Measurements) -> np.ndarray:
    summary = measurements.summary
    if "disc_diameter_px" in measurements.missing:
        return _captioned(
            np.zeros((PANEL, PANEL, 3), np.uint8), "Standard zone", measurements.missing["disc_diameter_px"]
        )
    centre, radius = np.array([summary["disc_row"], summary["disc_column"]]), summary["disc_diameter_px"] / 2
    reach = (ZONE_RADII["standard"][1] + 0.4) * radius
    frame = Frame(int(centre[0] - reach), int(centre[1] - reach), int(2 * reach) + 1, masks.field.shape)
    panel = _backdrop(rgb, masks, frame)
    turn = np.linspace(0, 2 * np.pi, 90)
    circles = [centre + k * radius * np.c_[np.sin(turn), np.cos(turn)] for k in (1, *ZONE_RADII["standard"])]
    _draw(panel, frame, circles, COLOURS["zone"])
    for trunk, sections in zip(measurements.trunks.itertuples(), measurements.cross_sections):
        colour = COLOURS[trunk.vessel_type] if trunk.used else NO_VALUE_COLOUR
        _draw(panel, frame, [sections[:, 0], sections[:, 1], *sections[::4]], colour)
        if trunk.used:
            row, column = frame.point_to_square((trunk.row, trunk.column), PANEL)
            _write(panel, f"{trunk.width_px:.1f}", int(column) + 8, int(row) + 4, COLOURS["zone"], 0.4)
    shown = (("CRAE", "crae_px", "{:.2f} px"), ("CRVE", "crve_px", "{:.2f} px"), ("AVR", "avr", "{:.3f}"))
    values = [f"{label} {'missing' if math.isnan(summary[n]) else form.format(summary[n])}" for label, n, form in shown]
    return _captioned(panel, "Standard zone", "   ".join(values))


def _tree_panel(backdrop: np.ndarray, frame: Frame, measurements: Measurements, kind: str) -> np.ndarray:
    panel = backdrop // 3
    lines: dict[str, list[np.ndarray]] = {}
    for _, segment, order in measurements.graphs[kind].edges(data="order"):
        colour = ORDER_COLOURS[min(int(order), len(ORDER_COLOURS)) - 1] if order else NO_VALUE_COLOUR
        lines.setdefault(colour, []).append(measurements.centrelines[segment])
    for colour, members in lines.items():
        _draw(panel, frame, members, colour)
    for index, colour in enumerate(ORDER_COLOURS):
        _write(panel, f"{index + 1}" + "+" * (colour == ORDER_COLOURS[-1]), 8 + 16 * index, PANEL - 10, colour)
    return _captioned(panel, f"{kind.capitalize()} tree, by order")


def _draw(panel: np.ndarray, frame: Frame, lines: list[np.ndarray], colour: str) -> None:
    origin, scale = np.array(frame.point_to_square((0, 0), PANEL)), PANEL / frame.side
    corners = [((origin + line * scale)[:, ::-1] * 2**SUBPIXEL_BITS).astype(np.int32) for line in lines]
    cv2.polylines(panel, corners, False, rgb_of(colour), 1, cv2.LINE_AA, SUBPIXEL_BITS)


def _captioned(panel: np.ndarray, title: str, footer: str = "") -> np.ndarray:
    _write(panel, title, 8, 20, COLOURS["zone"])
    _write(panel, footer, 8, PANEL - 10, COLOURS["zone"])
    return panel


def _write(panel: np.ndarray, text: str, x: int, y: int, colour: str, size: float = 0.5) -> None:
    for shift, ink in ((1, (0, 0, 0)), (0, rgb_of(colour))):
        cv2.putText(panel, text, (x + shift, y + shift), cv2.FONT_HERSHEY_SIMPLEX, size, ink, 1, cv2.LINE_AA)
