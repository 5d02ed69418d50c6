import io
import re
import socket

import httpx
import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import fftconvolve

import weakspeech as ws
from weakspeech.corpus.audio.spans import Span
from weakspeech.reviewing.playback import prepare
from weakspeech.synthesis.source_filter import Voice
from weakspeech.synthesis.visit import visit


@pytest.fixture
def client():
    with httpx.Client(trust_env=False) as client:
        yield client


def test_only_the_page_itself_gets_in(start, serve, client, sheet):
    with serve(start()) as (page, once):
        root, item = page.rsplit("/", 2)[0], client.get(page + "view").json()["main"][0]["id"]
        answer = {"item": item, "status": "rated", "labels": ["5"]}
        refused = [
            *(client.get(root + path) for path in ("/", "/view", "/wrong/view", "/é/", f"/sound/{item}/0/0")),
            client.get(page + "view", headers={"Host": "elsewhere.invalid"}),
            client.get(page + "view", headers={"Origin": "http://127.0.0.1:1"}),
            client.post(page + "answer", json=answer),
            client.post(page + "answer", json=answer, headers={"Origin": "null"}),
        ]
        assert {response.status_code for response in refused} == {403}
        assert root + client.get(once).headers["Location"] == page
        assert client.get(once).status_code == 403

        for path in ("sound/0/0/0", f"sound/{item}/2/0", f"sound/{item}/0/1", "app.py", "..%2Fapp.py"):
            assert client.get(page + path).status_code == 404
        for body, status in [([], 400), (answer | {"labels": 5}, 400), (answer | {"status": "undone"}, 409)]:
            assert client.post(page + "answer", json=body, headers={"Origin": root}).status_code == status
        for label in ("101", "5.5", "nan", None, [5]):
            response = client.post(page + "answer", json=answer | {"labels": [label]}, headers={"Origin": root})
            assert response.text in ("Give a number from 0 to 100, in steps of 1.", "Give a rating first.")
        assert not sheet.exists()

        headers = client.get(page).headers
        assert (headers["Cache-Control"], headers["Content-Security-Policy"][:18]) == ("no-store", "default-src 'none'")
        assert client.post(page + "answer", json=answer, headers={"Origin": root}).json()["view"]["ratings"] == 1


def test_nothing_tells_the_rater_whose_voice_it_is_or_why_it_came(start, rate, serve, client):
    rate(start(per="speaker", rater="B"), 3)
    session, orders, ids = start(per="speaker"), set(), []
    with serve(session) as (page, _):
        for _ in range(20):
            view = client.get(page + "view")
            shown = view.json()["main"][0]
            sound = client.get(f"{page}sound/{shown['id']}/0/0")
            assert shown == {"id": shown["id"], "prompts": [""] * 4}
            said = view.text + str(sound.headers.items()).replace("audio/wav", "")
            for secret in ("wav", "s0", "s1", "visit", "site", '"B"', "suggested", "random", "repeat", "shared"):
                assert secret not in said
            assert not {"etag", "last-modified", "content-disposition"} & set(sound.headers)
            assert len(sound.content) == 44 + 2 * soundfile.info(io.BytesIO(sound.content)).frames  # no tags
            (item,) = rate(session)
            orders.add(tuple(np.argsort(item.clips)))
            ids.append(item.id)
    assert len(orders) > 4 and len(set(ids)) == 20
    assert {answer.queue for answer in session.store.own} == {"suggested", "random", "repeat", "shared"}


def test_a_model_to_adapt_changes_the_order_and_nothing_that_is_shown(
    corpus, features, severity, start, rate, serve, client, tmp_path, monkeypatch
):
    model = ws.train(features.with_corpus(corpus.with_labels(7000 + severity)))  # its scores would stand out
    sessions = [start(output=tmp_path / "plain.csv"), start(output=tmp_path / "adapting.csv", from_model=model)]
    plain, adapting = (session.queues.ranker for session in sessions)
    assert [unit for unit, _ in plain.ranked()] != [unit for unit, _ in adapting.ranked()]
    monkeypatch.setattr(adapting, "ranked", plain.ranked)

    seen = []
    for session in sessions:
        rate(session, 20)
        session.retrainer.retrain(session.sheet.table())
        with serve(session) as (page, _):
            view = client.get(page + "view").json()
            headers = client.get(f"{page}sound/{view['main'][0]['id']}/0/0").headers
        assert re.fullmatch(
            r"Twice the ratings \D+\d+% \(90% interval \D?\d+% to \D?\d+%\)\.", view.pop("gain")["detail"]
        )
        without_ids = re.sub(r"'id': '\w+'", "", str(view))
        seen.append((without_ids, sorted(headers), pd.read_csv(session.sheet.path).drop(columns="time").to_csv()))
    assert seen[0] == seen[1]


def test_a_port_in_use_is_explained(corpus, sheet):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ws.InputError, match="Leave `port=` out"):
        ws.review(corpus, sheet, port=taken.getsockname()[1])


def heard(tmp_path, samples):
    soundfile.write(tmp_path / "clip.wav", samples, 16_000, "FLOAT")
    return [soundfile.read(io.BytesIO(part))[0] for part in prepare(str(tmp_path / "clip.wav"), [Span()])]


@pytest.mark.parametrize("gain", [0.002, 1, 30])
def test_every_clip_plays_at_one_level(tmp_path, gain):
    tone = np.sin(2 * np.pi * 200 * np.arange(16_000) / 16_000)
    (played,) = heard(tmp_path, gain * (np.pad(tone, 16_000) + 0.3))
    np.testing.assert_allclose(played, np.pad(tone, 16_000) * 0.05 * 2**0.5, atol=1e-4)


def test_a_peak_lowers_the_level_and_is_not_clipped(tmp_path):
    samples = 0.005 * np.sin(np.arange(16_000) / 10)
    samples[8000] = 0.5
    (played,) = heard(tmp_path, samples)
    np.testing.assert_allclose(played, samples * 0.89 / 0.5, atol=3e-4)


def test_a_long_recording_is_cut_in_its_pauses(tmp_path):
    samples = 0.1 * np.sin(np.arange(100 * 16_000) / 10)
    for pause_s in (31, 69):
        samples[pause_s * 16_000 :][:4000] = 0
    parts = heard(tmp_path, samples)
    np.testing.assert_allclose(np.cumsum([len(part) for part in parts]) / 16_000, [31.12, 69.12, 100], atol=0.1)
    np.testing.assert_allclose(np.concatenate(parts), samples / 2**0.5, atol=1e-3)


def test_silence_stands_for_what_lies_between_stretches(tmp_path):
    """The patient hums at 200 Hz, twice, and the clinician at 1,000 Hz in between."""
    seconds = np.arange(6 * 16_000) / 16_000
    is_patient = (seconds < 1) | (seconds >= 4)
    soundfile.write(tmp_path / "visit.wav", 0.1 * np.sin(2 * np.pi * np.where(is_patient, 200, 1000) * seconds), 16_000)
    (part,) = prepare(str(tmp_path / "visit.wav"), [Span(0, 1), Span(4, 6)])
    played = soundfile.read(io.BytesIO(part))[0]
    assert len(played) / 16_000 == pytest.approx(1 + 0.7 + 2)
    power = np.abs(np.fft.rfft(played)) ** 2
    assert power[np.fft.rfftfreq(len(played), 1 / 16_000) > 500].sum() < 1e-5 * power.sum()


def test_of_a_whole_visit_only_the_patient_is_played(tmp_path, start, head):
    samples, marks = visit(Voice(f0_hz=110))
    for name in ("a.wav", "b.wav"):
        soundfile.write(tmp_path / name, samples, 16_000)
    session = start(ws.read(tmp_path), per="clip")
    (part,) = session.sound(head(session).id, 0)
    played = soundfile.read(io.BytesIO(part))[0]

    def is_played(mark):
        """Whether the loudest fifth of a second of the mark is found again."""
        own = samples[round(mark.start * 16_000) : round(mark.end * 16_000)]
        piece = own[max(np.abs(own).argmax() - 1600, 0) :][:3200]
        energy = fftconvolve(played**2, np.ones(len(piece)), "valid").clip(1e-6)
        return (fftconvolve(played, piece[::-1], "valid") / np.sqrt(energy * (piece @ piece))).max() > 0.99

    assert [is_played(mark) for mark in marks] == [mark.task != "other voice" for mark in marks]
