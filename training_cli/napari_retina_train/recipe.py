"""What to train and how: a preset, or a config file that changes one."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from napari_retina.errors import RetinaError

PRESETS = Path(__file__).parent / "presets"
Share = Annotated[float, Field(ge=0, le=1)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Stage(Strict):
    """A part of the run with its own learning-rate schedule."""

    share: PositiveFloat = 1
    train: Literal["all", "trunk", "branches"] = "all"
    learning_rate: PositiveFloat = 1e-3


class Borrowed(Strict):
    """Tensors to take from another safetensors file. ``prefixes`` maps their names there to their names here."""

    file: str
    prefixes: dict[str, str]


class Augmentation(Strict):
    rotation_deg: NonNegativeFloat = 0
    zoom: Annotated[float, Field(ge=1, le=3)] = 1
    lighting: Share = 0
    """The share of crops whose contrast, colour and illumination change."""
    degradation: Share = 0
    """Scales how often crops get lesions, haze, blur, noise, compression or a new aperture."""
    crossings: Share = 0
    """The share of crops that are centred on an artery-vein crossing and enlarged at random."""
    discs: Share = 0
    """The share of the other crops that take in the disc, whose trunks decide the calibres."""


class Recipe(Strict):
    architecture: Literal["default", "unet-msfe-dr", "rmhas", "quality"]
    network: dict[str, Any] = {}
    start: str = ""
    """A model file to go on from, "shipped", or "" for random weights."""
    borrow: list[Borrowed] = []
    steps: PositiveInt
    batch: PositiveInt = 4
    landmark_batch: NonNegativeInt = 0
    """Crops a step from images without vessel labels; with 0 they are drawn along with the rest."""
    crop: PositiveInt = 224
    stages: Annotated[list[Stage], Field(min_length=1)] = [Stage()]
    schedule: Literal["cosine", "constant"] = "cosine"
    optimiser: Literal["adamw", "muon"] = "adamw"
    """Muon learns more from a long run. It needs torch 2.9."""
    weight_decay: NonNegativeFloat = 0
    average: Annotated[float, Field(ge=0, lt=1)] = 0
    """The decay of a running average of the weights, which is what gets saved."""
    keep_statistics: bool = False
    """Leave batch norm's statistics as they are, as suits a few new photographs."""
    half_precision_on_cpu: bool = False
    """Nearly twice as fast on a CPU with bfloat16 instructions, and far slower on one without."""
    cached_photographs: NonNegativeInt = 96
    """How many stay decoded on the device, at 11 MB each for 1024 px. This bounds the memory of a run."""
    augmentation: Augmentation = Augmentation()
    shares: dict[str, NonNegativeFloat] = {}
    """How often each data set is drawn. One that is not named counts 1."""
    class_weights: dict[str, NonNegativeFloat] = {}
    """How far each data set's artery and vein labels are trusted. One that is not named counts 1."""
    loose_widths: list[str] = []
    """Patterns on "dataset/file name", for photographs that teach where vessels run but not how wide they are."""
    width_scales: dict[str, PositiveFloat] = {}
    """Patterns as above, for photographs whose drawn vessels are first made narrower or wider by a factor."""
    validation_share: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    validations: PositiveInt = 5
    patience: NonNegativeInt = 0
    """End a stage after this many validations without a better loss, and keep its best weights; 0 never does."""
    seed: NonNegativeInt = 0


def load_recipe(preset: str | None, config: Path | None, **changes: Any) -> Recipe:
    """The preset, then the config file, then the command line's changes. Tables merge one level deep.

    A config file's ``preset`` may name another config file.
    """
    values = _merged(_layers(preset, config), {key: value for key, value in changes.items() if value is not None})
    try:
        return Recipe(**values)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise RetinaError(f"The recipe cannot be used. {faults}.") from None


def _layers(preset: str | None, config: Path | None, seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    own = _read(config) if config else {}
    if config and own.get("start") not in (None, "", "shipped"):
        own["start"] = str(config.parent / str(own["start"]))
    base = own.pop("preset", None)
    preset = preset or base
    if config and str(preset).endswith(".toml") and config.resolve() not in seen:
        return _merged(_layers(None, config.parent / str(preset), (*seen, config.resolve())), own)
    names = sorted(path.stem for path in PRESETS.glob("*.toml"))
    if preset not in names and (preset or not config):
        raise RetinaError(f"Give --config, or --preset with one of: {', '.join(names)}.")
    return _merged(_read(PRESETS / f"{preset}.toml") if preset else {}, own)


def _merged(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key, value in changes.items() if isinstance(value, dict) and isinstance(values.get(key), dict))
    return values | changes | {key: values[key] | changes[key] for key in tables}


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise RetinaError(f"{path.name} cannot be read as TOML: {error}.") from None
