"""The labelled corpus, as the benchmarks read it."""

from napari_retina.imaging.field import find_field
from napari_retina_train.sources import list_examples


def examples(data, dataset, *splits):
    return [e for e in list_examples([data / "corpus" / "manifest.csv"]) if e.dataset == dataset and e.split in splits]


def manual_masks(example):
    """The photograph, and its manual masks as arguments for measure()."""
    rgb, masks = example.read()
    return rgb, {name: masks[name] for name in ("artery", "vein", "disc") if name in masks} | {"field": find_field(rgb)}
