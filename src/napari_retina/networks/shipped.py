"""Where the models inside the package lie. Importing this does not load torch."""

from pathlib import Path

SEGMENTATION_MODEL = Path(__file__).parent / "weights" / "segmentation.safetensors"
QUALITY_MODEL = Path(__file__).parent / "weights" / "quality.safetensors"
