import os
import signal
import threading
import time

import pandas as pd
import pytest

import weakspeech as ws
from weakspeech.features import scheduling

distributed = pytest.importorskip("distributed")


@pytest.fixture
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(voices, empty_cache, client, monkeypatch):
    monkeypatch.setattr(scheduling, "BATCH_CLIPS", 4)
    corpus, options = ws.read(voices.training).select(range(32)), {"encoder": "openai/whisper-tiny", "language": "en"}
    local = ws.measure(corpus, **options)
    ws.clear_cache()
    processes, killed = client.run(os.getpid), []

    def kill_a_busy_worker():
        deadline = time.monotonic() + 120
        while not killed and time.monotonic() < deadline:
            if ws.cache_info().size_bytes > 40_000:  # the first batch is in
                for worker in [worker for worker, tasks in client.processing().items() if tasks][:1]:
                    os.kill(processes[worker], signal.SIGKILL)
                    killed.append(worker)
            time.sleep(0.01)

    killer = threading.Thread(target=kill_a_busy_worker, daemon=True)
    killer.start()
    spread = ws.measure(corpus, **options, compute=ws.Compute(scheduler=client.scheduler.address))
    assert killed
    pd.testing.assert_frame_equal(spread, local, atol=1e-3)


def test_a_client_from_python_trains_the_local_model(voices, empty_cache, client):
    corpus, new = ws.read(voices.new).select(range(0, 96, 4)), ws.read(voices.training).select(range(4))
    spread = ws.train(corpus, encoder="none", compute=ws.Compute(scheduler=client))
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) >= 24 / scheduling.BATCH_CLIPS
    ws.clear_cache()
    pd.testing.assert_frame_equal(spread.predict(new), ws.train(corpus, encoder="none").predict(new))
