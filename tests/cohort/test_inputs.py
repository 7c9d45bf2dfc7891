import pytest
from PIL import Image

import phantoms
from commands import run, table
from napari_retina import RetinaError
from napari_retina.cohort.jobs import list_jobs


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_a_folder_as_a_clinic_has_it(tmp_path):
    touch(tmp_path, "a/œil gauche.JPG", "a/1.png", "b/1.png", "b/phone.HEIC", "notes.txt", "._1.png", ".cache/2.png")
    touch(tmp_path, "results/napari-retina.json", "results/photographs/x/figure.jpg")
    jobs, strays = list_jobs([tmp_path])
    assert [job.image for job in jobs] == ["a/1.png", "a/œil gauche.JPG", "b/1.png", "b/phone.HEIC"]
    assert strays == [tmp_path / "notes.txt"]


def test_namesakes_from_two_inputs_are_told_apart(tmp_path):
    touch(tmp_path, "a/1.png", "b/1.png", "b/2.png")
    jobs = list_jobs([tmp_path / "a", tmp_path / "b", tmp_path / "b/2.png"])[0]
    assert [job.image for job in jobs] == ["a/1.png", "b/1.png", "2.png"]


@pytest.mark.parametrize(
    "text",
    [
        "path,patient,pixel_size_um\nsub/1.png,007,6.5\n",
        "\ufeffPath;patient;Pixel size (µm)\r\nsub\\1.png;007;6,5\r\n;;\r\n",
        'sep=,\n"file name", patient ,pixel spacing (mm),\n"sub/1.png",007,0.0065,\n\n',
        "image\tpatient\tmicrons per pixel\rsub/1.png\t007\t6.5",
    ],
)
def test_a_list_as_a_spreadsheet_saves_it(text, tmp_path):
    (tmp_path / "list.csv").write_bytes(text.encode())
    (job,) = list_jobs([tmp_path / "list.csv"])[0]
    assert (job.sources["image"], job.columns["patient"]) == (tmp_path / "sub/1.png", "007")
    assert job.microns_per_pixel == pytest.approx(6.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"image,pixel size\n1.png,0.0065\n", "line 2: a pixel of 0.0065 µm is implausible"),
        (b"image,pixel size\n1.png,six\n", "line 2: 'six' is not a plain number"),
        (b"image,eye\n1.png,L\n1.png,R\n", "line 3: 1.png is listed twice"),
        (b"image,eye\n,L\n", "line 2: the 'image' cell is empty"),
        (b"patient,eye\n1,L\n", "no column named 'image'"),
        ("image\nœil.png".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_an_ambiguous_list_is_refused_with_the_cause(content, message, tmp_path):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(RetinaError, match=message):
        list_jobs([tmp_path / "list.csv"])


def test_masks_pair_by_name_and_a_misfit_is_excluded_by_name(tmp_path):
    options = phantoms.save_masks(tmp_path, 3)
    (tmp_path / "vein/00.png").rename(tmp_path / "vein/00_Vein.PNG")
    Image.new("1", (50, 40)).save(tmp_path / "disc/01.png")
    (tmp_path / "disc/02.png").unlink()
    run("measure", *options, "--out", tmp_path / "out", "--workers", 1)
    assert table(tmp_path / "out/measurements.csv").crae_px["00.png"] == pytest.approx(20.69, rel=0.004)
    reasons = table(tmp_path / "out/excluded.csv").reason
    assert "disc (01.png) is 50 × 40" in reasons["01.png"]
    assert "no optic disc" in reasons["02.png"]
