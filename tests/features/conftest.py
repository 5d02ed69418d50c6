import shutil
import subprocess

import pytest
import soundfile
import soxr

from weakspeech.measures.speech import isolate_speech


@pytest.fixture(scope="session")
def say(tmp_path_factory):
    """Words spoken by espeak-ng, as the encoder gets them."""
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not on PATH")
    path = tmp_path_factory.mktemp("spoken") / "words.wav"

    def say(text, voice="en-us"):
        subprocess.run(["espeak-ng", "-v", voice, "-s", "140", "-w", path, text], check=True)
        samples, rate = soundfile.read(path, dtype="float32")
        return isolate_speech(soxr.resample(samples, rate, 16000))

    return say
