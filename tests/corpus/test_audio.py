import struct
import tracemalloc
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from weakspeech.corpus import limits
from weakspeech.corpus.audio import spans as audio
from weakspeech.corpus.audio.spans import RATE, Audio, Span, read_spans
from weakspeech.errors import UnusableAudio


def decode(file, span=None):
    (result,) = read_spans(str(file), [span or Span()])
    return result


def encode(name, samples, codec, container, rate=48_000, **options):
    with av.open(name, "w", format=container, options=options) as media:
        media.metadata["title"] = "Müller"
        stream = media.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = rate
        for packet in [*stream.encode(frame), *stream.encode(None)]:
            media.mux(packet)
    return name


def likeness(a, b):
    """The correlation at the best lag, since a codec may delay."""
    size = len(a) + len(b)
    return np.fft.irfft(np.fft.rfft(a, size) * np.fft.rfft(b, size).conj()).max() / np.sqrt((a @ a) * (b @ b))


@pytest.mark.parametrize(
    "options",
    [
        *({"subtype": subtype} for subtype in ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *({"format": container} for container in ("RF64", "WAVEX", "FLAC", "NIST", "AIFF")),
        {"endian": "BIG"},
    ],
    ids=str,
)
def test_lossless_forms_give_the_same_samples_whatever_the_name(record, voice, options):
    assert np.array_equal(decode(record("x.WAV", voice(), **options)).samples, voice())


@pytest.mark.parametrize("subtype", ["PCM_U8", "ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610"])
def test_telephone_and_dictaphone_encodings(record, voice, subtype):
    heard = decode(record("x.wav", voice(rate=8000), 8000, subtype=subtype))
    assert heard.source_rate == 8000
    assert likeness(heard.samples, voice()) > 0.95


@pytest.mark.parametrize(
    "codec, container", [("mp3", "mp3"), ("libopus", "ogg"), ("aac", "mp4"), ("aac", "adts"), ("libopus", "webm")]
)
def test_compressed_forms_are_read_by_content(here, voice, codec, container):
    heard = decode(encode("named.wav", voice(rate=48_000), codec, container))
    assert len(heard.samples) == pytest.approx(RATE, abs=1000)
    assert likeness(heard.samples, voice()) > 0.95


def test_a_title_that_is_not_utf8_does_no_harm(here, voice):
    file = Path(encode("x.m4a", voice(rate=48_000), "aac", "mp4"))
    file.write_bytes(file.read_bytes().replace("ü".encode(), b"\xfc\xfc"))
    assert likeness(decode(file).samples, voice()) > 0.95


def test_kay_nsp(here, voice):
    data = (voice() * 32768).astype("<i2").tobytes()
    header = b"HEDR" + struct.pack("<I20sIIHH", 32, b"Jan 01 00:00:00 2020", RATE, RATE, 32767, 0xFFFF)
    body = header + b"SDA_" + struct.pack("<I", len(data)) + data
    Path("x.nsp").write_bytes(b"FORMDS16" + struct.pack("<I", len(body)) + body)
    assert np.array_equal(decode("x.nsp").samples, voice())


@pytest.mark.parametrize("claimed", [0, 0xFFFFFF00])
def test_a_wav_header_with_the_wrong_length(record, voice, claimed):
    file = Path(record("x.wav", voice()))
    content = file.read_bytes()
    file.write_bytes(content[:40] + struct.pack("<I", claimed) + content[44:])
    assert np.array_equal(decode(file).samples, voice())


@pytest.mark.parametrize("claimed", [0, 2**36 - 1])
def test_a_flac_header_with_the_wrong_length(record, voice, claimed):
    file = Path(record("x.flac", voice()))
    content = file.read_bytes()
    fields = int.from_bytes(content[18:26]) >> 36 << 36 | claimed
    file.write_bytes(content[:18] + fields.to_bytes(8) + content[26:])
    assert np.array_equal(decode(file).samples, voice())


@pytest.mark.parametrize("claimed", [20, 2_000_000])
def test_an_mp3_whose_stated_length_is_off(here, voice, claimed):
    file = Path(encode("x.mp3", voice(3, 48_000), "mp3", "mp3"))
    content = file.read_bytes()
    at = content.index(b"Info") + 8
    file.write_bytes(content[:at] + claimed.to_bytes(4) + content[at + 4 :])
    assert len(decode(file).samples) / RATE == pytest.approx(3, abs=0.1)


def test_a_file_that_was_cut_off_gives_what_it_holds(record, voice):
    file = Path(record("x.flac", voice(10)))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    samples = decode(file).samples
    assert 4 * RATE < len(samples) < 6 * RATE
    assert np.array_equal(samples[: 4 * RATE], voice(10)[: 4 * RATE])


@pytest.mark.parametrize("other", ["silence", "opposite phase", "louder hum"])
@pytest.mark.parametrize("held", [audio.HELD_SAMPLES, 1000])
def test_the_channel_with_speech_is_chosen(record, voice, monkeypatch, other, held):
    monkeypatch.setattr(audio, "HELD_SAMPLES", held)
    speech = voice(6)
    hum = 0.5 * np.sin(2 * np.pi * 50 * np.arange(len(speech)) / RATE)
    channels = {"silence": [0 * speech, speech], "opposite phase": [speech, -speech], "louder hum": [hum, speech]}
    file = record("x.wav", np.column_stack(channels[other]), subtype="FLOAT")
    assert np.array_equal(decode(file).samples, speech)


def test_a_steady_vowel_that_fades_beats_a_silent_channel(record):
    time = np.arange(2 * RATE) / RATE
    vowel = (0.3 * np.sin(2 * np.pi * 150 * time) * np.minimum(1, time / 0.1)).astype(np.float32)
    assert np.array_equal(decode(record("x.wav", np.column_stack([0 * vowel, vowel]), subtype="FLOAT")).samples, vowel)


def test_a_channel_can_be_named(record, voice):
    file = record("x.wav", np.column_stack([voice(), voice(seed=1) / 8]), subtype="FLOAT")
    second, third = read_spans(file, [Span(channel=2), Span(channel=3)])
    assert np.array_equal(second.samples, voice(seed=1) / 8)
    assert str(third) == "has no channel 3, only 2"


def test_floats_above_full_scale_are_not_clipped(record, voice):
    assert np.array_equal(decode(record("x.wav", voice() * 8, subtype="FLOAT")).samples, voice() * 8)


def test_what_cannot_be_read_has_a_reason(record, write, voice):
    reasons = {
        write("empty.wav"): "empty file",
        write("text.wav", "Patient declined.\n" * 50): "damaged, or not audio in a known format",
        record("none.wav", np.zeros(0)): "holds no samples",
        "absent.wav": "file not found",
    }
    assert {file: str(decode(file)) for file in reasons} == reasons
    assert str(decode(record("x.wav"), Span(5, 6))) == "starts after the recording's end at 1.00 s"


def test_a_playlist_does_not_lead_to_other_files(record, write):
    record("other.wav")
    assert isinstance(decode(write("list.wav", "ffconcat version 1.0\nfile other.wav\n")), UnusableAudio)


def test_limits(record, monkeypatch):
    assert "sample rate of 500 Hz" in str(decode(record("slow.wav", np.zeros(500), 500)))
    assert "65 channels" in str(decode(record("wide.wav", np.zeros((100, 65)))))
    monkeypatch.setattr(limits, "RECORDING_HOURS", 1 / 3600)
    assert isinstance(decode(record("just.wav", np.zeros(RATE))), Audio)
    for name in ("long.wav", "long.mp3"):
        assert "longer than the limit" in str(decode(record(name, np.zeros(2 * RATE))))


@pytest.mark.parametrize("name", ["x.wav", "x.flac", "x.ogg", "x.mp3"])
def test_a_span_is_the_same_whatever_is_asked_with_it(record, voice, name):
    file = record(name, np.column_stack([voice(8, 44_100), voice(8, 44_100, seed=1) / 4]), 44_100)
    spans = [Span(6.1, 7.3), Span(0.2, 0.9), Span(), Span(6.5, None, 2), Span(1.4, 3.1), Span(7.5, 99)]
    together = list(read_spans(file, spans))
    assert [len(heard.samples) / RATE for heard in together] == pytest.approx([1.2, 0.7, 8, 1.5, 1.7, 0.5], abs=0.001)
    for span, heard in zip(spans, together, strict=True):
        assert np.array_equal(heard.samples, decode(file, span).samples)


def test_streaming_equals_resampling_at_once(record, voice):
    speech = voice(5, 44_100)
    expected = soxr.resample(speech[44_100 : 4 * 44_100], 44_100, RATE)
    assert decode(record("x.wav", speech, 44_100), Span(1, 4)).samples == pytest.approx(expected, abs=1e-6)


def test_the_files_own_rate_can_be_kept(record, voice):
    (heard,) = read_spans(record("x.wav", voice(2, 44_100), 44_100), [Span(1, 2)], rate=None)
    assert np.array_equal(heard.samples, voice(2, 44_100)[44_100:])


def test_a_late_span_is_reached_by_seeking(record, voice, monkeypatch):
    file, lengths, read = record("x.wav", np.tile(voice(), 200)), [], soundfile.SoundFile.read
    monkeypatch.setattr(soundfile.SoundFile, "read", lambda *a, **k: lengths.append(a[1]) or read(*a, **k))
    assert np.array_equal(decode(file, Span(190, 191)).samples, voice())
    assert sum(lengths) < 10 * RATE


def test_a_long_stereo_recording_costs_little_more_than_its_result(record, voice, monkeypatch):
    monkeypatch.setattr(audio, "HELD_SAMPLES", 1 << 18)
    speech = np.tile((voice(1, 48_000) * 32768).astype(np.int16), 240)
    file = record("x.wav", np.column_stack([0 * speech, speech]), 48_000)
    tracemalloc.start()
    samples = decode(file).samples
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(samples) == 240 * RATE
    assert likeness(samples[-RATE:], voice()) > 0.95
    assert peak < 1.3 * samples.nbytes


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.sampled_from(["x.wav", "x.flac", "x.mp3"]), st.integers(0, 300), st.binary(max_size=8), st.integers(1, 9000))
def test_a_damaged_file_never_raises(record, voice, name, at, damage, kept):
    content = Path(record(name, voice(0.25))).read_bytes()
    Path(name).write_bytes((content[:at] + damage + content[at + len(damage) :])[:kept])
    assert isinstance(decode(name), Audio | UnusableAudio)


def test_every_real_format_is_read(real_data):
    from weakspeech import read

    folders = [real_data / "formats" / name for name in ("scipy", "pydub", "audioread", "nspfile", "praatio", "made")]
    files = [*read(*folders).files, *(real_data / "formats/lhotse").glob("*.*")]
    assert len(files) == 39
    assert [Path(file).name for file in files if not isinstance(decode(file), Audio)] == ["test1_empty.wav"]
