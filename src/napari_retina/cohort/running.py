"""A run over a cohort: do what is not yet done, then rebuild the tables."""

import os
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

from napari_retina.cohort.jobs import Job, with_parent
from napari_retina.cohort.processing import GIVEN_MASKS, Illustrator, Plan, is_current, process
from napari_retina.cohort.tables import Tally, write_tables
from napari_retina.errors import RetinaError
from napari_retina.networks.shipped import QUALITY_MODEL, SEGMENTATION_MODEL
from napari_retina.settings import Settings
from napari_retina.storage.records import Method, Record, hash_files
from napari_retina.storage.results import ResultsFolder

OnProgress = Callable[[int, int], None]


def plan_analysis(
    out: Path,
    settings: Settings,
    model: Path | None = None,
    grader: Path | None = None,
    device: str | None = None,
    illustrate: Illustrator | None = None,
) -> Plan:
    model, grader = (model or SEGMENTATION_MODEL).resolve(), (grader or QUALITY_MODEL).resolve()
    method = Method(model_name(model), model_name(grader), asdict(settings))
    return Plan(ResultsFolder(out.resolve()), method, model, grader, device, illustrate)


def plan_measuring(out: Path, settings: Settings, illustrate: Illustrator | None = None) -> Plan:
    return Plan(ResultsFolder(out.resolve()), Method(GIVEN_MASKS, "", asdict(settings)), illustrate=illustrate)


def model_name(path: Path) -> str:
    if not path.is_file():
        raise RetinaError(f"The model file {path} does not exist.")
    return f"{path.stem} {hash_files(path)[:12]}"


def run_cohort(
    jobs: list[Job],
    plan: Plan,
    on_progress: OnProgress = lambda done, total: None,
    workers: int | None = None,
    scheduler: str | None = None,
    parquet: bool = False,
) -> Tally:
    """``on_progress`` may raise to stop the run. What was finished stays, and the next run goes on from there."""
    if any(job.origin == plan.folder.path for job in jobs):
        raise RetinaError("The results need a folder of their own. It may lie inside the photographs' folder.")
    with plan.folder.locked():
        names, due = _reconcile(jobs, plan)
        uses_gpu = bool(due) and not scheduler and _check_models(plan)
        plan.folder.set_method(plan.method)
        done = len(jobs) - len(due)
        on_progress(done, len(jobs))
        with closing(_execute(due, plan, workers or _usable_cores(), scheduler, uses_gpu)) as ended:
            for count, _ in enumerate(ended, done + 1):
                on_progress(count, len(jobs))
        return write_tables(plan.folder, parquet, lambda record: _withdraw_if_gone(plan, record, *names))


def _reconcile(jobs: list[Job], plan: Plan) -> tuple[tuple[set[str], set[str]], list[Job]]:
    """This run's names and inputs, and the jobs that are still due."""
    names, due = set(), []
    for job in jobs:
        record = plan.folder.entry(job.image).record()
        while record and _is_another_photograph(record, job) and (longer := with_parent(job)) != job:
            job, record = longer, plan.folder.entry(longer.image).record()
        names.add(job.image)
        if not is_current(job, plan, record):
            due.append(job)
    return (names, {str(job.origin) for job in jobs}), due


def _is_another_photograph(record: Record, job: Job) -> bool:
    """A namesake from another input keeps its row. A moved or copied photograph is the same one."""
    theirs = [Path(path) for path in record.sources.values()]
    ours = list(job.sources.values())
    if record.origin == str(job.origin) or record.failure or set(theirs) & set(ours):
        return False
    return all(path.is_file() for path in ours) and hash_files(*ours) != record.sha256


def _withdraw_if_gone(plan: Plan, record: Record, names: set[str], origins: set[str]) -> None:
    if record.origin in origins and record.image not in names and not record.withdrawn:
        plan.folder.entry(record.image).write(replace(record, withdrawn=True), {})


def _check_models(plan: Plan) -> bool:
    """A wrong model file or device stops the run before it starts. Returns whether a GPU is used."""
    if not (plan.model and plan.grader):
        return False
    from napari_retina.networks.inference import load_runner

    load_runner(plan.grader, "cpu", grader=True)
    return load_runner(plan.model, plan.device).device.type != "cpu"


def _execute(jobs: list[Job], plan: Plan, workers: int, scheduler: str | None, gpu: bool) -> Generator[Job, None, None]:
    if scheduler and jobs:
        from napari_retina.cohort.cluster import run_on_cluster

        yield from run_on_cluster(jobs, plan, scheduler)
    elif len(jobs) > 1:
        from napari_retina.cohort.workers import run_locally

        yield from run_locally(jobs, plan, workers, share_model=gpu)
    elif jobs:  # starting a worker would take longer than the photograph
        process(jobs[0], plan)
        yield jobs[0]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
