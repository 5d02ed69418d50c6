import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import soundfile
from playwright.sync_api import expect

import weakspeech as ws

COMMAND = [sys.executable, "-m", "weakspeech"]


@pytest.fixture
def page(browser):
    """A page on which no script fails, and that asks for nothing beyond its own server."""
    context, faults = browser.new_context(), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    context.on("request", lambda sent: "http://127.0.0.1:" in sent.url or faults.append(sent.url))
    expect.set_options(timeout=30_000)
    yield context.new_page()
    context.close()
    assert faults == []


@contextmanager
def started(*arguments):
    command = [*COMMAND, "review", *arguments, "--encoder", "none", "--rater", "A", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.kill()


def shown(page, address=None):
    """The waveform, by which a one-clip item is known again."""
    if address:
        page.goto(address)
    expect(page.locator("#player")).to_have_attribute("aria-busy", "false")
    return page.evaluate("document.getElementById('waveform').toDataURL()")


def answer(page, keys, confirmation):
    for key in keys:
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text(confirmation)


def test_from_no_ratings_through_a_killed_server_to_a_model(page, manifest, sheet, rows):
    with started(manifest, "-o", sheet) as (server, address):
        shown(page, address)
        answer(page, ["Enter"], "Give a rating first.")
        answer(page, [*"12", "Enter"], "Saved 12.")
        answer(page, ["s"], "Skipped.")
        answer(page, ["x"], "Marked unusable.")
        fourth = shown(page)
        answer(page, [*"99", "Enter"], "Saved 99.")
        assert shown(page) != fourth
        answer(page, ["z"], "Undone. Here it is again.")
        assert shown(page) == fourth
        answer(page, ["ArrowRight", "Shift+ArrowRight", "ArrowLeft", "Enter"], "Saved 59.")
        fifth = shown(page)
        assert shown(page, address) == fifth

        server.kill()
        server.wait()
        page.keyboard.type("80\n")
        expect(page.get_by_role("alert")).to_contain_text("Not saved. The server has stopped.")

    with started(manifest, "-o", sheet) as (server, address):
        assert shown(page, address) == fifth
        expect(page.get_by_role("heading", name="2 ratings by you")).to_be_visible()
        answer(page, [*"81", "Backspace", "0", "Enter"], "Saved 80.")
        server.send_signal(signal.SIGINT)
        assert server.wait() == 0

    assert list(rows().label + rows().status) == ["12rated", "skipped", "unusable", "99undone", "59rated", "80rated"]
    model = sheet.with_name("model.wss")
    subprocess.run([*COMMAND, "train", manifest, "--ratings", sheet, "--encoder", "none", "-o", model], check=True)
    assert ws.load(model).card.counts["ratings"] == 3


def test_classes_hostile_text_and_two_tabs(page, corpus, sit, serve, rows):
    markup = '<img src="x" onerror="throw 1">'
    clips = corpus.clips[["speaker"]].assign(path=corpus.files, text=markup)[:12]
    session = sit(ws.read(clips), per="speaker", classes=("<b>mild", "severe"), rater=markup, question=markup, memo={})
    with serve(session) as (address, _):
        shown(page, address)
        for part in ("#prompt", "#rater", "#question", "#clips li:last-child .text"):
            expect(page.locator(part)).to_have_text(markup)
        other = page.context.new_page()
        shown(other, address)
        other.get_by_role("radio", name="<b>mild", exact=True).check()

        answer(page, ["2", "Enter"], "Saved severe.")
        other.get_by_role("button", name="Save", exact=True).click()
        expect(other.get_by_role("status")).to_have_text("Saved <b>mild.")
        assert (rows().path.nunique(), list(rows().label)) == (1, ["severe", "<b>mild"])

        answer(page, ["1", "ArrowRight", "Enter"], "Saved severe.")
        page.get_by_role("button", name="Skip", exact=True).click()
        expect(page.get_by_role("heading", name="Nothing is left to rate")).to_be_visible()
        page.keyboard.press("q")
        expect(page.get_by_role("heading", name="No rating is in doubt")).to_be_visible()


def test_a_long_tone_is_drawn_at_its_pitch_and_plays_through_its_parts(page, corpus, sit, serve, tmp_path, monkeypatch):
    monkeypatch.setattr("weakspeech.reviewing.playback.PART_S", 10)
    soundfile.write(tmp_path / "tone.wav", 0.3 * np.sin(2 * np.pi * 2000 * np.arange(19 * 16_000) / 16_000), 16_000)
    session = sit(ws.read(pd.DataFrame({"path": [tmp_path / "tone.wav", *corpus.files[:3]]})), per="clip", memo={})
    while (item := session._items[session.view()["main"][0]["id"]]).unit:
        session.answer(item.id, "skipped", "")
    with serve(session) as (address, _):
        shown(page, address)
        column = page.evaluate("[...spectrogram.getContext('2d').getImageData(450, 0, 1, 256).data]")
        assert (255 - np.argmax(column[1::4])) * 8000 / 256 == pytest.approx(2000, abs=32)
        page.get_by_role("slider", name="Position in the clip").press("End")
        for key in ("ArrowLeft", "Space"):
            page.keyboard.press(key)
        expect(page.get_by_role("combobox", name="Part")).to_have_value("2 of 2")
        expect(page.get_by_role("button", name="Pause")).to_be_visible()
