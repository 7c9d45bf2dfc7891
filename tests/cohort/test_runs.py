"""Runs that must survive. They measure masks, which takes the same path as photographs, without the network's cost."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
import psutil
import pytest
from PIL import Image

import phantoms
from commands import run, table
from crashing import dies_at_a_disc_of_98
from napari_retina import Settings
from napari_retina.cohort.jobs import add_masks
from napari_retina.cohort.reviewing import open_case, save_case
from napari_retina.cohort.running import plan_measuring, run_cohort
from napari_retina.metrics.calibre import knudtson
from napari_retina.reports.figure import figure_jpeg
from napari_retina.storage.results import ResultsFolder

COUNT = 14
TABLES = ("measurements.csv", "excluded.csv", "dictionary.csv")
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    options = phantoms.save_masks(folder, COUNT)
    run("measure", *options, "--out", folder / "out")
    return options, folder / "out"


@pytest.fixture
def single(tmp_path):
    arguments = ("measure", *phantoms.save_masks(tmp_path, 1), "--out", tmp_path / "out")
    run(*arguments)
    return arguments, ResultsFolder(tmp_path / "out")


def assert_same_tables(first, second):
    assert [(first / name).read_bytes() for name in TABLES] == [(second / name).read_bytes() for name in TABLES]


def records(out):
    return sorted(out.glob("photographs/*/record.json"))


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start(*arguments, **options):
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@posix_only
@pytest.mark.parametrize("how", ["kill", "ctrl-c"])
def test_an_interrupted_run_resumes_to_the_same_tables(how, finished, tmp_path):
    options, reference = finished
    process = start("napari_retina", "measure", *options, "--out", tmp_path, "--workers", 1, start_new_session=True)
    wait_for(lambda: len(records(tmp_path)) >= 2)
    children = psutil.Process(process.pid).children()
    process.kill() if how == "kill" else os.killpg(process.pid, signal.SIGINT)
    said = process.communicate()[1]
    assert how == "kill" or (process.returncode, "Traceback" in said) == (130, False)
    wait_for(lambda: all(map(has_ended, children)))
    done = {path: path.stat().st_mtime_ns for path in records(tmp_path)}
    assert len(done) < COUNT
    run("measure", *options, "--out", tmp_path)
    assert_same_tables(tmp_path, reference)
    assert done == {path: path.stat().st_mtime_ns for path in done}


def test_a_full_disk_fails_the_run_and_spoils_nothing(single, monkeypatch):
    arguments, folder = single
    before = {path: path.read_bytes() for path in folder.path.glob("photographs/*/**/*.*")}
    write = Path.write_bytes

    def write_until_full(path, content):
        if path.suffix == ".jpg":
            write(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_full)
        assert "No space left" in run(*arguments, "--microns-per-pixel", 20, status=1)
    assert before == {path: path.read_bytes() for path in folder.path.glob("photographs/*/**/*.*")}
    run(*arguments, "--microns-per-pixel", 20)
    assert table(folder.path / "measurements.csv").crae_um.iloc[0] == pytest.approx(413.8, rel=0.004)


def test_a_crashed_worker_costs_one_photograph(tmp_path):
    options = phantoms.save_masks(tmp_path, 4)
    jobs = add_masks([], {role: tmp_path / role for role in ("artery", "vein", "disc")})
    tally = run_cohort(jobs, plan_measuring(tmp_path / "out", Settings(), dies_at_a_disc_of_98), workers=2)
    assert (tally.measured, tally.failed) == (3, 1)
    assert "worker process died" in table(tmp_path / "out/excluded.csv").reason["01.png"]
    assert "4 of 4" in run("measure", *options, "--out", tmp_path / "out")


def test_a_second_run_on_the_same_folder_is_turned_away(single):
    arguments, folder = single
    with folder.locked():
        assert "Another run" in run(*arguments, status=1)


def test_a_folder_with_someone_elses_table_is_left_alone(finished, tmp_path):
    (tmp_path / "measurements.csv").write_text("mine")
    assert "would be replaced" in run("measure", *finished[0], "--out", tmp_path, status=1)
    assert (tmp_path / "measurements.csv").read_text() == "mine"


def test_corrections_outlive_runs_and_a_changed_source(single, tmp_path):
    arguments, folder = single
    case = open_case(folder, "00.png")
    save_case(
        case, replace(case.saved, artery=case.saved.vein, vein=case.saved.artery), case.review, folder, figure_jpeg
    )

    def row(*more):
        run(*arguments, *more)
        return table(folder.path / "measurements.csv", keep_default_na=False).loc["00.png"]

    assert row("--calibrate-by-disc").corrected == "artery vein"
    assert row().crae_px == pytest.approx(knudtson(phantoms.VEINS, "artery"), rel=0.004)
    original = (tmp_path / "disc/00.png").read_bytes()
    Image.fromarray(phantoms.eye(radius=45)["disc"]).save(tmp_path / "disc/00.png")
    assert "Corrections kept but not used" in run(*arguments)
    assert (row().corrected, round(row().disc_diameter_px)) == ("", 90)
    (tmp_path / "disc/00.png").write_bytes(original)
    assert row().crae_px == pytest.approx(knudtson(phantoms.VEINS, "artery"), rel=0.004)


def test_rows_made_with_other_settings_are_never_mixed_in(single, tmp_path):
    _, folder = single
    others = phantoms.save_masks(tmp_path / "later", 1, size=620)
    run("measure", *others, "--out", folder.path)
    assert table(folder.path / "measurements.csv").image_width_px.to_dict() == {"00.png": 600, "artery/00.png": 620}
    run("measure", *others, "--out", folder.path, "--min-zone-coverage", 0.5)
    assert list(table(folder.path / "measurements.csv").index) == ["artery/00.png"]
    assert "other settings" in table(folder.path / "excluded.csv").reason["00.png"]


def test_a_removed_input_leaves_the_main_table(tmp_path):
    arguments = ("measure", *phantoms.save_masks(tmp_path, 2), "--out", tmp_path / "out", "--workers", 1)
    run(*arguments)
    for role in ("artery", "vein", "disc"):
        (tmp_path / role / "01.png").unlink()
    run(*arguments)
    assert table(tmp_path / "out/excluded.csv").reason.to_dict() == {"01.png": "it is no longer among the inputs"}


def test_a_moved_folder_opens_and_resumes(finished, tmp_path):
    options, reference = finished
    moved = shutil.copytree(reference, tmp_path / "moved")
    assert open_case(ResultsFolder(moved), "03.png").saved.artery.any()
    run("measure", *options, "--out", moved, "--parquet")
    assert_same_tables(moved, reference)
    assert pd.read_parquet(moved / "measurements.parquet").avr.tolist() == pytest.approx(
        table(moved / TABLES[0]).avr.tolist()
    )


def test_a_newer_format_is_refused_and_a_damaged_record_is_redone(single):
    arguments, folder = single
    (record,) = records(folder.path)
    record.write_text(json.dumps(json.loads(record.read_text()) | {"format": 99}))
    assert "newer napari-retina" in run(*arguments, status=1)
    record.write_text("{")
    assert "1 of 1" in run(*arguments)


def test_a_cluster_that_loses_a_worker(finished, tmp_path):
    options, reference = finished
    contact, out = tmp_path / "scheduler.json", tmp_path / "out"
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact)
    processes = [start("dask", "scheduler", "--port", 0, *local)]
    try:
        processes += [start("dask", "worker", "--nthreads", 1, "--no-nanny", *local) for _ in range(2)]
        wait_for(lambda: contact.exists() and contact.stat().st_size)
        address = json.loads(contact.read_text())["address"]
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        processes.append(start("napari_retina", "measure", *options, "--out", out, "--scheduler", address))
        wait_for(lambda: len(records(out)) >= 2)
        processes[1].kill()
        assert len(records(out)) < COUNT
        assert processes[-1].wait(90) == 0
    finally:
        for process in processes:
            process.kill()
            process.communicate()
    assert_same_tables(out, reference)
