"""The scheduling for a GPU, run on the CPU with a stand-in for the encoder."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import weakspeech as ws
from weakspeech.corpus.audio.spans import Span
from weakspeech.features import clip_work, scheduling
from weakspeech.features.encoders import encoder, loading
from weakspeech.features.encoders.scores import Recognition
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.extract import clip_jobs, extract
from weakspeech.features.record import Job, Method


class StandIn:
    """Embeds a clip as its first samples, and notes how it was called."""

    def __init__(self):
        self.sizes, self.threads, self.busy, self.overlaps = [], set(), False, 0
        self.meanwhile = lambda: time.sleep(0.005)

    def process(self, utterances, language):
        self.overlaps += self.busy
        self.busy = True
        self.sizes.append(len(utterances))
        self.threads.add(threading.get_ident())
        self.meanwhile()
        self.busy = False
        return [encoder.EncoderOutput(utterance.speech[:900], Recognition()) for utterance in utterances]


@pytest.fixture
def device(monkeypatch, empty_cache):
    stand_in = StandIn()
    for module in (loading, scheduling):
        monkeypatch.setattr(module, "choose_device", lambda name: name)
    monkeypatch.setattr(loading, "load_encoder", lambda *_: stand_in)
    monkeypatch.setattr(scheduling, "BATCH_CLIPS", 2)
    monkeypatch.setattr(scheduling, "FEWEST_GROUP_S", 15)
    return stand_in


@pytest.fixture
def run(voices):
    jobs, method = clip_jobs(ws.read(voices.new))[:24], Method(find_encoder("openai/whisper-tiny"), "en")
    jobs[5] = Job("missing.wav", Span())
    return lambda name: extract(jobs, method, ws.Compute(jobs=3, device=name))


@pytest.mark.parametrize("most_waiting_s", [600, 0.1])  # with the second, a worker gives each batch back half done
def test_one_thread_owns_the_device_and_gets_large_groups(device, run, monkeypatch, most_waiting_s):
    monkeypatch.setattr(clip_work, "MOST_WAITING_S", most_waiting_s)
    found = run("cuda")
    assert len(device.threads) == 1
    assert sum(device.sizes) == 23
    assert len(device.sizes) > 1
    assert min(device.sizes[:-1]) > 2 * scheduling.BATCH_CLIPS
    ws.clear_cache()
    expected = run("cpu")
    for name in ("values", "embedding", "notes"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))


def test_the_cores_go_on_while_the_device_works(device, run, monkeypatch):
    analysed, all_analysed, real = [], threading.Event(), scheduling.analyse_batch

    def counting(batch):
        analysed.extend(batch)
        if len(analysed) == 24:
            all_analysed.set()
        return real(batch)

    monkeypatch.setattr(scheduling, "analyse_batch", counting)
    monkeypatch.setattr(scheduling, "FEWEST_GROUP_S", 1)
    waits = []
    device.meanwhile = lambda: waits.append(all_analysed.wait(20))
    run("cuda")
    assert len(waits) > 1
    assert all(waits)


def test_speech_does_not_pile_up_before_a_slow_device(device, run, monkeypatch):
    monkeypatch.setattr(scheduling, "FEWEST_GROUP_S", 1)
    monkeypatch.setattr(scheduling, "MOST_GROUP_S", 1)
    device.meanwhile = lambda: time.sleep(0.03)
    run("cuda")
    assert max(device.sizes) <= 2 * scheduling.BATCH_CLIPS


def test_a_failure_on_the_device_is_raised_and_loses_no_finished_group(device, run):
    device.meanwhile = lambda: 1 / (len(device.sizes) - 2)
    with pytest.raises(ZeroDivisionError):
        run("cuda")
    saved, calls = device.sizes[0], len(device.sizes)
    run("cuda")
    assert sum(device.sizes[calls:]) == 23 - saved


def test_the_threads_of_a_clusters_worker_take_turns_at_the_device(device):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: loading.run_encoder(None, "mps", [], "en"), range(8)))
    assert (len(device.sizes), device.overlaps) == (8, 0)


def test_processes_give_the_threads_results_and_do_not_run_the_script_again(voices, empty_cache, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, weakspeech as ws\n"
        "from weakspeech.features import clip_work, scheduling\n"
        "scheduling.PROCESS_CLIPS = 1\n"
        "clip_work._analyse = None  # so that it can run only in other processes\n"
        "table = ws.measure(ws.read(sys.argv[1]).select(range(4)), encoder='none', compute=ws.Compute(jobs=2))\n"
        "print(table.cpps_db.tolist())\n"
    )
    printed = subprocess.check_output([sys.executable, script, voices.new], text=True)
    ws.clear_cache()
    assert printed == f"{ws.measure(ws.read(voices.new).select(range(4)), encoder='none').cpps_db.tolist()}\n"


@given(st.lists(st.integers(1, 150), min_size=1, max_size=6), st.integers(1, 16))
def test_batches_hold_each_job_once_and_use_the_cores(counts, cores):
    jobs = [Job(str(file), Span(start)) for file, count in enumerate(counts) for start in range(count)]
    batches = scheduling.batch_jobs(jobs, cores)
    assert [job for batch in batches for job in batch] == jobs
    assert len(batches) >= min(cores, len(jobs)) / 3
