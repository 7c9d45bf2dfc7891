"""Set up .venv in this folder on first use, then run something in it.

python run.py analyse --sample --out results    any napari-retina command
python run.py test                              the tests; further arguments go to pytest
python run.py check                             ruff, mypy, the import rules, the docs and the package
"""

import os
import shutil
import subprocess
import sys
import tempfile
from ctypes.util import find_library
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
TESTED_TORCH = "torch==2.13.0"
# The widgets are tested in a real viewer, which needs a screen with OpenGL.
SCREEN_PACKAGES = """xvfb xauth libgl1 libegl1 libgl1-mesa-dri libglib2.0-0 libdbus-1-3 libfontconfig1 fonts-dejavu-core
libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0"""


def run(*command, folder=None):
    search = os.pathsep.join([str(PROGRAMS), os.environ["PATH"]])
    program = shutil.which(str(command[0]), path=search) or command[0]
    if status := subprocess.call([program, *command[1:]], cwd=folder, env=os.environ | {"PATH": search}):
        sys.exit(status)


def install(extra):
    """Again whenever pyproject.toml has changed."""
    receipt, project = ENVIRONMENT / f"installed-{extra}", (ROOT / "pyproject.toml").read_bytes()
    if not receipt.exists() or receipt.read_bytes() != project:
        if not PROGRAMS.exists():
            run(sys.executable, "-m", "venv", ENVIRONMENT)
        run("python", "-m", "pip", "install", "--quiet", TESTED_TORCH)
        run("python", "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}[{extra}]")
        receipt.write_bytes(project)


def install_screen():
    if shutil.which("apt-get") and not (
        shutil.which("Xvfb") and all(map(find_library, ("xcb-cursor", "xcb-icccm", "EGL")))
    ):
        as_root = ["sudo"] * (os.geteuid() != 0)
        run(*as_root, "apt-get", "update", "-qq")
        run(*as_root, "apt-get", "install", "-qq", "--yes", *SCREEN_PACKAGES.split())


def check(scratch):
    for command in (
        ("ruff", "check", "."),
        ("ruff", "format", "--check", "."),
        ("mypy",),
        ("lint-imports",),
        ("npe2", "validate", "--imports", "src/napari_retina/napari.yaml"),
        ("mkdocs", "build", "--strict", "--quiet", "--site-dir", scratch / "site"),
        ("python", "-m", "build", "--outdir", scratch / "dist"),
    ):
        run(*command, folder=ROOT)
    run("twine", "check", "--strict", *(scratch / "dist").iterdir())
    # The wheel, built from the sdist, must do the main job away from the checkout.
    run("python", "-m", "pip", "install", "--quiet", "--no-deps", "--target", scratch, *scratch.glob("dist/*.whl"))
    run("python", "-m", "napari_retina", "analyse", "--sample", "--out", "results", folder=scratch)


if __name__ == "__main__":
    job, *arguments = sys.argv[1:] or ["--help"]
    if job in ("test", "check"):
        install_screen()
    install("dev" if job in ("test", "check") else "all")
    if job == "test":
        run("pytest", *arguments, folder=ROOT)
    elif job == "check":
        with tempfile.TemporaryDirectory() as folder:
            check(Path(folder))
    else:
        run("napari-retina", job, *arguments)
