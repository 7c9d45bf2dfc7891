"""The napari-retina command. Heavy modules load inside each command, so that --help is instant."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_retina.errors import RetinaError
from napari_retina.sample import sample_path
from napari_retina.settings import USUAL_DISC_UM, Settings
from napari_retina.terminal import command_line, plain_errors, progress_bar

if TYPE_CHECKING:
    from napari_retina.cohort.jobs import Job
    from napari_retina.cohort.processing import Illustrator, Plan

app = command_line("Segment and measure the retinal vessels in fundus photographs.")

Out = Annotated[Path, typer.Option(help="The results folder. The same command resumes an unfinished run in it.")]
PixelSize = Annotated[float | None, typer.Option(help="A pixel's size on the retina. It adds columns in microns.")]
ByDisc = Annotated[
    bool, typer.Option("--calibrate-by-disc", help=f"Without a pixel size, take the disc as {USUAL_DISC_UM} µm.")
]
Coverage = Annotated[float, typer.Option(help="The share of a zone that must be in view for it to be measured.")]
Figures = Annotated[bool, typer.Option(help="Draw a figure of each photograph.")]
Parquet = Annotated[bool, typer.Option("--parquet", help="Also write the two tables as Parquet.")]
Workers = Annotated[int | None, typer.Option(min=1, help="Worker processes; one for each core if left out.")]
Scheduler = Annotated[str | None, typer.Option(help="A Dask scheduler's address, to run on its workers.")]
Masks = Annotated[Path | None, typer.Option(help="A mask file, or a folder of them.")]


@app.command()
def view(path: Annotated[Path | None, typer.Argument(help="A photograph or a results folder.")] = None) -> None:
    """Open napari with the plugin, on the sample if given nothing."""
    with plain_errors():
        from napari_retina.widgets.launch import launch

        launch(path or sample_path())


@app.command()
def analyse(
    out: Out,
    inputs: Annotated[list[Path] | None, typer.Argument(help="Photographs, folders, or CSV lists of paths.")] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Analyse the sample photograph.")] = False,
    model: Annotated[Path | None, typer.Option(help="A segmentation model of your own.")] = None,
    grader: Annotated[Path | None, typer.Option(help="A quality grader of your own.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")] = "auto",
    microns_per_pixel: PixelSize = None,
    calibrate_by_disc: ByDisc = False,
    min_zone_coverage: Coverage = Settings.min_zone_coverage,
    figures: Figures = True,
    parquet: Parquet = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    count_aloud: Annotated[bool, typer.Option(hidden=True, help="Print progress for the Review widget.")] = False,
) -> None:
    """Grade, segment, measure and check photographs."""
    from napari_retina.cohort.jobs import list_jobs
    from napari_retina.cohort.running import plan_analysis

    with plain_errors():
        if not (inputs or sample):
            raise RetinaError("Give photographs, a folder or a CSV list; or --sample to try it out.")
        settings = _settings(microns_per_pixel, calibrate_by_disc, min_zone_coverage)
        plan = plan_analysis(out, settings, model, grader, device, _illustrator(figures))
        _run(*list_jobs((inputs or []) + [sample_path()] * sample), plan, workers, scheduler, parquet, count_aloud)


@app.command()
def measure(
    out: Out,
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(help="Masks with both classes (colours or labels), folders of them, or CSV lists of masks."),
    ] = None,
    artery: Masks = None,
    vein: Masks = None,
    disc: Masks = None,
    vessel: Masks = None,
    av: Masks = None,
    field: Masks = None,
    microns_per_pixel: PixelSize = None,
    calibrate_by_disc: ByDisc = False,
    min_zone_coverage: Coverage = Settings.min_zone_coverage,
    figures: Figures = True,
    parquet: Parquet = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure masks that you already have. Masks in different folders are paired by name."""
    from napari_retina.cohort.jobs import add_masks, list_jobs
    from napari_retina.cohort.running import plan_measuring

    with plain_errors():
        if not (inputs or artery or vein or vessel or av):
            raise RetinaError("Give masks: --artery and --vein, or pictures that hold both classes, or a CSV list.")
        settings = _settings(microns_per_pixel, calibrate_by_disc, min_zone_coverage)
        jobs, strays = list_jobs(inputs, "av") if inputs else ([], [])
        places = {"av": av, "artery": artery, "vein": vein, "vessel": vessel, "disc": disc, "field": field}
        jobs = add_masks(jobs, {role: place for role, place in places.items() if place})
        _run(jobs, strays, plan_measuring(out, settings, _illustrator(figures)), workers, scheduler, parquet)


@app.command()
def agreement(
    first: Annotated[Path, typer.Argument(exists=True, help="A results table, or a results folder.")],
    second: Annotated[Path | None, typer.Argument(exists=True, help="The one to compare it with.")] = None,
    subject: Annotated[list[str] | None, typer.Option(help="With one table: the columns that repeats share.")] = None,
    by: Annotated[list[str] | None, typer.Option(help="Also split by a column, such as quality or centring.")] = None,
    metric: Annotated[list[str] | None, typer.Option(help="The metrics to print and plot; the headline ones.")] = None,
    kappa: Annotated[bool, typer.Option("--kappa", help="With two results folders: compare their masks too.")] = False,
    out: Annotated[Path | None, typer.Option(help="A folder for every metric's statistics and the plots.")] = None,
) -> None:
    """ICC and Bland-Altman between two tables, or between repeats within one."""
    from napari_retina.reports.agreement_report import report_agreement

    with plain_errors():
        typer.echo(report_agreement(first, second, subject or [], by or [], metric or [], kappa, out))


def _settings(microns_per_pixel: float | None, calibrate_by_disc: bool, min_zone_coverage: float) -> Settings:
    from napari_retina.metrics.calibration import require_plausible

    if microns_per_pixel is not None:
        require_plausible(microns_per_pixel, "--microns-per-pixel")
    return Settings(microns_per_pixel, calibrate_by_disc, min_zone_coverage)


def _illustrator(is_wanted: bool) -> "Illustrator | None":
    from napari_retina.reports.figure import figure_jpeg

    return figure_jpeg if is_wanted else None


def _run(
    jobs: "list[Job]",
    strays: list[Path],
    plan: "Plan",
    workers: int | None,
    scheduler: str | None,
    parquet: bool,
    count_aloud: bool = False,
) -> None:
    from napari_retina.cohort.running import run_cohort
    from napari_retina.reports.cohort_page import write_cohort_page
    from napari_retina.storage.results import PAGE

    with progress_bar() as progress:
        task = progress.add_task("Photographs", total=len(jobs))

        def show(done: int, total: int) -> None:
            progress.update(task, completed=done)
            if count_aloud:
                typer.echo(f"{done}/{total}")

        tally = run_cohort(jobs, plan, show, workers, scheduler, parquet)
    write_cohort_page(plan.folder, tally.notices)
    if strays:
        typer.echo(f"Files that are no pictures were passed over: {len(strays)}, such as {strays[0].name}.")
    typer.echo(f"{tally.describe()}\nThe results are in {plan.folder.path}. Open {PAGE} there for an overview.")
    if tally.failed == tally.total:
        raise RetinaError("Nothing could be analysed.")
