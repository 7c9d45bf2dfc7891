"""Run every console and python block of the docs, in the order in which a reader meets them."""

import re
import runpy
import shlex
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import phantoms
from commands import run, train
from napari_retina.cohort.reviewing import open_case, save_case
from napari_retina.reports.figure import figure_jpeg
from napari_retina.storage.records import ACCEPTED, Record, Review
from napari_retina.storage.results import ResultsFolder
from napari_retina_train.recipe import load_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "docs" / name for name in re.findall(r"- (\S+\.md)", (ROOT / "mkdocs.yml").read_text())]


def blocks(kind, pages=PAGES):
    return [block for page in pages for block in re.findall(rf"```{kind}\n(.*?)```", page.read_text("utf-8"), re.S)]


def lay_out_a_study(retina):
    Path("photographs").mkdir()
    Image.fromarray(retina).save("photographs/a.png")
    Path("list.csv").write_text(next(block for block in blocks("text") if block.startswith("image,")), "utf-8")
    phantoms.save_masks(Path("masks"), 3)
    Path("masks/av").mkdir()
    for path in Path("masks/artery").iterdir():
        artery, vein = (np.asarray(Image.open(f"masks/{role}/{path.name}")) for role in ("artery", "vein"))
        Image.fromarray(np.uint8(artery + 2 * vein)).save(f"masks/av/{path.name}")
    repeats = {"image": range(6), "patient": list("aabbcc"), "eye": "left", "avr": [0.6, 0.62, 0.7, 0.69, 0.8, 0.83]}
    pd.DataFrame(repeats).to_csv("repeats.csv", index=False)
    run("analyse", "photographs", "--out", "reviewed")
    case = open_case(folder := ResultsFolder(Path("reviewed")), "a.png")
    save_case(case, case.saved, replace(case.review, verdict=ACCEPTED), folder, figure_jpeg)


def test_every_example_runs(retina, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    opened = []
    monkeypatch.setattr("napari_retina.widgets.launch.launch", opened.append)  # the widget tests open real viewers
    lay_out_a_study(retina)
    commands = [shlex.split(line) for block in blocks("console") for line in block.splitlines()]
    for program, *arguments in commands:
        {"napari-retina": run, "napari-retina-train": train}[program](
            *arguments, *["--steps", 1] * (arguments[0] == "fit")
        )
    assert len(commands) > 10
    assert all(path.exists() for path in opened)
    for block in blocks("python"):
        exec(block, {})
    for block in blocks("toml"):
        Path("config.toml").write_text(block)
        load_recipe(None, Path("config.toml"))


def test_the_shipped_recipes_are_valid():
    assert {load_recipe(None, path).architecture for path in ROOT.glob("recipes/*.toml")} == {"default", "quality"}


def test_the_metric_reference_is_the_catalogues():
    reference = runpy.run_path(str(ROOT / "docs/generate.py"))["reference"]()
    assert (ROOT / "docs/metric-reference.md").read_text("utf-8") == reference


def test_every_stored_key_is_documented():
    page = (ROOT / "docs/results-folder.md").read_text("utf-8")
    assert [part.name for part in (*fields(Record), *fields(Review)) if f"`{part.name}`" not in page] == []
