"""The fit command: check the data, train, and write the model with its record."""

import hashlib
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from rich.progress import Progress

from napari_retina import __version__
from napari_retina.errors import RetinaError
from napari_retina.networks.base import Network, Segmenter
from napari_retina.networks.grader import Grader
from napari_retina.networks.inference import Runner
from napari_retina.networks.model_file import model_bytes
from napari_retina.storage.atomic import replacing
from napari_retina.storage.sheets import write_sheet
from napari_retina_train.crops import LABELS
from napari_retina_train.evaluation import as_text_table, evaluate, summarise, verdict
from napari_retina_train.example import Example
from napari_retina_train.grader_fit import fit_grader
from napari_retina_train.losses import TAUGHT_BY
from napari_retina_train.pictures import save_loss_curves
from napari_retina_train.recipe import Recipe
from napari_retina_train.sources import hold_out
from napari_retina_train.starting import start_file, starting_network
from napari_retina_train.trainer import Trainer

MODEL_NAME = "model.safetensors"
CHECKPOINT_NAME = "checkpoint.safetensors"


def fit(recipe: Recipe, examples: list[Example], out: Path, device: torch.device, progress: Progress) -> str:
    """Train on the examples of the train split, and return what the user should be told."""
    network, lineage = starting_network(recipe)
    wanted = TAUGHT_BY.get(recipe.architecture, {"quality", *LABELS})
    examples = [example for example in examples if example.split == "train" and example.labels & wanted]
    if not examples:
        raise RetinaError(f"No photograph in the train split has labels for {' or '.join(sorted(wanted))}.")
    if (out / MODEL_NAME).exists() and not (out / CHECKPOINT_NAME).exists():
        raise RetinaError(f"{out} already holds a model. Give a new --out folder.")
    check_examples(examples, progress)
    if isinstance(network, Grader):
        scores = fit_grader(recipe, network, examples, progress.track(examples, description="Describing"))
        write_model(network, out, recipe, examples, {"cross_validation": scores, "lineage": lineage})
        return "Cross-validated by patient: " + ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
    assert isinstance(network, Segmenter)
    training, validation = hold_out(examples, recipe.validation_share, recipe.seed)
    run = fingerprint(recipe, examples)
    trainer = Trainer(recipe, network, training, validation, device, out / CHECKPOINT_NAME, run)
    task = progress.add_task("Training", total=recipe.steps, completed=trainer.state.step)

    def show_step(step: int, loss: float) -> None:
        progress.update(task, completed=step, description="Training" + f", loss {loss:.3f}" * math.isfinite(loss))

    def save() -> None:
        record = {"steps": trainer.state.step, "seconds": round(trainer.state.seconds), "device": device.type}
        write_model(trainer.averaged, out, recipe, training, record | {"lineage": lineage})
        history = pd.DataFrame(trainer.state.history)
        write_sheet(history, out / "curves.csv")
        save_loss_curves(history, out / "curves.png")

    trainer.run(show_step, save)
    save()
    return judge(recipe, validation or training[:1], bool(validation), out, device)


def judge(recipe: Recipe, examples: list[Example], held_out: bool, out: Path, device: torch.device) -> str:
    """Draw sample overlays, and compare the new model with the one that it started from."""
    after = evaluate(Runner(out / MODEL_NAME, device), examples, out)
    if not held_out:
        return "No patient was kept for validation, so the model has not been tested on unseen photographs."
    write_sheet(after, out / "validation.csv")
    if start := start_file(recipe):
        return verdict(evaluate(Runner(start, device), examples, None), after)
    return f"On the validation photographs, inside the field of view:\n{as_text_table(summarise(after))}"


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
        draft.write_bytes(
            model_bytes(network, {"version": __version__, "recipe": told, "photographs": counts} | record)
        )
