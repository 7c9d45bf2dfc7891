from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skimage.data
import tifffile
from PIL import Image

import phantoms
from commands import run, table
from napari_retina import Settings
from napari_retina.cohort.jobs import list_jobs
from napari_retina.cohort.reviewing import open_case, save_case
from napari_retina.cohort.running import plan_analysis
from napari_retina.cohort.workers import run_locally
from napari_retina.networks.model_file import model_bytes
from napari_retina.networks.msfe_dr import UNetMsfeDr
from napari_retina.reports.figure import figure_jpeg
from napari_retina.storage.results import ResultsFolder
from picture_files import save_dicom

FORMULA = "=1+1 &.png"


@pytest.fixture(scope="module")
def clinic(tmp_path_factory, retina):
    folder = tmp_path_factory.mktemp("clinic")
    (folder / "visite é").mkdir()
    Image.fromarray(retina).save(folder / FORMULA)
    tifffile.imwrite(folder / "visite é/deep.TIF", retina * np.uint16(257))
    save_dicom(folder / "eye.dcm", retina)
    Image.fromarray(retina[..., 1]).resize((500, 500)).save(folder / "red-free.png")
    Image.fromarray(skimage.data.astronaut()).save(folder / "portrait.jpg")
    Image.fromarray(phantoms.eye()["vein"]).save(folder / "mask.png")
    (folder / "cut.jpg").write_bytes((folder / "portrait.jpg").read_bytes()[:4000])
    (folder / "Thumbs.db").touch()
    return folder / "results", run("analyse", folder, "--out", folder / "results")


def test_every_input_is_accounted_for(clinic):
    main, excluded = (table(clinic[0] / name) for name in ("measurements.csv", "excluded.csv"))
    assert list(main.index) == [f"'{FORMULA}", "eye.dcm", "red-free.png", "visite é/deep.TIF"]
    assert list(excluded.query("scope == 'image'").index) == ["cut.jpg", "mask.png", "portrait.jpg"]
    assert "damaged or incomplete" in excluded.reason["cut.jpg"]
    assert excluded.reason[["mask.png", "portrait.jpg"]].str.startswith("it is not a fundus photograph").all()
    assert "red-free" in excluded.reason["red-free.png"]
    assert "Thumbs.db" in clinic[1]
    assert "do not compare" in clinic[1]


def test_lossless_forms_give_the_numbers_of_the_python_api_and_are_flagged(clinic, retina_analysis):
    main = table(clinic[0] / "measurements.csv").drop("red-free.png")
    for name in ("artery_tortuosity", "vein_diameter_mean_px", "disc_diameter_px", "vessel_junction_count"):
        assert main[name].tolist() == pytest.approx([retina_analysis.measurements.summary[name]] * 3, rel=1e-4)
    assert main.duplicate_of.fillna("").tolist() == ["", f"'{FORMULA}", f"'{FORMULA}"]


def test_dicom_gives_its_spacing_and_nothing_about_the_patient(clinic):
    row = table(clinic[0] / "measurements.csv").loc["eye.dcm"]
    assert (row.calibration_source, row.disc_diameter_um) == ("file", pytest.approx(18 * row.disc_diameter_px))
    assert not any(b"SECRET" in path.read_bytes() for path in clinic[0].rglob("*") if path.is_file())


def test_the_dictionary_explains_every_column(clinic):
    columns = pd.read_csv(clinic[0] / "dictionary.csv").groupby("table").column.agg(set)
    assert set(pd.read_csv(clinic[0] / "excluded.csv")) == columns["image"]
    for name in ("segments", "junctions", "trunks"):
        assert set(pd.read_csv(next(clinic[0].glob(f"photographs/eye.dcm*/{name}.csv")))) == columns[name]


def test_a_second_run_passes_over_its_own_results(clinic):
    before = (clinic[0] / "measurements.csv").read_bytes()
    run("analyse", clinic[0].parent, "--out", clinic[0])
    assert (clinic[0] / "measurements.csv").read_bytes() == before


def test_a_lists_columns_reach_the_output_and_a_new_model_redoes_the_masks(retina, tmp_path):
    Image.fromarray(retina).save(tmp_path / "eye.png")
    (tmp_path / "list.csv").write_text("image,Patient,visit,reason,pixel size\neye.png,007,1.10,=A1,18\n")
    arguments = ("analyse", tmp_path / "list.csv", "--out", tmp_path / "out")
    run(*arguments)
    row = table(tmp_path / "out/measurements.csv", dtype=str).loc["eye.png"]
    assert row[["Patient", "visit", "input_reason", "microns_per_pixel"]].tolist() == ["007", "1.10", "'=A1", "18"]
    (tmp_path / "small.safetensors").write_bytes(model_bytes(UNetMsfeDr(64, (4, 4, 4, 4)), {}))
    run(*arguments, "--model", tmp_path / "small.safetensors")
    assert np.isnan(table(tmp_path / "out/excluded.csv").artery_tortuosity["eye.png"])


def test_corrections_outlast_their_model_and_the_run_says_so(retina, tmp_path):
    Image.fromarray(retina).save(tmp_path / "a.png")
    (tmp_path / "small.safetensors").write_bytes(model_bytes(UNetMsfeDr(64, (4, 4, 4, 4)), {}))
    run(*(arguments := ("analyse", tmp_path / "a.png", "--out", tmp_path / "results")))
    case = open_case(folder := ResultsFolder(tmp_path / "results"), "a.png")
    save_case(case, replace(case.saved, disc=np.roll(case.saved.disc, 5, 0)), case.review, folder, figure_jpeg)
    assert "another model" not in run(*arguments)
    before = table(folder.path / "measurements.csv").artery_diameter_mean_px
    assert "corrected on another model's masks: 1" in run(*arguments, "--model", tmp_path / "small.safetensors")
    assert table(folder.path / "measurements.csv").artery_diameter_mean_px.equals(before)


def test_workers_can_share_one_model(clinic, tmp_path):
    jobs = list_jobs([clinic[0].parent / "eye.dcm", clinic[0].parent / "visite é"])[0]
    plan = plan_analysis(tmp_path, Settings())
    assert len(list(run_locally(jobs, plan, workers=2, share_model=True))) == 2
    expected = table(clinic[0] / "measurements.csv").vein_tortuosity["eye.dcm"]
    assert [record.summary["vein_tortuosity"] for record in plan.folder.records()] == pytest.approx(
        [expected] * 2, rel=1e-3
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["broken.jpg"], "broken.jpg cannot be read"),
        (["absent.jpg"], "does not exist"),
        (["--sample", "--model", "broken.jpg"], "not a safetensors file"),
        (["--sample", "--device", "abacus"], "not available"),
        (["--sample", "--microns-per-pixel", "6000"], "implausible"),
        ([], "Give photographs"),
    ],
)
def test_a_failed_run_says_why(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.jpg").write_text("no picture")
    assert message in run("analyse", *arguments, "--out", "out", status=1)
