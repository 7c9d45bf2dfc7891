"""The napari-retina-train command. Heavy modules load inside each command, so that --help is instant."""

from pathlib import Path
from typing import Annotated

import typer

from napari_retina.errors import RetinaError
from napari_retina.networks.shipped import SEGMENTATION_MODEL
from napari_retina.terminal import command_line, plain_errors, progress_bar

app = command_line("Train and evaluate the networks of napari-retina.")

Data = Annotated[
    list[Path],
    typer.Option(
        exists=True,
        help="A manifest CSV, a results folder, or DRIVE, RITE, STARE, CHASE_DB1 or HRF as distributed. Repeatable.",
    ),
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")]


@app.command()
def fit(
    data: Data,
    out: Annotated[Path, typer.Option(help="The folder for model.safetensors, curves and overlays.")],
    preset: Annotated[str | None, typer.Option(help="default, unet-msfe-dr, rmhas or quality.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file whose values replace the preset's.")] = None,
    steps: Annotated[int | None, typer.Option(help="Replaces the recipe's number of steps.")] = None,
    start: Annotated[str | None, typer.Option(help="A model file to go on from.")] = None,
    device: Device = "auto",
) -> None:
    """Train a model. After a kill, the same command goes on from the last checkpoint."""
    from napari_retina.networks.devices import choose_device
    from napari_retina_train import fitting
    from napari_retina_train.recipe import load_recipe
    from napari_retina_train.sources import list_examples

    with plain_errors(), progress_bar() as progress:
        recipe = load_recipe(preset, config, steps=steps, start=start)
        report = fitting.fit(recipe, list_examples(data), out, choose_device(device), progress)
    typer.echo(f"{report}\nThe model is {out / fitting.MODEL_NAME}")


@app.command()
def evaluate(
    data: Data,
    model: Annotated[
        Path | None, typer.Option(help="A model file; the shipped segmentation model if left out.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="train, dev, test or all; test if the data has one.")] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the tables, ROC curves and error overlays.")] = None,
    whole_picture: Annotated[bool, typer.Option(help="Count pixels outside the field of view too.")] = False,
    device: Device = "auto",
) -> None:
    """Score a segmentation model or a quality grader on labelled photographs."""
    from napari_retina.networks.grader import Grader
    from napari_retina.networks.inference import load_runner
    from napari_retina.networks.model_file import load_model
    from napari_retina.storage.sheets import write_sheet
    from napari_retina_train import evaluation
    from napari_retina_train.fitting import check_examples
    from napari_retina_train.sources import list_examples

    with plain_errors(), progress_bar() as progress:
        model = model or SEGMENTATION_MODEL
        is_grader = isinstance(load_model(model)[0], Grader)
        examples = list_examples(data)
        split = split or ("test" if any(example.split == "test" for example in examples) else "all")
        examples = [e for e in examples if split in ("all", e.split) and (is_grader or e.labels - {"quality"})]
        check_examples(examples, progress)
        tracked = progress.track(examples, description="Scoring")
        if is_grader:
            scores, heading = evaluation.evaluate_grader(model, tracked), "Means over photographs"
        else:
            scores = evaluation.evaluate(load_runner(model, device), tracked, out, whole_picture)
            counted = "over the whole picture" if whole_picture else "inside the field of view"
            heading = f"Means over photographs, with pixels counted {counted}"
        if scores.empty:
            raise RetinaError(f"No photograph in the split {split!r} has labels for what this model gives.")
        summary = evaluation.summarise(scores)
        if out:
            write_sheet(scores, out / "scores.csv")
            write_sheet(summary.assign(method=heading), out / "summary.csv")
    typer.echo(f"{heading} (split: {split}):\n{evaluation.as_text_table(summary)}")
