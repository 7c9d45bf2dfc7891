"""Do the numbers agree with those from manual masks, and do they repeat?

    python benchmarks/agreement.py DATA [--split train] [--model FILE] [STUDY ...]

The test split is for reporting. To study failures, use --split train.
"""

import argparse
import io
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

import napari_retina as nr
from corpus import examples, manual_masks
from napari_retina.imaging.field import field_diameter, find_field
from napari_retina.reports.reliability import icc_one_way, icc_two_way, within_variance
from rendering import render

CALIBRES = ("crae_px", "crve_px")
REPEATED = (
    *(*CALIBRES, "avr", "crae_four_px", "crve_four_px", "disc_diameter_px"),
    *(f"{kind}_{name}" for name in ("diameter_mean_px", "arc_length_px", "tortuosity") for kind in ("artery", "vein")),
    *("artery_trunks", "vein_trunks"),
    *("vessel_area_density", "vessel_length_density_per_px", "vessel_box_dimension", "vessel_branching_angle_deg"),
)
ANY_COVERAGE = nr.Settings(min_zone_coverage=0)


def measured(masks, settings=None):
    parts = {name: getattr(masks, name) for name in ("artery", "vein", "disc", "field", "fovea")}
    return nr.measure(**parts, settings=settings).summary


def manual(options):
    """Automatic against manual masks, on each set's commonest image size."""
    for name, dataset, split in (
        ("LES-AV", "LES-AV", "dev"),
        ("HRF", "HRF", options.split),
        ("RITE", "DRIVE", options.split),
    ):
        rows = []
        for example in examples(options.data, dataset, split):
            rgb, drawn = manual_masks(example)
            masks = nr.segment(rgb, options.model)
            for settings in (None, ANY_COVERAGE):
                pair = nr.measure(**{"disc": masks.disc} | drawn, settings=settings).summary, measured(masks, settings)
                values = {metric: [summary[metric] for summary in pair] for metric in (*CALIBRES, "avr")}
                rows.append({"size": rgb.shape, "coverage": "any" if settings else "default"} | values)
        table = pd.DataFrame(rows)
        for coverage, part in table[table["size"] == table["size"].mode()[0]].groupby("coverage", sort=False):
            fails = np.isnan(np.array(part.avr.tolist())[:, 1]).mean()
            for metric in (*CALIBRES, "avr"):
                pairs = np.array(part[metric].tolist())
                pairs = pairs[np.isfinite(pairs).all(1)]
                about = {"set": name, "coverage": coverage, "metric": metric, "n": len(pairs), "zone_fails": fails}
                if len(pairs) > 2:
                    about |= {
                        "bias_percent": 100 * np.mean(pairs[:, 1] / pairs[:, 0] - 1),
                        "r": np.corrcoef(pairs.T)[0, 1],
                    }
                yield about | icc_two_way(pairs)._asdict()


def repeats(options):
    """Five photographs of each of RIDB's eight eyes."""
    table = pd.DataFrame(
        measured(nr.segment(example.read()[0], options.model)) | {"eye": example.group}
        for example in examples(options.data, "RIDB", "dev")
    )
    for metric in REPEATED:
        groups = [part.to_numpy() for _, part in table.dropna(subset=metric).groupby("eye")[metric] if len(part) > 1]
        about = {"metric": metric, "eyes": len(groups), "n": sum(map(len, groups))}
        cv = 100 * within_variance(groups) ** 0.5 / np.concatenate(groups).mean() if groups else np.nan
        yield about | {"zone_fails": table.avr.isna().mean(), "cv_percent": cv} | icc_one_way(groups)._asdict()


def zone(options):
    """Why photographs that are graded good fail the zone check."""
    sets = {"LES-AV": "dev", "RIDB": "dev"} | dict.fromkeys(("HRF", "DRIVE", "Drishti-GS", "IDRiD"), options.split)
    for dataset, split in sets.items():
        photographs = (example.read()[0] for example in examples(options.data, dataset, split))
        good = (rgb for rgb in photographs if nr.grade(rgb).label == "good")
        table = pd.DataFrame(measured(nr.segment(rgb, options.model)) for rgb in good)
        in_view = table.zone_coverage >= nr.Settings().min_zone_coverage
        yield {
            "set": dataset,
            "n": len(table),
            "zone_out_of_view": (~in_view).sum(),
            "too_few_trunks": (in_view & table.avr.isna()).sum(),
        }


def recompressed(rgb):
    Image.fromarray(rgb).save(file := io.BytesIO(), "JPEG", quality=75)
    return np.asarray(Image.open(file))


def blurred(rgb, field, share):
    return cv2.GaussianBlur(rgb, (0, 0), share * field_diameter(field))


def changes(options):
    """The same photograph, stored or lit another way."""
    ways = {
        "mirrored": lambda rgb, _: rgb[:, ::-1],
        "upside down": lambda rgb, _: rgb[::-1],
        "halved": lambda rgb, _: np.asarray(Image.fromarray(rgb).reduce(2)),
        "JPEG quality 75": lambda rgb, _: recompressed(rgb),
        "blur, sigma 1/1000 of the field": lambda rgb, field: blurred(rgb, field, 1 / 1000),
        "blur, sigma 1/400 of the field": lambda rgb, field: blurred(rgb, field, 1 / 400),
        "haze, 20 %": lambda rgb, field: (0.8 * rgb + 0.2 * 160 * field[..., None]).astype(np.uint8),
        "gamma 0.8": lambda rgb, _: (255 * (rgb / 255) ** 0.8).astype(np.uint8),
        "gamma 1.25": lambda rgb, _: (255 * (rgb / 255) ** 1.25).astype(np.uint8),
        "yellow tint": lambda rgb, _: (rgb * (1, 0.95, 0.75)).astype(np.uint8),
    }
    rows = []
    for example in examples(options.data, "LES-AV", "dev") + examples(options.data, "HRF", options.split)[:15]:
        rgb = example.read()[0]
        before, field = measured(nr.segment(rgb, options.model)), find_field(rgb)
        for way, change in ways.items() if np.isfinite(before["avr"]) else ():
            after, zoom = measured(nr.segment(change(rgb, field), options.model)), 2 if way == "halved" else 1
            drifts = {f"{name}_drift": 100 * (zoom * after[name] / before[name] - 1) for name in CALIBRES}
            rows.append({"way": way, "avr_change": 100 * abs(after["avr"] / before["avr"] - 1)} | drifts)
    for way, table in pd.DataFrame(rows).groupby("way", sort=False):
        yield {"way": way, "n": table.avr_change.count(), "of": len(table), **table.drop(columns="way").median()}


def rendered(options):
    """Widths of 4 to 20 px in rendered photographs of 1400 px."""
    rows = []
    for seed in range(8):
        rgb, vessels = render(seed)
        masks = nr.segment(rgb, options.model)
        found = nr.measure(vessel=masks.vessel, field=masks.field)
        for middle, width, has_reflex in vessels:
            near = [w[np.hypot(*(line - middle).T) < 50] for line, w in zip(found.centrelines, found.widths)]
            widths = pd.Series(np.concatenate(near))
            rows.append(
                {
                    "kind": "with a reflex" if has_reflex else "4 to 8 px" if width < 8 else "8 to 20 px",
                    "error": widths.mean() - width,
                }
            )
    table = pd.DataFrame(rows)
    for kind, errors in [("all", table.error), *table.groupby("kind").error]:
        yield {
            "vessels": kind,
            "n": errors.count(),
            "of": len(errors),
            "mean_error_px": errors.abs().mean(),
            "bias_px": errors.mean(),
        }


if __name__ == "__main__":
    studies = {study.__name__: study for study in (manual, repeats, zone, changes, rendered)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="*", help=", ".join(studies))
    parser.add_argument("--split", default="test")
    parser.add_argument("--model")
    options = parser.parse_intermixed_args()
    for name in options.studies or studies:
        print(
            f"\n{studies[name].__doc__}\n{pd.DataFrame(studies[name](options)).round(3).to_string(index=False)}",
            flush=True,
        )
