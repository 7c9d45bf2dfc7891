"""Time each stage and interface beside PVBM and VascX, on one photograph at five sizes.

    python benchmarks/speed.py DATA [--peers PYTHON] [--device cuda] [STUDY ...]

PYTHON is an interpreter that has the peers installed. Stages are the best of three, in CPU seconds on one thread.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch
from PIL import Image
from threadpoolctl import threadpool_limits

import napari_retina as nr
from napari_retina.imaging.field import find_field
from napari_retina.imaging.frame import Frame
from napari_retina.pipeline.segmenting import open_model, predict, to_masks
from napari_retina.reports.figure import figure_jpeg
from napari_retina.storage.photographs import read_photograph
from napari_retina_train.scores import dice

SIZES = ((565, 565), (1024, 1024), (1600, 1600), (3504, 2336), (6000, 4000))
PEER_SIZES = {"pvbm": (565, 1024, 1600, 3504), "vascx": (1024,)}
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}


def best(job, clock=time.process_time, repeats=3):
    def once():
        start = clock()
        job()
        return clock() - start

    return min(once() for _ in range(repeats))


def output(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


def photograph(options, width, height):
    """Full-size HRF, or for the square sizes a disc-centred LES-AV photograph."""
    path = options.scratch / f"{width}.jpg"
    source = "corpus/LES-AV/images/34.jpg" if width == height else "native/HRF/images/02_h.jpg"
    rgb = read_photograph(options.data / source).pixels
    rgb = Frame.around(find_field(rgb)).to_square(rgb, width) if width == height else cv2.resize(rgb, (width, height))
    Image.fromarray(rgb).save(path, quality=95)
    return path


def save_for_peers(folder, rgb, masks):
    folder.mkdir(exist_ok=True)
    pictures = {name: getattr(masks, name) * np.uint8(255) for name in ("vessel", "artery", "vein", "disc", "field")}
    for name, picture in (
        pictures | {"photograph": rgb, "av": (masks.artery + 2 * masks.vein).astype(np.uint8)}
    ).items():
        Image.fromarray(picture).save(folder / f"{name}.png", compress_level=1)
    np.savetxt(folder / "fovea.txt", masks.fovea or (len(rgb) / 2, 0.9 * rgb.shape[1]))


def stages(options):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        columns = {f"{width} × {height}": stages_at(options, width, height) for width, height in SIZES}
    torch.set_num_threads(threads)
    return pd.DataFrame(columns)


def stages_at(options, width, height):
    path, model = photograph(options, width, height), open_model(None, "cpu")
    rgb = read_photograph(path).pixels
    field = find_field(rgb)
    prediction = predict(rgb, field, model)
    masks = to_masks(prediction)
    parts = {name: getattr(masks, name) for name in ("artery", "vein", "disc", "vessel", "field", "fovea")}
    measurements = nr.measure(**parts)
    jobs = {
        "read": lambda: read_photograph(path),
        "field of view": lambda: find_field(rgb),
        "grade": lambda: nr.grade(rgb, field=field),
        "network": lambda: predict(rgb, field, model),
        "masks and classes": lambda: to_masks(prediction),
        "measure": lambda: nr.measure(**parts),
        "figure": lambda: figure_jpeg(rgb, masks, measurements),
        "photograph to table": lambda: nr.analyse(path, device="cpu"),
    }
    times = {name: best(job) for name, job in jobs.items()}
    save_for_peers(folder := options.scratch / "masks", rgb, masks)
    calls = {
        "analysing": f"nr.analyse({str(path)!r}, device='cpu')",
        "measuring": f"nr.measure(av={str(folder / 'av.png')!r}, disc={str(folder / 'disc.png')!r})",
    }
    for name, call in calls.items() if sys.platform == "linux" else ():
        peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        times[f"peak MB, {name}"] = (
            int(output(sys.executable, "-c", f"import napari_retina as nr; {call}; {peak}")) // 1024
        )
    for peer in (peer for peer, sizes in PEER_SIZES.items() if options.peers and width in sizes):
        said = output(
            options.peers, Path(__file__).with_name("peers.py"), peer, folder, 1 + (width < 2000), env=ONE_THREAD
        )
        times[peer] = float(said.split()[-1])
        times[f"{peer} / measure"] = times[peer] / times["measure"]
        times[f"{peer} / photograph to table"] = times[peer] / times["photograph to table"]
    return times


def commands(options):
    """Wall seconds."""
    folder, count, times = options.scratch / "folder", 150 if options.device == "cpu" else 1500, {}
    folder.mkdir()
    source = photograph(options, 1024, 1024)
    for index in range(count):
        shutil.copy(source, folder / f"{index}.jpg")
    for name, command in {
        "--help": ["napari-retina", "--help"],
        "import napari_retina, with Python's start": [sys.executable, "-c", "import napari_retina"],
    }.items():
        times[name] = best(lambda command=command: output(*command), time.perf_counter)
    runs = (
        ("one photograph, cold", source, []),
        (f"{count} photographs, {os.cpu_count()} workers", folder, []),
        (f"{count} photographs, one worker", folder, ["--workers", 1]),
    )
    for name, inputs, more in runs if options.device == "cpu" else runs[:2]:
        command = [
            "napari-retina",
            "analyse",
            inputs,
            "--out",
            options.scratch / name,
            "--device",
            options.device,
            *more,
        ]
        times[name] = best(lambda command=command: output(*command), time.perf_counter, 1)
    return pd.Series(times)


def widgets(options):
    """Wall seconds in a real viewer, which needs a screen."""
    said = [
        output(sys.executable, Path(__file__).with_name("viewer_speed.py"), photograph(options, *SIZES[at]))
        for at in (1, 3)
    ]
    return "\n".join(said)


def gpu(options):
    """The network on the chosen device, and how far its masks match the CPU's."""
    rgb, model = read_photograph(photograph(options, 1024, 1024)).pixels, open_model(None, options.device)
    batch = [(rgb, find_field(rgb) * np.uint8(255))] * 8
    model.run_batch(batch)
    on_cpu, on_device = (nr.segment(rgb, device=device) for device in ("cpu", options.device))
    matches = {
        f"Dice, {name}": dice(getattr(on_cpu, name), getattr(on_device, name))
        for name in ("vessel", "artery", "vein", "disc")
    }
    return pd.Series(
        {"seconds a photograph": best(lambda: model.run_batch(batch), time.perf_counter) / len(batch)} | matches
    )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (stages, commands, widgets, gpu)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="*", help=", ".join(studies))
    parser.add_argument("--peers")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        for name in options.studies or list(studies)[: 3 + (options.device != "cpu")]:
            result = studies[name](options)
            print(f"\n{name}\n{result if isinstance(result, str) else result.round(3).to_string()}", flush=True)
