name: Test and publish

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        packages: ["napari[pyqt6]"]
        include:
          - { os: ubuntu-latest, packages: "napari[pyqt6]==0.7.*" }
          - { os: ubuntu-latest, packages: "napari[pyside6]", binding: pyside6 }
    runs-on: ${{ matrix.os }}
    env:
      QT_API: ${{ matrix.binding || 'pyqt6' }}
      PYTEST_QT_API: ${{ matrix.binding || 'pyqt6' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - uses: pyvista/setup-headless-display-action@v4
        with: { qt: true }
      - run: pip install torch --index-url https://download.pytorch.org/whl/cpu
      - run: pip install --editable ".[test]" "${{ matrix.packages }}"
      - run: pytest

  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: python run.py check

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, check]
    runs-on: ubuntu-latest
    environment: pypi
    permissions: { id-token: write }
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build
      - uses: pypa/gh-action-pypi-publish@release/v1
