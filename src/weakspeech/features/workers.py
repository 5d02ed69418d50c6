"""Running batches of work on this machine's cores or on a Dask cluster."""

import multiprocessing
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from typing import Any, TypeVar

from weakspeech.devices import Compute
from weakspeech.errors import InputError

Batch = TypeVar("Batch")
Result = TypeVar("Result")

CLUSTER_BACKLOG = 2000  # batches handed to a scheduler at a time
PROCESS_BACKLOG = 4  # batches for each process, so that none runs dry while the results of others are saved
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def run_batches(
    work: Callable[[Batch], Result],
    batches: Sequence[Batch],
    compute: Compute,
    keep: Callable[[Batch, Result], None],
    *,
    in_processes: bool = False,
) -> None:
    """Call `keep` on each result as it is finished. After Ctrl-C or an error, the batches under way are still kept.

    Local workers are threads, or else processes, which take a second to start but never wait for the interpreter.
    """
    executor: Executor
    with ExitStack() as stack:
        if compute.scheduler is not None:
            executor, backlog = _client(compute.scheduler, stack).get_executor(pure=False), CLUSTER_BACKLOG
        elif in_processes and compute.cores > 1 and not multiprocessing.current_process().daemon:  # it may have none
            workers = min(compute.cores, len(batches))
            executor, backlog = stack.enter_context(_process_pool(workers)), PROCESS_BACKLOG * workers
        else:
            executor, backlog = stack.enter_context(ThreadPoolExecutor(compute.cores)), 2 * compute.cores
        queue = iter(batches)
        running: dict[Future[Result], Batch] = {}
        try:
            while True:
                running |= {executor.submit(work, batch): batch for batch in islice(queue, backlog - len(running))}
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    keep(running[future], future.result())
                    del running[future]
        finally:
            for future, batch in [(future, batch) for future, batch in running.items() if not future.cancel()]:
                if not future.exception():
                    keep(batch, future.result())


def _process_pool(workers: int) -> Executor:
    """Unlike the standard library's processes, these do not run the user's script again as they start."""
    from joblib.externals.loky import ProcessPoolExecutor

    ignore_ctrl_c = {
        "initializer": signal.signal,
        "initargs": (signal.SIGINT, signal.SIG_IGN),
    }  # their parent acts on it
    return ProcessPoolExecutor(workers, env=_ONE_THREAD, **ignore_ctrl_c)


def _client(scheduler: Any, stack: ExitStack) -> Any:
    if not isinstance(scheduler, str):
        return scheduler
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('`scheduler=` needs Dask. Install weakspeech with its extra "cluster".') from error
    try:
        return stack.enter_context(Client(scheduler, timeout=10, set_as_default=False))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {scheduler}. Check its address and that it runs."
        ) from error
