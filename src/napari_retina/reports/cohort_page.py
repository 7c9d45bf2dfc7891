"""One offline HTML page for a cohort. It holds counts and summaries, so its size does not grow with the cohort."""

import base64
import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from PIL import Image

from napari_retina import __version__
from napari_retina.cohort.processing import GIVEN_MASKS
from napari_retina.metrics.catalogue import HEADLINE, Metric, image_metrics
from napari_retina.metrics.checks import IMAGE, STANDARD_ZONE, WHOLE_FUNDUS
from napari_retina.settings import USUAL_DISC_UM
from napari_retina.storage.atomic import replacing
from napari_retina.storage.results import EXCLUSIONS, FIGURE, MEASUREMENTS, PAGE, ResultsFolder
from napari_retina.storage.sheets import ENCODING

CHARTED = [*(name for name in HEADLINE if name != "centring"), "crae_um", "crve_um", "field_diameter_px"]
SCREENED = ("crae_dd", "crve_dd", "avr", "artery_tortuosity", "vein_tortuosity", "vessel_area_density")
TEXTS = ("image", "scope", "reason", "results_entry", "corrected", "quality_grade", "calibration_source")
BINS, MAX_REASONS, MAX_OUTLIERS, OUTLYING_Z = 30, 12, 24, 3.5


def write_cohort_page(folder: ResultsFolder, notices: list[str]) -> None:
    wanted = {*CHARTED, *SCREENED, *TEXTS}
    main, excluded = (
        pd.read_csv(
            folder.path / name,
            usecols=wanted.__contains__,
            dtype=dict.fromkeys(TEXTS, str),
            encoding=ENCODING,
            keep_default_na=False,
            na_values={name: [""] for name in (*CHARTED, *SCREENED)},
        )
        for name in (MEASUREMENTS, EXCLUSIONS)
    )
    method, metrics = folder.need_method(), image_metrics()
    steps = [_step(scope, excluded[excluded.scope == scope]) for scope in (IMAGE, WHOLE_FUNDUS, STANDARD_ZONE)]
    page = (
        _environment()
        .get_template("cohort_page.html")
        .render(
            total=len(main) + steps[0]["count"] + steps[1]["count"],
            measured=len(main),
            steps=steps,
            notices=notices,
            grades=main.quality_grade[main.quality_grade != ""].value_counts().to_dict(),
            charts=[
                _chart(metrics[name], main[name].dropna()) for name in CHARTED if name in main and main[name].count()
            ],
            outliers=_outliers(folder.path, main),
            corrected=int((main.corrected != "").sum()),
            calibrations=[source for source in main.calibration_source.unique() if not source.startswith("none")],
            method=method,
            from_masks=method.model == GIVEN_MASKS,
            version=__version__,
            disc_um=USUAL_DISC_UM,
            outlying_z=OUTLYING_Z,
            max_outliers=MAX_OUTLIERS,
        )
    )
    with replacing(folder.path / PAGE) as draft:
        draft.write_text(page, "utf-8")


def _environment() -> jinja2.Environment:
    return jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)


def _step(scope: str, rows: pd.DataFrame) -> dict[str, Any]:
    """Counted by the first reason, without the file's name and the numbers that make each reason unique."""
    firsts = (re.sub(r"^.* (?=cannot be )|\s*\(.*", "", reason.split("; ")[0]) for reason in rows.reason)
    kinds = Counter(
        re.sub(r"only \d+ % of", "too little of", re.sub(r"\d+ of the", "fewer than the", r)) for r in firsts
    )
    reasons = kinds.most_common(MAX_REASONS)
    rest = len(rows) - sum(count for _, count in reasons)
    return {"scope": scope, "count": len(rows), "reasons": reasons + [("other reasons", rest)] * bool(rest)}


def _chart(metric: Metric, values: pd.Series) -> dict[str, Any]:
    low, high = np.quantile(values, [0.002, 0.998], method="nearest")
    counts, edges = np.histogram(values.clip(low, high), BINS)
    quartiles = values.quantile([0.25, 0.5, 0.75]).tolist()
    return {"metric": metric, "n": len(values), "bars": counts / counts.max(), "edges": edges, "quartiles": quartiles}


def _outliers(folder: Path, main: pd.DataFrame) -> list[dict[str, Any]]:
    """By the distance from the median, in SDs as estimated from the median absolute deviation."""
    values = main[list(SCREENED)].astype(float)
    deviations = values - values.median()
    scores = (deviations / (1.4826 * deviations.abs().median()).replace(0, np.nan)).fillna(0)
    worst = scores.abs().max(axis=1)
    found = []
    for row in worst[worst > OUTLYING_Z].nlargest(MAX_OUTLIERS).index:
        name = scores.loc[row].abs().idxmax()
        about = {"metric": image_metrics()[name], "value": values.at[row, name], "z": scores.at[row, name]}
        found.append(
            about | {"image": main.image[row], "picture": _thumbnail(folder / main.results_entry[row] / FIGURE)}
        )
    return found


def _thumbnail(figure: Path) -> str:
    if not figure.exists():
        return ""
    with Image.open(figure) as picture:
        upper = picture.crop((0, 0, picture.width, picture.height // 2)).reduce(2)
    upper.save(encoded := io.BytesIO(), "JPEG", quality=80)
    return base64.b64encode(encoded.getvalue()).decode()
