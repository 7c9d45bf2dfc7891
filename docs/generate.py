"""Write the metric reference from the catalogue, and take the screenshots. The screenshots need a screen.

python docs/generate.py
"""

import tempfile
from pathlib import Path

from PIL import Image

import napari_retina as nr
from napari_retina.metrics import catalogue
from napari_retina.reports.figure import draw_figure
from napari_retina.sample import sample_path
from napari_retina.storage import drafts
from napari_retina.storage.photographs import read_photograph

DOCS = Path(__file__).parent
OPENING = """# Metric reference

This page is generated from the catalogue. [Metrics](metrics.md) explains how the names combine, and a results folder's
`dictionary.csv` lists every column. † marks a definition that was not checked against its primary source. Other
sources are cited from the literature's usual restatements; check them before citing one.
"""


def reference():
    sections = {
        "Calibre": catalogue.calibre_metrics("standard"),
        "Landmarks and image": [*catalogue.LANDMARKS, catalogue.CALIBRATION_SOURCE],
        "Segments": catalogue.SEGMENT,
        "Junctions": catalogue.JUNCTION,
        "Trunks": catalogue.TRUNK,
        "Densities, counts and dimensions": [*catalogue.TALLIES, catalogue.CROSSINGS, *catalogue.FRACTAL],
    }
    lines = [OPENING]
    for title, metrics in sections.items():
        lines += [f"## {title}\n", "| Name | Unit | Definition | Source |", "|---|---|---|---|"]
        for metric in metrics:
            source = "†" if metric.source == catalogue.UNCHECKED else metric.source
            cells = f"`{metric.name}`", metric.unit, metric.definition.replace("|", "&#124;"), source
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)


def pictures():
    import napari
    from qtpy.QtTest import QTest

    from napari_retina.widgets.launch import open_widgets

    picture, viewer = read_photograph(sample_path()), napari.Viewer()
    analysis = nr.analyse(picture.pixels)
    figure = draw_figure(picture.pixels, analysis.segmentation, analysis.measurements)
    Image.fromarray(figure).save(DOCS / "pictures/figure.jpg", quality=85)
    viewer.window.resize(1366, 860)
    open_widgets(viewer, sample_path(), picture)
    segment, measure = viewer.window.dock_widgets.values()
    for widget, is_done in ((segment, segment.run_button.isEnabled), (measure, measure.tabs.isEnabled)):
        widget.run_button.click()
        while not is_done() or measure.desk.drawing.pending:
            QTest.qWait(100)
    viewer.reset_view()
    QTest.qWait(500)
    Image.fromarray(viewer.window.screenshot(flash=False)[..., :3]).save(DOCS / "pictures/viewer.jpg", quality=88)
    viewer.close()


if __name__ == "__main__":
    (DOCS / "metric-reference.md").write_text(reference(), "utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        drafts.drafts_folder = lambda: Path(scratch)
        pictures()
