"""Run the two commands in this process."""

import pandas as pd
from typer.testing import CliRunner

from napari_retina import cli
from napari_retina_train import cli as train_cli


def run(*arguments, app=cli.app, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def train(*arguments, status=0):
    return run(*arguments, app=train_cli.app, status=status)


def table(path, **options):
    return pd.read_csv(path, **options).set_index("image")
