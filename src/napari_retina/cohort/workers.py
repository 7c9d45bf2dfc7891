"""Run jobs in local processes. Each worker has an executor to itself, so its death costs only its own photograph."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack

import cv2
from threadpoolctl import threadpool_limits

from napari_retina.cohort.jobs import Job
from napari_retina.cohort.processing import GIVEN_MASKS, Plan, process, record_failure
from napari_retina.cohort.shared_model import ModelServer, RemoteModel
from napari_retina.errors import RetinaError

CRASHED = "its worker process died, perhaps for lack of memory"
_remote_model: RemoteModel | None = None


def run_locally(jobs: Sequence[Job], plan: Plan, workers: int, share_model: bool) -> Generator[Job, None, None]:
    """Yields each job as it ends. With ``share_model`` the workers read and measure, and this process infers."""
    waiting = iter(jobs)
    running: dict[Future, tuple[Job, ProcessPoolExecutor]] = {}
    has_worked = False
    with ExitStack() as stack:
        server = stack.enter_context(ModelServer(plan)) if share_model else None

        def feed(worker: ProcessPoolExecutor | None) -> None:
            if job := next(waiting, None):
                if worker is None:
                    context, remote = multiprocessing.get_context("spawn"), server.connect() if server else None
                    worker = stack.enter_context(ProcessPoolExecutor(1, context, _start_worker, (remote,)))
                try:
                    running[worker.submit(work, job, plan)] = job, worker
                except BrokenProcessPool as error:  # it died between two photographs
                    (failed := Future()).set_exception(error)  # type: ignore[var-annotated]
                    running[failed] = job, worker

        for _ in range(workers):
            feed(None)
        deaths = 0
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, worker = running.pop(future)
                if isinstance(future.exception(), BrokenProcessPool):
                    deaths += 1
                    if not has_worked and deaths > 2 * workers + 2:
                        raise RetinaError("Every worker process dies at once. Try fewer --workers, or more memory.")
                    record_failure(job, plan, CRASHED)
                    feed(None)
                else:
                    future.result()
                    has_worked = True
                    feed(worker)
                yield job


def work(job: Job, plan: Plan) -> None:
    """One thread each: the workers already fill the cores."""
    cv2.setNumThreads(1)
    if plan.method.model != GIVEN_MASKS:
        from napari_retina.networks.inference import limit_threads

        limit_threads(1)
    with threadpool_limits(1, "blas"):
        process(job, plan, _remote_model)


def _start_worker(remote_model: RemoteModel | None) -> None:
    global _remote_model
    _remote_model = remote_model
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    """An orphan would write to a folder that nobody has locked."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
