"""Every metric's name, unit, definition and source. Columns, tooltips, the dictionary and the docs come from here."""

import re
from dataclasses import dataclass, replace
from functools import cache

RMHAS = "named in RMHAS; usual formula"
KNUDTSON = "Knudtson et al. 2003"
GRISAN = "Grisan et al. 2008"
USUAL = "usual definition"
UNCHECKED = "usual definition, not checked against its primary source"
OWN = "defined here"

CLASSES = ("artery", "vein")
GROUPS = {"artery": "Arteries", "vein": "Veins", "vessel": "All vessels"}
UNIT_NAMES = {"px": "px", "um": "µm", "dd": "DD"}


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    unit: str
    definition: str
    source: str = OWN
    power: int = 0
    """Of length: 1 for a width, -1 for a curvature. Such a metric also comes in microns."""
    also_in_discs: bool = False
    converted_from: str = ""

    @property
    def needs_calibration(self) -> bool:
        return "µm" in self.unit

    def converted(self, unit: str) -> "Metric":
        suffix = "per_" * (self.power < 0) + unit + "2" * (abs(self.power) == 2)
        name = f"{re.sub(r'_(per_)?px2?$', '', self.name)}_{suffix}"
        return replace(self, name=name, unit=self.unit.replace("px", UNIT_NAMES[unit]), converted_from=self.name)


def with_conversions(metrics: list[Metric], calibrated: bool) -> list[Metric]:
    """Each metric, followed by its forms in microns and in disc diameters."""
    return [
        form
        for metric in metrics
        for form in (
            metric,
            *([metric.converted("um")] if metric.power > 0 or metric.also_in_discs else []),
            *([metric.converted("dd")] if metric.also_in_discs else []),
        )
        if calibrated or not form.needs_calibration
    ]


# fmt: off
SHAPE = [
    Metric("diameter_mean_px", "Diameter", "px",
           "The mean width across the centreline, away from junctions, crossings, gaps and tips.", RMHAS, 1, True),
    Metric("diameter_sd_px", "Diameter SD", "px", "The standard deviation of those widths.", RMHAS, 1),
    Metric("arc_length_px", "Arc length", "px",
           "The length of the centreline, smoothed at 0.5 % of the field's diameter (3 px at least).", RMHAS, 1),
    Metric("chord_length_px", "Chord length", "px", "The distance between the segment's ends.", RMHAS, 1),
    Metric("length_diameter_ratio", "Length-diameter ratio", "", "Arc length / mean diameter.", RMHAS),
    Metric("tortuosity", "Tortuosity", "", "Arc length / chord length, with no cap.", RMHAS),
    Metric("curvature_tortuosity_per_px2", "Curvature tortuosity", "1/px²",
           "The mean of the squared curvature along the centreline.", USUAL, -2, True),
    Metric("mean_curvature_per_px", "Mean curvature", "1/px",
           "The mean of the curvature's size along the centreline.", USUAL, -1, True),
    Metric("inflections", "Inflections", "",
           "Changes in the sign of the curvature, between bends that each turn by 15° or more.", USUAL),
    Metric("tortuosity_density", "Tortuosity density", "1/px",
           "(n − 1)/n × Σ(arc/chord − 1) / arc length, over the n pieces between inflections.", GRISAN, -1, True),
]
SEGMENT = [
    Metric("segment", "Segment", "", "Its number. A segment runs between junctions, crossings, acute corners or ends."),
    Metric("vessel_type", "Type", "", "artery or vein; unclassified for a vessel that is in neither mask."),
    Metric("order", "Order", "", "1 for a trunk that leaves the disc, and one more after each fork.", UNCHECKED),
    Metric("strahler_order", "Strahler order", "",
           "1 at the tips. A parent takes its daughters' highest, and one more if two share it.", RMHAS),
    *SHAPE,
    Metric("parent_segment", "Parent", "", "The segment that feeds this one, which may be too short for the table."),
    Metric("row", "Row", "px", "The row of the segment's middle."),
    Metric("column", "Column", "px", "The column of the segment's middle."),
    Metric("missing", "Missing because", "", "Why a value in this row is empty."),
]
BRANCHING = [
    Metric("branching_angle_deg", "Branching angle", "°",
           "θ1 + θ2, the daughters' angles from the parent's direction. Lines are fitted outside the junction, over "
           "four widths or 2 % of the field's diameter, whichever is longer.", RMHAS),
    Metric("branching_angle_edges_deg", "Branching angle from edges", "°",
           "The same opening, between the daughters' facing walls.", UNCHECKED),
    Metric("branching_coefficient", "Branching coefficient", "", "(d1² + d2²) / d0².", RMHAS),
    Metric("angular_asymmetry_deg", "Angular asymmetry", "°", "|θ1 − θ2|.", UNCHECKED),
    Metric("asymmetry_ratio", "Asymmetry ratio", "", "(d2 / d1)².", UNCHECKED),
    Metric("junctional_exponent_deviation", "Junctional exponent deviation", "",
           "cbrt(d0³ − d1³ − d2³) / d0, signed.", RMHAS),
    Metric("optimality_ratio", "Optimality ratio", "",
           "cbrt((d1³ + d2³) / (2·d0³)); 0.794 at Murray's optimum.", UNCHECKED),
]
JUNCTION = [
    Metric("parent_segment", "Parent", "", "The segment that forks here."),
    SEGMENT[1],
    Metric("order", "Order", "", "The parent's order.", UNCHECKED),
    *BRANCHING,
    Metric("parent_diameter_px", "Parent's diameter", "px", "d0, over the length that its line is fitted.", power=1),
    Metric("wider_daughter_diameter_px", "Wider daughter", "px", "d1.", power=1),
    Metric("narrower_daughter_diameter_px", "Narrower daughter", "px", "d2.", power=1),
    Metric("row", "Row", "px", "The row at which the three centrelines meet."),
    Metric("column", "Column", "px", "The column at which they meet."),
    SEGMENT[-1],
]
TRUNK = [
    SEGMENT[1],
    Metric("segment", "Segment", "", "The trunk's first segment in the Standard zone."),
    Metric("width_px", "Width", "px", "The mean of its cross-sections in the Standard zone, before its first fork."),
    Metric("extended_width_px", "Extended width", "px", "The same in the Extended zone."),
    Metric("used", "Used", "", "Whether it is among the six widest in the Standard zone, which give CRAE or CRVE."),
    Metric("left_out", "Left out", "", "Whether a grader left it out."),
    Metric("row", "Row", "px", "The row of its middle cross-section."),
    Metric("column", "Column", "px", "The column of that cross-section."),
]
TALLIES = [
    Metric("area_density", "Area density", "", "The share of the visible region that the mask covers.", USUAL),
    Metric("length_density_per_px", "Length density", "1/px",
           "Centreline length outside the disc / the visible region's area.", USUAL, -1, True),
    Metric("segment_count", "Segments", "", "The segments that are long enough for the table."),
    Metric("junction_count", "Junctions", "", "Forks. A crossing is none."),
    Metric("end_count", "Ends", "", "Tips in view, not counting vessels that leave the field."),
]
FRACTAL = [
    Metric("box_dimension", "Box dimension", "",
           "The slope of log(boxes) on log(extent / box + 1), for boxes from 1/64 to 1/8 of the extent and of 6 px "
           "at least. Vessels count by their centrelines, and anything too thick to be one as solid.", RMHAS),
    Metric("multifractal_d0", "Multifractal D0", "", "The capacity dimension, which equals the box dimension.", USUAL),
    Metric("multifractal_d1", "Multifractal D1", "", "The information dimension, on the same boxes.", USUAL),
    Metric("multifractal_d2", "Multifractal D2", "", "The correlation dimension, on the same boxes.", USUAL),
]
CROSSINGS = Metric("crossing_count", "Artery-vein crossings", "", "Places outside the disc where the two cross.")
LANDMARKS = [
    Metric("disc_diameter_px", "Disc diameter", "px", "DD = 2R, of the circle with the disc's area.", RMHAS, 1),
    Metric("disc_area_px2", "Disc area", "px²", "Of the filled disc.", power=2),
    Metric("disc_row", "Disc row", "px", "The row of the disc's centroid."),
    Metric("disc_column", "Disc column", "px", "The column of the disc's centroid."),
    Metric("fovea_row", "Fovea row", "px", "The row of the fovea."),
    Metric("fovea_column", "Fovea column", "px", "The column of the fovea."),
    Metric("disc_fovea_distance_px", "Disc-fovea distance", "px", "From the disc's centre.", USUAL, 1, True),
    Metric("laterality", "Eye", "", "right where the fovea lies left of the disc, as cameras save it; else left."),
    Metric("centring", "Centring", "",
           "disc or macula, whichever is nearer the field's centre and within a fifth of its diameter; else other."),
    *(Metric(f"{kind}_arcade_angle_deg", f"Arcade angle, {GROUPS[kind].lower()}", "°",
             "At the disc, between the widest temporal vessels above and below the fovea: the median over circles "
             "at 0.4 to 0.8 of the disc-fovea distance.") for kind in CLASSES),
    Metric("image_width_px", "Image width", "px", "Of the upright photograph."),
    Metric("image_height_px", "Image height", "px", "Of the upright photograph."),
    Metric("field_diameter_px", "Field diameter", "px", "The longer side of the box around the field of view."),
    Metric("microns_per_pixel", "Pixel size", "µm/px", "The calibration behind every micron column."),
]
# fmt: on
CALIBRATION_SOURCE = Metric("calibration_source", "Calibration", "", "user, file, layer, disc convention, or none.")

ZONES = {"standard": "Standard zone", "extended": "Extended zone"}
SECTORS = ("superior", "inferior", "superotemporal", "inferotemporal", "superonasal", "inferonasal")
ORDERS = {"order1": "order 1", "order2": "order 2", "order3plus": "order 3 and above"}
IN_SECTORS = ("diameter_mean_px", "tortuosity", "branching_angle_deg", "area_density", "length_density_per_px")
BY_ORDER = ("diameter_mean_px", "arc_length_px", "tortuosity", "branching_angle_deg", "segment_count")
EQUIVALENTS = {"artery": "crae", "vein": "crve"}
HEADLINE = (
    *("crae_px", "crve_px", "avr", "artery_trunks", "vein_trunks", "zone_coverage", "disc_diameter_px", "centring"),
    *("artery_tortuosity", "vein_tortuosity", "vessel_area_density", "vessel_box_dimension"),
)


def zone_prefix(zone: str) -> str:
    """Calibre in the Standard zone is what CRAE and CRVE plainly mean, so its names stand bare."""
    return "" if zone == "standard" else f"{zone}_"


@cache
def calibre_metrics(zone: str) -> list[Metric]:
    where = f"in the {ZONES[zone]} ({'2R to 3R' if zone == 'standard' else '2R to 5R'} from the disc's centre)"
    metrics = []
    for tag, count in (("", "six"), ("_four", "four")):
        extra = ", four widest" * bool(tag)
        for kind, name in EQUIVALENTS.items():
            text = f"Knudtson's revised formula on the {count} widest {kind} trunks {where}."
            metrics.append(Metric(f"{name}{tag}_px", name.upper() + extra, "px", text, KNUDTSON, 1, True))
        metrics.append(Metric(f"avr{tag}", f"AVR{extra}", "", f"CRAE / CRVE, from {count} trunks each.", KNUDTSON))
    for kind, name in EQUIVALENTS.items():
        text = f"The Parr-Hubbard formula on all {kind} trunks {where}, of which there must be four."
        metrics.append(Metric(f"{name}_hubbard_um", f"{name.upper()}, Parr-Hubbard", "µm", text, "Hubbard et al. 1999"))
        text = f"Vessels that cross a quarter of the Standard zone or more, each counted once and measured {where}."
        metrics.append(Metric(f"{kind}_trunks", f"{kind.capitalize()} trunks", "", text))
    text = "The share of directions from the disc's centre in which the zone's inner half is in view."
    metrics.append(Metric("zone_coverage", "Zone coverage", "", text))
    place = f", {ZONES[zone]}" * (zone != "standard")
    return [replace(m, name=zone_prefix(zone) + m.name, label=m.label + place) for m in metrics]


def summarised(part: str) -> list[Metric]:
    """What is summarised for each group of vessels in a part: "" for the whole field, a zone, a sector or an order."""
    chosen = IN_SECTORS if part in SECTORS else BY_ORDER if part in ORDERS else None
    return [m for m in SHAPE + BRANCHING + TALLIES + FRACTAL if chosen is None or m.name in chosen]


def summary_name(part: str, group: str, name: str) -> str:
    return f"{part}_{group}_{name}" if part else f"{group}_{name}"


def _summary_metrics(part: str) -> list[Metric]:
    place = f", {(ZONES | ORDERS).get(part, part)}" if part else ""
    metrics = []
    for group, members in GROUPS.items():
        for metric in summarised(part):
            how = "Mean over segments, weighted by length. " * (metric in SHAPE)
            how += "Median over junctions. " * (metric in BRANCHING)
            name, label = summary_name(part, group, metric.name), f"{metric.label}, {members.lower()}{place}"
            # One conversion factor serves them all, so only the whole field repeats its values in other units.
            other_units = {} if not part else {"also_in_discs": False, "power": max(metric.power, 0)}
            metrics.append(replace(metric, name=name, label=label, definition=how + metric.definition, **other_units))  # type: ignore[arg-type]
    if part in ("", *ZONES):
        metrics.append(replace(CROSSINGS, name=f"{part}_{CROSSINGS.name}".lstrip("_"), label=CROSSINGS.label + place))
    return metrics


@cache
def image_metrics(calibrated: bool = True) -> dict[str, Metric]:
    """The image table's columns in their order: the headline values first."""
    metrics = [*calibre_metrics("standard"), *LANDMARKS, CALIBRATION_SOURCE, *calibre_metrics("extended")]
    metrics += [metric for part in ("", *ZONES, *SECTORS, *ORDERS) for metric in _summary_metrics(part)]
    by_name = {metric.name: metric for metric in with_conversions(metrics, calibrated)}
    first = [name for headline in HEADLINE for name in (headline, headline.replace("_px", "_um")) if name in by_name]
    return {name: by_name[name] for name in first} | by_name


@cache
def segment_metrics(calibrated: bool = True) -> dict[str, Metric]:
    return {metric.name: metric for metric in with_conversions(SEGMENT, calibrated)}


@cache
def junction_metrics(calibrated: bool = True) -> dict[str, Metric]:
    return {metric.name: metric for metric in with_conversions(JUNCTION, calibrated)}
