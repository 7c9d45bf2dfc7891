"""Cohen's kappa between the masks of two results folders."""

from pathlib import PurePosixPath

import pandas as pd

from napari_retina.reports.reliability import cohens_kappa
from napari_retina.segmentation import LAYERS
from napari_retina.storage.masks import require_same_size
from napari_retina.storage.results import ResultsFolder


def mask_kappas(first: ResultsFolder, second: ResultsFolder) -> pd.DataFrame:
    """A row for each photograph in both, over the pixels that both have in view. Corrections count."""
    rows = []
    names = [sorted(r.image for r in folder.records() if not (r.failure or r.withdrawn)) for folder in (first, second)]
    partners = {str(PurePosixPath(name).with_suffix("")): name for name in names[1]} | {name: name for name in names[1]}
    for name in names[0]:
        if partner := partners.get(name) or partners.get(str(PurePosixPath(name).with_suffix(""))):
            entries = first.entry(name), second.entry(partner)
            a, b = (
                entry.reviewed_masks(entry.automatic_masks(record)) for entry in entries if (record := entry.record())
            )
            require_same_size({f"{first.path.name}'s {name}": a.field, f"{second.path.name}'s {partner}": b.field})
            seen = a.field & b.field
            pairs = {layer: (getattr(a, layer)[seen], getattr(b, layer)[seen]) for layer in LAYERS}
            drawn = {layer: pair for layer, pair in pairs.items() if pair[0].any() and pair[1].any()}
            rows.append({"image": name} | {layer: cohens_kappa(*pair) for layer, pair in drawn.items()})
    return pd.DataFrame(rows, columns=["image", *LAYERS])
