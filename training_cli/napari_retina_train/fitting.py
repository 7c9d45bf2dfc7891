"""The fit command: check the data, train, and write the model with its record."""

import hashlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from rich.progress import Progress

from napari_retina import __version__
from napari_retina.errors import RetinaError
from napari_retina.networks.base import Network, Segmenter
from napari_retina.networks.model_file import model_bytes
from napari_retina.storage.atomic import replacing
from napari_retina_train.example import Example
from napari_retina_train.losses import TAUGHT_BY
from napari_retina_train.recipe import Recipe
from napari_retina_train.sources import hold_out
from napari_retina_train.starting import starting_network
from napari_retina_train.trainer import Trainer

MODEL_NAME = "model.safetensors"


def fit(recipe: Recipe, examples: list[Example], out: Path, device: torch.device, progress: Progress) -> str:
    """Train on the examples of the train split, and return what the user should be told."""
    network, lineage = starting_network(recipe)
    assert isinstance(network, Segmenter)
    examples = [e for e in examples if e.split == "train" and e.labels & TAUGHT_BY[recipe.architecture]]
    if not examples:
        wanted = " or ".join(sorted(TAUGHT_BY[recipe.architecture]))
        raise RetinaError(f"The data has no photograph in the train split with labels for {wanted}.")
    check_examples(examples, progress)
    training, validation = hold_out(examples, recipe.validation_share, recipe.seed)
    checkpoint = out / "checkpoint.safetensors"
    trainer = Trainer(recipe, network, training, validation, device, checkpoint, fingerprint(recipe, examples))
    task = progress.add_task("Training", total=recipe.steps, completed=trainer.state.step)

    def show_step(step: int, loss: float) -> None:
        progress.update(task, completed=step, description=f"Training, loss {loss:.3f}")

    def save() -> None:
        record = {"steps": trainer.state.step, "seconds": round(trainer.state.seconds), "device": device.type}
        write_model(trainer.averaged, out, recipe, training, record | {"lineage": lineage})
        print(trainer.state.history[-1], flush=True)

    trainer.run(show_step, save)
    save()
    return ""


def check_examples(examples: list[Example], progress: Progress) -> None:
    """Read everything once, so that a bad file stops the run before its first step and not hours in."""

    def fault(example: Example) -> str:
        try:
            example.read()
        except RetinaError as error:
            return f"{example.image}: {error}"
        return ""

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        faults = list(filter(None, progress.track(pool.map(fault, examples), len(examples), description="Checking")))
    if faults:
        raise RetinaError("\n".join([f"{len(faults)} of {len(examples)} examples cannot be used:", *faults]))


def fingerprint(recipe: Recipe, examples: list[Example]) -> str:
    digest = hashlib.sha256(recipe.model_dump_json().encode())
    for example in examples:
        digest.update(repr((example.image.name, example.group, example.fovea, example.quality)).encode())
        for path in (example.image, *example.masks.values()):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def write_model(network: Network, out: Path, recipe: Recipe, training: list[Example], record: dict[str, Any]) -> None:
    """The record names no photograph and no folder, since model files get shared."""
    told = recipe.model_dump(exclude={"start", "borrow"})
    counts = Counter(example.dataset for example in training)
    with replacing(out / MODEL_NAME) as draft:
        draft.write_bytes(model_bytes(network, {"version": __version__, "recipe": told, "photographs": counts} | record))
