"""Compressed files with holes, several tracks or a format that changes. Each tone must be heard at its own time."""

from pathlib import Path

import av
import numpy as np
import pytest

from weakspeech import read
from weakspeech.corpus.audio.spans import RATE, Span, read_spans


def tone(hz, seconds, rate=48_000):
    return (0.3 * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def encode(name, codec, *tracks, rate=48_000, layout="mono", lost=(0, 0), container=None, title="take", **options):
    """Packets stamped within the `lost` seconds are never written."""
    with av.open(name, "w", format=container, options=options) as media:
        media.metadata["title"] = title
        streams = [media.add_stream(codec, rate=rate, layout=layout) for _ in tracks]
        for stream, samples in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(np.atleast_2d(samples), format="fltp", layout=layout)
            frame.sample_rate, frame.pts = rate, 0
            for packet in [*stream.encode(frame), *stream.encode(None)]:
                if not lost[0] < packet.pts * packet.time_base < lost[1]:
                    media.mux(packet)
    return name


def join(name, *files, between=b""):
    Path(name).write_bytes(between.join(Path(file).read_bytes() for file in files))
    return name


def pitches(file, *spans):
    heard = [audio.samples for audio in read_spans(file, [Span(*span) for span in spans])]
    return [round(np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples), -1) for samples in heard]


def seconds(file):
    return len(next(read_spans(file, [Span()])).samples) / RATE


@pytest.mark.parametrize(
    "name, codec, options",
    [
        ("x.webm", "libopus", {}),
        ("x.m4a", "aac", {}),
        ("x.ts", "mp2", {}),
        ("x.ogg", "libopus", {"page_duration": "20000"}),
    ],
)
def test_a_hole_in_the_timestamps_is_silence(here, name, codec, options):
    samples = np.concatenate([tone(200, 1), tone(300, 2), tone(400, 0.5), tone(500, 0.5)])
    encode(name, codec, samples, lost=(1, 3), **options)
    assert seconds(name) == pytest.approx(4, abs=0.06)
    assert pitches(name, (0.2, 0.8), (3.1, 3.4), (3.6, 3.9)) == [200, 400, 500]


def test_the_voice_is_found_in_any_track(here, voice):
    speech = voice(2, 48_000)
    encode("x.mp4", "aac", 0 * speech[:24_000], speech, tone(1000, 2))
    (chosen, second) = read_spans("x.mp4", [Span(), Span(channel=2)])
    assert np.array_equal(chosen.samples, second.samples)
    assert np.corrcoef(chosen.samples[: 2 * RATE], voice(2))[0, 1] > 0.95
    assert pitches("x.mp4", (0, 1, 3)) == [1000]


@pytest.mark.parametrize("rate, layout", [(48_000, "mono"), (22_050, "mono"), (44_100, "stereo")])
@pytest.mark.parametrize("suffix, codec", [("mp3", "mp3"), ("aac", "aac")])
def test_joined_files_play_one_after_the_other(here, suffix, codec, rate, layout):
    later = tone(500, 1, rate) if layout == "mono" else np.stack([tone(500, 1, rate), -tone(500, 1, rate)])
    first = encode(f"a.{suffix}", codec, tone(200, 1))
    second = encode(f"b.{suffix}", codec, later, rate=rate, layout=layout)
    joined = join(f"x.{suffix}", first, second)
    assert seconds(joined) == pytest.approx(2, abs=0.2)
    assert pitches(joined, (0.2, 0.8), (1.3, 1.9)) == [200, 500]


def test_the_tags_between_joined_mp3s_are_not_audio(here):
    picture = np.random.default_rng(0).bytes(1 << 16)
    tags = b"TAG" + bytes(125) + b"ID3\x03\x00\x00\x00\x04\x00\x00" + picture
    joined = join("x.mp3", encode("a.mp3", "mp3", tone(200, 1)), encode("b.mp3", "mp3", tone(500, 1)), between=tags)
    assert seconds(joined) == pytest.approx(2, abs=0.2)
    assert pitches(joined, (0.2, 0.8), (1.3, 1.9)) == [200, 500]


def test_chained_ogg_streams(here):
    joined = join("x.ogg", encode("a.ogg", "libopus", tone(200, 1)), encode("b.ogg", "libopus", tone(500, 1)))
    assert seconds(joined) == pytest.approx(2, abs=0.1)
    assert pitches(joined, (0.2, 0.8), (1.3, 1.9)) == [200, 500]


def test_a_folder_gives_audio_under_any_suffix(write):
    write("audio/notes.xyz", "Recorded in spring")
    write("audio/README", "Recorded in spring")
    names = ["audio/a.m4v", "audio/b.3ga", "audio/c.dictation", "audio/d"]
    for name in [*names, "audio/a.m4v.bak"]:
        encode(name, "aac", tone(200, 0.2), container="mp4")
    assert read("audio").clips.path.tolist() == names
