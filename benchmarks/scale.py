"""A run's peak memory at 100 and at 1,000 corpus photographs, resuming 10,000 entries, and the page of 100,000.

python benchmarks/scale.py DATA [memory] [resume] [page]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import psutil

from napari_retina import Settings
from napari_retina.cohort.jobs import list_jobs
from napari_retina.cohort.processing import new_record
from napari_retina.cohort.running import plan_analysis
from napari_retina.reports.cohort_page import write_cohort_page
from napari_retina.storage.results import AUTOMATIC, EXCLUSIONS, MEASUREMENTS, PAGE, ResultsFolder


def analyse(inputs, out):
    """Seconds, and the peak of the memory of all its processes together in MB."""
    start, peak = time.perf_counter(), 0
    run = psutil.Popen(
        ["napari-retina", "analyse", inputs, "--out", out], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while run.poll() is None:
        family = {run.pid, *(child.pid for child in run.children(recursive=True))}
        peak = max(
            peak,
            sum(
                p.info["memory_info"].rss
                for p in psutil.process_iter(["memory_info"])
                if p.pid in family and p.info["memory_info"]
            ),
        )
        time.sleep(0.1)
    assert run.returncode == 0
    return round(time.perf_counter() - start, 1), peak // 2**20


def listed(data, scratch, count):
    """A list of that many corpus photographs, chosen at random."""
    names = pd.read_csv(data / "corpus/manifest.csv").image.sample(count, random_state=0)
    names.map((data / "corpus").joinpath).to_csv(scratch / "list.csv", index=False)
    return scratch / "list.csv"


def memory(data, scratch):
    for count in (100, 1000):
        seconds, peak = analyse(listed(data, scratch, count), out := scratch / str(count))
        crashes = pd.read_csv(out / "excluded.csv").reason.str.contains("could not be analysed|process died").sum()
        print(f"{count} photographs: {seconds} s, peak {peak} MB, {crashes} crashes", flush=True)


def resume(data, scratch):
    """One photograph is analysed, and its entry stands for those of 10,000 links to it."""
    (photographs := scratch / "photographs").mkdir()
    for index in range(10_000):
        (photographs / f"{index}.jpg").symlink_to(data / "corpus/LES-AV/images/34.jpg")
    analyse(photographs / "0.jpg", scratch / "one")
    one, plan = plan_analysis(scratch / "one", Settings()).folder, plan_analysis(scratch / "many", Settings())
    (done,) = one.records()
    for job in list_jobs([photographs])[0]:
        entry, fresh = plan.folder.entry(job.image), new_record(job, plan)
        entry.write(
            replace(done, **{name: getattr(fresh, name) for name in ("image", "origin", "sources", "stamp")}), {}
        )
        os.symlink(one.entry(done.image).path / AUTOMATIC, entry.path / AUTOMATIC)  # noqa: PTH211
    print("Resuming 10,000 entries: {} s, peak {} MB".format(*analyse(photographs, plan.folder.path)))


def page(data, scratch):
    """The rows of 100 photographs, each written a thousand times."""
    analyse(listed(data, scratch, 100), scratch / "results")
    for name in (MEASUREMENTS, EXCLUSIONS):
        heading, rows = (scratch / "results" / name).read_bytes().split(b"\n", 1)
        (scratch / "results" / name).write_bytes(heading + b"\n" + rows * 1000)
    start = time.perf_counter()
    write_cohort_page(ResultsFolder(scratch / "results"), [])
    seconds, kept = time.perf_counter() - start, Path(shutil.copy(scratch / "results" / PAGE, tempfile.mkdtemp()))
    print(f"The page of 100,000 photographs: {seconds:.1f} s, {kept.stat().st_size // 1000} kB, in {kept}")


if __name__ == "__main__":
    for name in sys.argv[2:] or ("memory", "resume", "page"):
        with tempfile.TemporaryDirectory() as folder:
            {"memory": memory, "resume": resume, "page": page}[name](Path(sys.argv[1]).resolve(), Path(folder))
