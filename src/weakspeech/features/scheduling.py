"""Which worker does which step of the measuring."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from weakspeech.features.clip_work import Request, Result, measure_batch
from weakspeech.features.record import Job, Method
from weakspeech.features.workers import Compute, run_batches
from weakspeech.progress import progress

BATCH_CLIPS = 16

Keep = Callable[[list[Result]], None]


def measure_requests(requests: Sequence[Request], method: Method, compute: Compute, keep: Keep) -> None:
    """Call `keep`, in this thread, on each few results as they are finished."""
    by_job = {request.job: request for request in requests}
    batches = [[by_job[job] for job in batch] for batch in batch_jobs(by_job, compute.cores)]
    encodes_here = compute.scheduler is None and any(request.encode for request in requests)
    with progress("Measuring", len(requests)) as advance, _share_cores(encodes_here, compute, len(batches)):

        def finish(_: object, results: list[Result]) -> None:
            keep(results)
            advance(len(results))

        run_batches(partial(measure_batch, method=method, device=compute.device), batches, compute, finish)


def batch_jobs(jobs: Iterable[Job], cores: int) -> list[list[Job]]:
    """The clips of one file stay together, so that it is decoded once, unless they are very many."""
    by_file = defaultdict(list)
    for job in jobs:
        by_file[job.file].append(job)
    size = min(BATCH_CLIPS, -(-sum(map(len, by_file.values())) // cores))
    batches: list[list[Job]] = []
    for own in by_file.values():
        for first in range(0, len(own), 4 * BATCH_CLIPS):
            if not batches or len(batches[-1]) >= size:
                batches.append([])
            batches[-1] += own[first : first + 4 * BATCH_CLIPS]
    return batches


def _share_cores(encodes_here: bool, compute: Compute, batches: int) -> AbstractContextManager[None]:
    """Each worker's encoder gets one core, or more where there are fewer batches than cores."""
    if not encodes_here:
        return nullcontext()
    from weakspeech.features.encoders.encoder import threads

    return threads(max(1, compute.cores // batches))
