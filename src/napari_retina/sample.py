"""The sample: scikit-image's photograph of a healthy left eye (CC0, by Mikael Häggström)."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any


def sample_path() -> Path:
    package = find_spec("skimage")
    assert package and package.origin
    return Path(package.origin).parent / "data" / "retina.jpg"


def sample_layers() -> list[tuple[Any, dict[str, Any], str]]:
    from napari_retina.storage.photographs import read_photograph

    options = {"name": "retina", "rgb": True, "metadata": {"path": str(sample_path())}}
    return [(read_photograph(sample_path()).pixels, options, "image")]
