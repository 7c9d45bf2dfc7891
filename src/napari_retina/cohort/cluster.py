"""Run jobs on a Dask cluster whose workers see the same files."""

from collections.abc import Generator, Sequence
from itertools import islice
from pathlib import Path

from napari_retina.cohort.jobs import Job
from napari_retina.cohort.processing import Plan, record_failure
from napari_retina.cohort.workers import CRASHED, work
from napari_retina.errors import RetinaError
from napari_retina.storage.results import MARKER

IN_FLIGHT = 2000


def run_on_cluster(jobs: Sequence[Job], plan: Plan, scheduler: str) -> Generator[Job, None, None]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise RetinaError("--scheduler needs Dask. Install napari-retina with its 'cluster' extra.") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise RetinaError(f"No Dask scheduler answers at {scheduler}.") from None
    with client:
        waiting, running, ended = iter(jobs), {}, as_completed(loop=client.loop)

        def feed(count: int) -> None:
            for job in islice(waiting, count):
                running[future := client.submit(_work_on_shared_files, job, plan, pure=False)] = job
                ended.add(future)

        feed(IN_FLIGHT)
        for future in ended:
            job = running.pop(future)
            if future.cancelled():
                raise RetinaError("The connection to the Dask scheduler was lost. The same command goes on from here.")
            if isinstance(future.exception(), KilledWorker):
                record_failure(job, plan, CRASHED)
            else:
                future.result()
            feed(1)
            yield job


def _work_on_shared_files(job: Job, plan: Plan) -> None:
    if not Path(plan.folder.path, MARKER).exists():
        raise RetinaError(f"A worker cannot see {plan.folder.path}. Workers must share its file system.")
    work(job, plan)
