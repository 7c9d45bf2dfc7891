"""The disc, the fovea, and what follows from where they lie."""

import cv2
import numpy as np

from napari_retina.errors import Unmeasurable
from napari_retina.metrics.catalogue import CLASSES
from napari_retina.metrics.scene import Scene
from napari_retina.metrics.values import Values

CENTRED_WITHIN = 0.2  # of the field's diameter
ARCADE_CIRCLES = np.linspace(0.4, 0.8, 5)  # of the disc-fovea distance
ARCADE_ANGLES = np.radians([15, 100])  # from the fovea's direction


def record_landmarks(scene: Scene, values: Values) -> None:
    values["image_height_px"], values["image_width_px"] = scene.masks.field.shape
    values["field_diameter_px"] = scene.scale
    values["calibration_source"] = scene.calibration.source
    if scene.calibration.microns_per_pixel:
        values["microns_per_pixel"] = scene.calibration.microns_per_pixel
    with values.attempt(["disc_diameter_px", "disc_area_px2", "disc_row", "disc_column"]):
        disc = scene.need_disc()
        values["disc_diameter_px"], values["disc_area_px2"] = 2 * disc.radius, np.pi * disc.radius**2
        values["disc_row"], values["disc_column"] = disc.centre.imag, disc.centre.real
    with values.attempt(["fovea_row", "fovea_column", "disc_fovea_distance_px", "laterality"]):
        values["fovea_row"], values["fovea_column"] = scene.need_fovea().imag, scene.need_fovea().real
        values["disc_fovea_distance_px"] = abs(scene.need_fovea() - scene.need_disc().centre)
        values["laterality"] = "right" if need_axis(scene).real < 0 else "left"
    with values.attempt(["centring"]):
        values["centring"] = _centring(scene)
    for kind in CLASSES:
        with values.attempt([f"{kind}_arcade_angle_deg"]):
            values[f"{kind}_arcade_angle_deg"] = _arcade_angle(scene, kind)


def need_axis(scene: Scene) -> complex:
    """From the disc to the fovea."""
    axis = scene.need_fovea() - scene.need_disc().centre
    if abs(axis.real) <= abs(axis.imag):
        raise Unmeasurable("the fovea lies above or below the disc, so the photograph may be turned")
    return axis


def _centring(scene: Scene) -> str:
    left, top, width, height = cv2.boundingRect(scene.masks.field.view(np.uint8))
    middle = complex(left + (width - 1) / 2, top + (height - 1) / 2)
    landmarks = {"disc": scene.disc.centre if scene.disc else None, "macula": scene.fovea}
    distances = {name: abs(place - middle) for name, place in landmarks.items() if place is not None}
    nearest = min(distances, key=distances.__getitem__, default=None)
    if nearest and distances[nearest] <= CENTRED_WITHIN * scene.scale:
        return nearest
    scene.need_disc(), scene.need_fovea()
    return "other"


def _arcade_angle(scene: Scene, kind: str) -> float:
    distance = abs(need_axis(scene))
    forest = scene.forests[scene.need_forests(kind)[0]]
    turned = scene.atlas.turned(forest.lines.places)
    calibre = np.nan_to_num(forest.lines.means(forest.widths, np.isfinite(forest.widths)))[forest.lines.owner]
    angles, radii, openings = abs(np.angle(turned)), abs(turned) / distance, []
    is_temporal = (angles > ARCADE_ANGLES[0]) & (angles < ARCADE_ANGLES[1]) & (forest.lines.rank > 0)
    for circle in ARCADE_CIRCLES:
        crosses = is_temporal & ((radii > circle) != (np.roll(radii, 1) > circle))
        sides = [np.flatnonzero(crosses & side) for side in (turned.imag < 0, turned.imag > 0)]
        if all(len(side) for side in sides):
            openings.append(sum(angles[side[calibre[side].argmax()]] for side in sides))
    if len(openings) < len(ARCADE_CIRCLES) / 2:
        raise Unmeasurable(f"no {kind} arcade is in view both above and below the fovea")
    return float(np.degrees(np.median(openings)))
