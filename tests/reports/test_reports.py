import numpy as np
import pandas as pd
import pytest
from PIL import Image

import phantoms
from commands import run, table
from napari_retina.reports.reliability import cohens_kappa, icc_one_way, icc_two_way

# Shrout and Fleiss 1979, Table 2: six targets, four judges.
JUDGED = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float)


def test_icc_against_the_published_example():
    assert icc_two_way(JUDGED) == pytest.approx((0.29, 0.019, 0.76), abs=0.005)
    assert icc_one_way(list(JUDGED)) == pytest.approx((0.17, -0.133, 0.72), abs=0.005)


def test_icc_of_degenerate_tables():
    assert icc_two_way(JUDGED[:, [0, 0]]) == (1, 1, 1)
    assert np.isnan(icc_two_way(np.ones((5, 2)))).all()
    assert np.isnan(icc_one_way([])).all()


def test_kappa():
    first, second = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [20, 5, 10, 15], axis=1).astype(bool)
    assert cohens_kappa(first, second) == pytest.approx(0.4)


def test_two_tables_pair_by_name_whatever_their_order_suffix_or_dialect(tmp_path):
    names = [f"00{index}" for index in range(6)]
    first = pd.DataFrame(
        {"image": [f"{n}.jpg" for n in names], "crae_px": JUDGED[:, 0], "centring": ["disc", "macula"] * 3}
    )
    second = pd.DataFrame({"Image": [f"{n}.png" for n in names], "CRAE px": [*JUDGED[:5, 3] + 0.5, np.nan]})
    first.to_csv(tmp_path / "a.csv", index=False)
    second[::-1].to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    assert "ICC(2,1)" in run("agreement", tmp_path / "a.csv", tmp_path / "b.csv", "--by", "centring", "--out", tmp_path)
    found = pd.read_csv(tmp_path / "agreement.csv").set_index("group")
    differences = JUDGED[:5, 3] + 0.5 - JUDGED[:5, 0]
    assert found.n.to_dict() == {"all": 5, "centring: disc": 3, "centring: macula": 2}
    assert found.limit_high["all"] == pytest.approx(differences.mean() + 1.96 * differences.std(ddof=1))
    assert found.icc["all"] == pytest.approx(icc_two_way(JUDGED[:5, [0, 3]] + (0, 0.5)).value)
    assert (tmp_path / "bland-altman.png").exists()


def test_repeats_within_one_table(tmp_path):
    rows = {"image": range(24), "patient": np.repeat(list("aabbcc"), 4), "eye": np.repeat(list("LRLRLR"), 4)}
    pd.DataFrame(rows | {"avr": JUDGED.ravel()}).to_csv(tmp_path / "a.csv", index=False)
    run("agreement", tmp_path / "a.csv", "--subject", "patient", "--subject", "eye", "--out", tmp_path)
    (found,) = pd.read_csv(tmp_path / "agreement.csv").itertuples()
    assert (found.n, found.icc) == (6, pytest.approx(0.166, abs=0.001))
    assert found.within_cv_percent == pytest.approx(100 * JUDGED.var(1, ddof=1).mean() ** 0.5 / JUDGED.mean())
    assert "no column 'visit'" in run("agreement", tmp_path / "a.csv", "--subject", "visit", status=1)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    options = phantoms.save_masks(folder, 8)
    for index in range(8):  # one eye has far narrower arteries than the rest
        widths = np.array(phantoms.ARTERIES) * (0.4 if index == 7 else 1 + index / 100)
        Image.fromarray(phantoms.spokes(600, 300 + 300j, widths, 11 + index, 270)).save(
            folder / f"artery/{index:02}.png"
        )
    for role in ("artery", "vein", "disc"):
        (folder / role / "07.png").rename(folder / role / "a&amp;b.png")
    (folder / "disc/00.png").unlink()
    run("measure", *options, "--out", folder / "out", "--workers", 1)
    return folder / "out"


def test_the_cohort_page(cohort):
    page = (cohort / "report.html").read_text("utf-8")
    assert "8 of 8 photographs" in page
    assert "1 × no optic disc" in page
    assert "<b>a&amp;amp;b.png</b>" in page
    assert "data:image/jpeg" in page
    assert "http" not in page


def test_the_figure_has_four_panels(cohort):
    figure = np.asarray(Image.open(cohort / table(cohort / "measurements.csv").results_entry["01.png"] / "figure.jpg"))
    red, _, blue = np.moveaxis(figure.astype(int), 2, 0)
    for panel in (np.s_[:512, :512], np.s_[:512, 512:]):
        assert min(((red - blue)[panel] > 60).sum(), ((blue - red)[panel] > 60).sum()) > 300
    assert (figure[540:1000].min(2) > 150).sum() > 1500


def test_kappa_between_two_folders(cohort, tmp_path):
    run("measure", *phantoms.save_masks(tmp_path, 3), "--out", tmp_path / "out", "--workers", 1)
    run("agreement", cohort, tmp_path / "out", "--kappa", "--out", tmp_path)
    kappas = table(tmp_path / "kappa.csv")
    assert (kappas.vein == 1).all()
    assert kappas.artery.between(0.8, 0.99).all()
