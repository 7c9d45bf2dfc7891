"""Train and score the two papers' networks through napari-retina-train, and print our figures beside theirs.

    python benchmarks/papers.py protocol|ablation|rmhas DATA OUT [--full]

DATA holds native/ and corpus/. Without --full the runs are cut down to fit a CPU. A finished run is not repeated.
"""

import argparse
import subprocess
from pathlib import Path

import pandas as pd

# The network's square matches each set's field of view, so that patches are at the photographs' own scale.
SIZES = {"DRIVE": 544, "CHASE_DB1": 920, "STARE": 656}
# Accuracy, AUC, specificity and sensitivity, from UNet-MSFE-DR's Tables 1 to 4.
PUBLISHED = {
    ("DRIVE", True, True): (0.9690, 0.9858, 0.9829, 0.8230),
    ("CHASE_DB1", True, True): (0.9757, 0.9808, 0.9858, 0.8263),
    ("STARE", True, True): (0.9765, 0.9811, 0.9862, 0.8296),
    ("DRIVE", False, False): (0.9626, 0.9751, 0.9771, 0.8052),
    ("DRIVE", True, False): (0.9680, 0.9810, 0.9807, 0.8213),
    ("DRIVE", False, True): (0.9680, 0.9829, 0.9802, 0.8207),
}
SCORES = ["accuracy", "auc", "specificity", "sensitivity"]
STEPS_ON_CPU = {"DRIVE": 1500, "CHASE_DB1": 1000, "STARE": 1000}
MSFE_DR_ON_CPU = "batch = 4\nstages = [{ learning_rate = 3e-3 }]\naverage = 0.98\n"
RMHAS_ON_CPU = """steps = 2400
batch = 4
crop = 192
validations = 8
validation_share = 0.02
stages = [{ share = 1, train = "trunk", learning_rate = 1e-2 }, { share = 2, train = "branches", learning_rate = 1e-2 }]
"""
RMHAS_SHARES = "[shares]\nDRIVE = 12\nHRF = 12\nAVRDB = 2\n"


def fit(run, preset, config, data):
    run.mkdir(parents=True, exist_ok=True)
    (run / "config.toml").write_text(config)
    command = ["fit", "--preset", preset, "--config", run / "config.toml", "--data", data, "--out", run]
    subprocess.run(["napari-retina-train", *command], check=True, stdout=subprocess.DEVNULL)


def score(run, data, split, whole):
    out = run / f"{split}-{'whole' if whole else 'field'}"
    command = ["evaluate", "--model", run / "model.safetensors", "--data", data, "--split", split, "--out", out]
    subprocess.run(
        ["napari-retina-train", *command, *["--whole-picture"] * whole], check=True, stdout=subprocess.DEVNULL
    )
    return pd.read_csv(out / "summary.csv").assign(counted="whole picture" if whole else "field of view")


def msfe_dr(options, dataset, msfe, dr):
    run, data = options.out / f"{dataset}-msfe{msfe:d}-dr{dr:d}", options.data / "native" / dataset
    network = f"[network]\nsize = {SIZES[dataset]}\nmsfe = {str(msfe).lower()}\ndr = {str(dr).lower()}\n"
    narrow = f"steps = {STEPS_ON_CPU[dataset]}\n{MSFE_DR_ON_CPU}{network}widths = [8, 16, 32, 64]\n"
    config = network if options.full else narrow
    fit(run, "unet-msfe-dr", f"validation_share = 0\n{config}", data)
    published = pd.DataFrame([PUBLISHED[dataset, msfe, dr]], columns=SCORES).assign(counted="published")
    table = pd.concat([published, score(run, data, "test", True), score(run, data, "test", False)])
    return table.assign(dataset=dataset, msfe=msfe, dr=dr)[["dataset", "msfe", "dr", "counted", *SCORES, "dice"]]


def rmhas(options):
    run, data = options.out / "rmhas", options.data / "corpus" / "manifest.csv"
    fit(run, "rmhas", RMHAS_SHARES if options.full else RMHAS_ON_CPU + RMHAS_SHARES, data)
    table = pd.concat([score(run, data, split, True) for split in ("test", "dev")])
    return table[table.target != "vessel"][["dataset", "target", "n", *SCORES, "dice"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=["protocol", "ablation", "rmhas"])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--full", action="store_true", help="the presets' own widths and steps, for a GPU")
    options = parser.parse_args()
    if options.study == "rmhas":
        tables = [rmhas(options)]
    elif options.study == "protocol":
        tables = [msfe_dr(options, dataset, True, True) for dataset in SIZES]
    else:
        tables = [msfe_dr(options, "DRIVE", msfe, dr) for dr in (False, True) for msfe in (False, True)]
    print(pd.concat(tables).round(4).to_string(index=False, na_rep=""))
