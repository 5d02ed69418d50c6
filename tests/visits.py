"""Voices and short cuts that the tests of segmentation share."""

import numpy as np

from weakspeech.corpus.audio.spans import RATE
from weakspeech.features.segmentation.frames import analyse_blocks
from weakspeech.features.segmentation.segmenter import MARGIN_S, segment_frames
from weakspeech.synthesis import Voice

PATIENT = Voice(f0_hz=115, jitter_pct=1, shimmer_pct=4, hnr_db=18)
HOARSE = Voice(f0_hz=115, jitter_pct=4, shimmer_pct=15, hnr_db=0, f0_tremor_pct=3)
WHISPER = Voice(hnr_db=-30)


def segmented(samples):
    return segment_frames(analyse_blocks([samples]))


def tasks_of(samples):
    return [stretch.task for stretch in segmented(samples).stretches]


def assert_as_marked(visit, samples=None, within_s=0.15):
    """The stretches are the generator's own marks, with a margin."""
    stretches = segmented(visit.samples if samples is None else samples).stretches
    assert [stretch.task for stretch in stretches] == [mark.task for mark in visit.marks]
    found = [(stretch.start + MARGIN_S, stretch.end - MARGIN_S) for stretch in stretches]
    np.testing.assert_allclose(found, [mark[:2] for mark in visit.marks], atol=within_s)


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)
