"""The agreement command: compare, write the files, and say what was found."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from napari_retina.errors import RetinaError
from napari_retina.reports.agreement import compare_repeats, compare_tables, read_table, size_warning
from napari_retina.reports.mask_agreement import mask_kappas
from napari_retina.storage.results import ResultsFolder
from napari_retina.storage.sheets import write_sheet

USUAL_METRICS = (
    *("crae_px", "crae_um", "crve_px", "crve_um", "avr", "disc_diameter_px", "artery_tortuosity", "vein_tortuosity"),
    *("vessel_area_density", "vessel_box_dimension"),
)
MAX_PLOTS = 60


def report_agreement(
    first: Path,
    second: Path | None,
    subject: Sequence[str],
    by: Sequence[str],
    metrics: Sequence[str],
    kappa: bool,
    out: Path | None,
) -> str:
    if bool(second) == bool(subject):
        raise RetinaError("Give either two tables, or one table and the --subject columns that its repeats share.")
    if kappa and not (second and first.is_dir() and second.is_dir()):
        raise RetinaError("--kappa compares masks, so it needs two results folders.")
    tables = [read_table(path) for path in (first, second) if path]
    comparisons = list(compare_tables(tables[0], tables[1], by) if second else compare_repeats(tables[0], subject, by))
    statistics = pd.DataFrame([comparison.statistics for comparison in comparisons])
    if unknown := set(metrics) - set(statistics.metric):
        raise RetinaError(f"{min(unknown)} is not a metric of every table.")
    is_shown = statistics.metric.isin(metrics or USUAL_METRICS)
    is_shown |= not is_shown.any()
    lines = [f"{statistics.icc_form[0]}, with its 95 % interval. Bias and limits are Bland and Altman's."]
    if second:
        lines.append(f"The tables have {len(tables[0])} and {len(tables[1])} rows. Differences are second minus first.")
    lines.append(statistics[is_shown].drop(columns="icc_form").to_string(index=False, float_format="{:.4g}".format))
    if kappa and second:
        kappas = mask_kappas(ResultsFolder(first), ResultsFolder(second))
        means = ", ".join(f"{name} {mean:.3f}" for name, mean in kappas.set_index("image").mean().dropna().items())
        lines.append(f"Cohen's kappa of the masks, mean of {len(kappas)} photographs: {means}")
        if out:
            write_sheet(kappas, out / "kappa.csv")
    if out:
        from napari_retina.reports.agreement_plots import save_bland_altman

        write_sheet(statistics, out / "agreement.csv")
        plotted = [comparison for comparison, shown in zip(comparisons, is_shown) if shown and len(comparison.means)]
        if plotted:
            save_bland_altman(plotted[:MAX_PLOTS], out / "bland-altman.png")
        lines.append(f"Every metric's statistics, and the plots, are in {out}.")
    return "\n".join([*lines, size_warning(tables)]).strip()
