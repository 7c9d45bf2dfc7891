from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy.stats import mannwhitneyu

import napari_retina as nr
import phantoms
from commands import run, train
from napari_retina.cohort.reviewing import open_case, save_case
from napari_retina.networks.model_file import load_model
from napari_retina.reports.figure import figure_jpeg
from napari_retina.storage.results import ResultsFolder
from napari_retina_train import trainer
from napari_retina_train.scores import Roc, centreline_dice, class_accuracy, confusion_scores, dice
from napari_retina_train.sources import hold_out, list_examples

SMALL = "steps = 60\ncrop = 48\nvalidations = 2\n{}\n[network]\nsize = 96\nwidths = [6, 8, 8, 8]\n"
CONFIGS = {
    "unet-msfe-dr": SMALL.format("stages = [{ learning_rate = 1e-2 }]"),
    "rmhas": SMALL.format("batch = 4\npatience = 0\n[augmentation]\nlighting = 0").replace("steps = 60", "steps = 160"),
}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("phantoms"), []
    for index in range(8):
        masks = phantoms.eye(256, 24, 7 * index)
        artery, vein = masks["artery"], masks["vein"]
        pictures = {"image": phantoms.photograph(masks, index), "vessel": artery | vein, "disc": masks["disc"]}
        pictures["av"] = np.dstack([artery & ~vein, artery & vein, vein & ~artery]) * np.uint8(255)
        for role, picture in pictures.items():
            Image.fromarray(picture).save(folder / f"{index}-{role}.png")
        rows.append({role: f"{index}-{role}.png" for role in pictures} | {"group": f"patient {index // 2}"})
    pd.DataFrame(rows).assign(split=["train"] * 6 + ["test"] * 2).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


def fit(preset, manifest, out, status=0):
    out.mkdir(exist_ok=True)
    (out / "config.toml").write_text(CONFIGS[preset])
    return train(
        "fit", "--preset", preset, "--config", out / "config.toml", "--data", manifest, "--out", out, status=status
    )


@pytest.fixture(scope="module")
def vessel_run(manifest, tmp_path_factory):
    fit("unet-msfe-dr", manifest, out := tmp_path_factory.mktemp("run"))
    return out


def test_a_short_fit_learns_and_its_model_fills_only_the_vessel_mask(vessel_run):
    truth = phantoms.eye(256, 24, 100)
    masks = nr.segment(phantoms.photograph(truth), vessel_run / "model.safetensors")
    assert dice(masks.vessel, truth["artery"] | truth["vein"]) > 0.8
    assert not (masks.artery | masks.vein | masks.disc).any()
    assert load_model(vessel_run / "model.safetensors")[1]["steps"] == 60
    assert (vessel_run / "curves.png").exists()
    assert list(vessel_run.glob("overlays/*.jpg"))


def test_a_killed_run_resumes_to_the_same_weights(vessel_run, manifest, tmp_path, monkeypatch):
    step, steps_taken = trainer.Trainer._step, []

    def die_once(self, *arguments):
        steps_taken.append(self.state.step)
        if len(steps_taken) == 40:
            raise KeyboardInterrupt
        return step(self, *arguments)

    monkeypatch.setattr(trainer.Trainer, "_step", die_once)
    fit("unet-msfe-dr", manifest, tmp_path, status=130)
    fit("unet-msfe-dr", manifest, tmp_path)
    assert steps_taken[40] == 30
    torch.testing.assert_close(
        *(load_model(out / "model.safetensors")[0].state_dict() for out in (tmp_path, vessel_run))
    )


def test_rmhas_learns_classes_with_its_trunk_frozen(manifest, tmp_path, monkeypatch):
    step, trunks = trainer.Trainer._step, []

    def note_trunk(self, stage, *arguments):
        loss = step(self, stage, *arguments)
        trunks.append((stage.train, sum(part.sum().item() for part in self.network.trunk.state_dict().values())))
        return loss

    monkeypatch.setattr(trainer.Trainer, "_step", note_trunk)
    fit("rmhas", manifest, tmp_path)
    assert len({total for stage, total in trunks if stage == "branches"}) == 1
    assert len({total for stage, total in trunks if stage == "trunk"}) > 50
    assert pd.read_csv(tmp_path / "validation.csv").query("target == 'artery or vein'").accuracy.mean() > 0.85


def test_evaluate_says_where_it_counted(vessel_run, manifest, tmp_path):
    arguments = ("evaluate", "--model", vessel_run / "model.safetensors", "--data", manifest, "--out")
    assert "inside the field of view" in train(*arguments, tmp_path / "field")
    assert "over the whole picture" in train(*arguments, tmp_path / "whole", "--whole-picture")
    field, whole = (pd.read_csv(tmp_path / name / "summary.csv").iloc[0] for name in ("field", "whole"))
    assert (field.n, field.auc > 0.9, field.accuracy < whole.accuracy) == (2, True, True)
    assert (tmp_path / "field/roc.png").exists()


def test_every_bad_file_is_named_before_the_first_step(manifest, tmp_path):
    Image.new("1", (10, 10)).save(tmp_path / "small.png")
    good = manifest.parent / "0-image.png"
    (tmp_path / "bad.csv").write_text(f"image,vessel\n{good},small.png\nabsent.png,small.png\n")
    said = fit("unet-msfe-dr", tmp_path / "bad.csv", tmp_path / "run", status=1)
    assert all(part in said for part in ("2 of 2", "small.png is 10 × 10", "absent.png cannot be read"))
    assert not (tmp_path / "run/checkpoint.safetensors").exists()


def test_validation_shares_no_patient(manifest):
    training, validation = hold_out(list_examples([manifest]), 0.3, seed=1)
    assert len(validation) == 4
    assert not {example.group for example in training} & {example.group for example in validation}


def test_fine_tuning_on_a_results_folder_gives_a_verdict(retina, tmp_path):
    for name, rgb in (("a", retina), ("b", retina[:, ::-1]), ("unreviewed", retina[::-1])):
        Image.fromarray(rgb).save(tmp_path / f"{name}.png")
    run("analyse", tmp_path, "--out", tmp_path / "results", "--workers", 1)
    folder = ResultsFolder(tmp_path / "results")
    for name in ("a.png", "b.png"):
        case = open_case(folder, name)
        save_case(case, replace(case.saved, disc=np.roll(case.saved.disc, 5, 0)), case.review, folder, figure_jpeg)
    assert [example.masks["disc"].parent.name for example in list_examples([folder.path])] == ["corrected"] * 2
    said = train("fit", "--preset", "default", "--data", folder.path, "--out", tmp_path / "tuned", "--steps", 1)
    assert "the one that it started from" in said
    assert load_model(tmp_path / "tuned/model.safetensors")[1]["lineage"][0]["file"] == "segmentation.safetensors"


def test_a_grader_learns_grades_of_your_own(retina, tmp_path):
    rows = []
    for index in range(15):
        grade, side = (("reject", 700), ("usable", 80), ("good", 40))[
            index % 3
        ]  # the reverse of the shipped one's view
        Image.fromarray(retina).rotate(20 * index).resize((side, side)).resize((300, 300)).save(
            tmp_path / f"{index}.png"
        )
        rows.append({"image": f"{index}.png", "quality": grade})
    pd.DataFrame(rows).to_csv(tmp_path / "grades.csv", index=False)
    assert "Cross-validated" in train(
        "fit", "--preset", "quality", "--data", tmp_path / "grades.csv", "--out", tmp_path / "run"
    )
    assert nr.grade(retina, tmp_path / "run/model.safetensors").label == "reject"


@pytest.mark.parametrize(
    ("folders", "train_count", "test_count", "labels"),
    [
        (["DRIVE"], 20, 20, {"vessel"}),
        (["DRIVE", "RITE"], 20, 20, {"vessel", "classes"}),
        (["CHASE_DB1"], 20, 8, {"vessel"}),
        (["STARE"], 16, 4, {"vessel"}),
        (["HRF"], 0, 3, {"vessel", "classes"}),
    ],
)
def test_public_sets_as_distributed(data, folders, train_count, test_count, labels):
    examples = list_examples([data / "native" / name for name in folders])
    assert sorted(example.split for example in examples) == ["test"] * test_count + ["train"] * train_count
    assert all(example.labels == labels for example in examples)
    assert 0.04 < examples[0].read()[1]["vessel"].mean() < 0.15


def test_scores():
    random = np.random.default_rng(0)
    truth = random.random(4000) < 0.2
    probability = 1 / (1 + np.exp(-random.normal(2 * truth - 1)))
    ranks = mannwhitneyu(probability[truth], probability[~truth]).statistic / truth.sum() / (~truth).sum()
    assert Roc.of(probability, truth).area() == pytest.approx(ranks, abs=1e-4)
    found, label = np.array([[1, 1, 0, 0, 0], [1, 0, 1, 1, 0]], bool)
    assert confusion_scores(found, label) == {"accuracy": 0.4, "sensitivity": 1 / 3, "specificity": 0.5, "dice": 0.4}
    assert class_accuracy((found, ~found), (label, ~label)) == 0.4
    wide, narrow = (phantoms.stroke(60, 10 + 30j, 50 + 30j, width) for width in (9, 5))
    assert centreline_dice(wide, narrow) == 1
