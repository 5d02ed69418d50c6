"""Which worker does which step of the measuring.

On a CPU or a cluster, each worker does both steps for its own batch of clips. With a local GPU, the cores only decode
and measure acoustics, while one thread owns the device and encodes many of their batches at a time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from math import ceil

from weakspeech.devices import Compute, choose_device, threads
from weakspeech.features.clip_work import Request, Result, analyse_batch, encode, measure_batch, waiting_s
from weakspeech.features.record import Job, Method
from weakspeech.features.workers import run_batches
from weakspeech.progress import progress

BATCH_CLIPS = 16  # enough to share the decoder's steps, and little to lose at Ctrl-C
FILE_CLIPS = 64  # of one file in a batch, since each batch opens the file anew
PROCESS_CLIPS = 400  # fewer do not repay the start of worker processes
FEWEST_GROUP_S = 500  # of speech for the GPU at a time: with less, its work is mostly overhead
MOST_GROUP_S = 6000  # beyond this, 400 MB, the cores wait for the GPU

Keep = Callable[[list[Result]], None]


def measure_requests(requests: Sequence[Request], method: Method, compute: Compute, keep: Keep) -> None:
    """Call `keep`, in this thread, on each few results as they are finished."""
    with progress("Measuring", len(requests)) as advance:

        def finish(results: list[Result]) -> None:
            keep(results)
            advance(len(results))

        if not any(request.encode for request in requests):
            _analyse_all(requests, compute, finish)
        elif compute.scheduler is not None:
            _measure_all(_batches(requests, compute), method, compute, finish)
        else:
            _measure_here(requests, method, compute, finish)


def _measure_here(requests: Sequence[Request], method: Method, compute: Compute, keep: Keep) -> None:
    if choose_device(compute.device) == "cpu":
        batches = _batches(requests, compute)
        # Half the spare cores at most: PyTorch's threads spin as they wait, so one on a busy core stalls them all.
        with threads(max(1, compute.cores // (2 * len(batches)))):
            _measure_all(batches, method, compute, keep)
    else:
        with ThreadPoolExecutor(1) as owner:
            queue = _DeviceQueue(owner, method, compute.device, keep)
            _analyse_all(requests, compute, queue.add)
            queue.finish()


def _measure_all(batches: list[list[Request]], method: Method, compute: Compute, keep: Keep) -> None:
    work = partial(measure_batch, method=method, device=compute.device)
    run_batches(work, batches, compute, lambda _, results: keep(results))


def _analyse_all(requests: Sequence[Request], compute: Compute, keep: Keep) -> None:
    left_over: list[Request] = []

    def hand_on(batch: list[Request], results: list[Result]) -> None:
        left_over.extend(batch[len(results) :])
        keep(results)

    while requests:
        batches = _batches(requests, compute)
        run_batches(analyse_batch, batches, compute, hand_on, in_processes=len(requests) >= PROCESS_CLIPS)
        requests = left_over.copy()
        left_over.clear()


class _DeviceQueue:
    """Gathers speech while the device's owner encodes the last group, so groups grow when the device is the slower."""

    def __init__(self, owner: ThreadPoolExecutor, method: Method, device: str, keep: Keep) -> None:
        self.owner, self.keep = owner, keep
        self.encode = partial(encode, method=method, device=device)
        self.gathered: list[Result] = []
        self.gathered_s = 0.0
        self.on_device: list[Result] = []
        self.running: Future[None] = owner.submit(_load, method, device)

    def add(self, results: list[Result]) -> None:
        self.gathered += results
        self.gathered_s += waiting_s(results)
        if self.gathered_s >= (FEWEST_GROUP_S if self.running.done() else MOST_GROUP_S):
            self._send()

    def finish(self) -> None:
        while self.gathered or self.on_device:
            self._send()

    def _send(self) -> None:
        """Wait for the last group and start the next. The last is saved while the next one runs."""
        self.running.result()
        finished, self.on_device = self.on_device, self.gathered
        self.gathered, self.gathered_s = [], 0
        self.running = self.owner.submit(self.encode, self.on_device)
        self.keep(finished)


def _load(method: Method, device: str) -> None:
    """Load the encoder while the cores start."""
    from weakspeech.features.encoders.loading import load_encoder

    if method.encoder:
        load_encoder(method.encoder, device)


def _batches(requests: Iterable[Request], compute: Compute) -> list[list[Request]]:
    by_job = {request.job: request for request in requests}
    return [[by_job[job] for job in batch] for batch in batch_jobs(by_job, compute.cores)]


def batch_jobs(jobs: Iterable[Job], cores: int) -> list[list[Job]]:
    """The clips of one file stay together, so that it is decoded once, unless that would leave cores idle."""
    by_file = defaultdict(list)
    for job in jobs:
        by_file[job.file].append(job)
    share = ceil(sum(map(len, by_file.values())) / cores)
    batch_clips, file_clips = min(BATCH_CLIPS, share), min(FILE_CLIPS, share)
    batches: list[list[Job]] = []
    for own in by_file.values():
        for first in range(0, len(own), file_clips):
            if not batches or len(batches[-1]) >= batch_clips:
                batches.append([])
            batches[-1] += own[first : first + file_clips]
    return batches
