import pytest

from weakspeech.measures.acoustics import NAMES, measure_acoustics
from weakspeech.measures.speech import isolate_speech


@pytest.fixture(scope="session")
def measure():
    """The acoustic measures of a recording, by name."""
    return lambda samples, kind="": dict(zip(NAMES, measure_acoustics(isolate_speech(samples), kind), strict=True))
