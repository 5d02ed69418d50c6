import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

import weakspeech as ws
from weakspeech.corpus.audio.spans import Span
from weakspeech.reviewing.playback import prepare

COMMAND = [sys.executable, "-m", "weakspeech"]


@pytest.fixture
def page(browser):
    """A page on which no script fails, and that asks for nothing beyond its own server."""
    context, faults = browser.new_context(), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    context.on("request", lambda sent: "http://127.0.0.1:" in sent.url or faults.append(sent.url))
    expect.set_options(timeout=20_000)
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


def listen(page, address=None):
    """Open the page, and play its first item. Later ones play by themselves."""
    waveform = shown(page, address)
    page.keyboard.press("r")
    shown(page)
    return waveform


def answer(page, keys, confirmation):
    shown(page)
    for key in keys:
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text(confirmation)


def places(page):
    """Where each control of the form lies on the page."""
    return page.locator("form :is(button, input)").evaluate_all(
        "all => all.map(one => one.getBoundingClientRect()).map(box => [box.x + scrollX, box.y + scrollY, box.width])"
    )


def test_from_no_ratings_through_a_suspended_and_a_killed_server(page, manifest, sheet, rows, start, serve):
    with started(manifest, "-o", sheet) as (server, address):
        listen(page, address)
        answer(page, ["Enter"], "Give a rating first.")
        answer(page, [*"12", "Enter"], "Saved 12.")
        answer(page, ["s"], "Skipped.")
        answer(page, ["x"], "Marked unusable.")
        fourth = shown(page)
        answer(page, [*"99", "Enter"], "Saved 99.")
        assert shown(page) != fourth
        answer(page, ["z"], "Withdrew 99. Here it is again.")
        assert shown(page) == fourth

        server.send_signal(signal.SIGSTOP)
        answer(page, ["ArrowRight", "Shift+ArrowRight", "ArrowLeft", "Enter"], "Saving…")
        expect(page.get_by_role("alert")).to_contain_text("Not saved. The server is not answering.")
        server.send_signal(signal.SIGCONT)
        expect(page.get_by_role("status")).to_have_text("Saved 59.")
        expect(page.get_by_role("alert")).to_be_empty()
        fifth = shown(page)
        assert listen(page, address) == fifth

        server.kill()
        server.wait()
        answer(page, [*"80", "Enter"], "Not saved.")
        with page.expect_event("requestfailed"):
            page.evaluate("dispatchEvent(new Event('focus'))")
        expect(page.get_by_role("alert")).to_contain_text("Not saved. The server has stopped.")

    with serve(start(per=None)) as (address, _):
        assert listen(page, address) == fifth
        expect(page.get_by_role("heading", name="2 ratings by you")).to_be_visible()
        answer(page, [*"81", "Backspace", "0", "Enter"], "Saved 80.")

    assert list(rows().label + rows().status) == ["12rated", "skipped", "unusable", "99undone", "59rated", "80rated"]
    assert ws.train(ws.read(manifest, ratings=sheet), encoder="none").card.counts["ratings"] == 3


def test_one_press_is_one_answer_about_what_was_heard(page, start, serve, rows, sheet):
    with serve(start()) as (address, _):
        shown(page, address)
        for keys in (["x"], ["s"], [*"12", "Enter"]):
            answer(page, ["Escape", *keys], "Listen first: Space plays.")
        assert not sheet.exists()
        listen(page)
        for button, confirmation in [("Unusable", "Marked unusable."), ("Skip", "Skipped."), ("Undo", "Withdrew the")]:
            page.locator(f"#{button.lower()}").click()
            expect(page.get_by_role("status")).to_contain_text(confirmation)
            shown(page)
            page.mouse.down(click_count=2)  # the second half of a double click, which finds the next unit playing
            page.mouse.up(click_count=2)
        answer(page, [*"36", "Enter"], "Saved 36.")
    assert list(rows().status) == ["unusable", "undone", "rated"]


def test_an_entry_can_be_started_again(page, start, serve, rows):
    entry = page.get_by_role("textbox")
    with serve(start()) as (address, _):
        listen(page, address)
        answer(page, [*"36", "Enter"], "Saved 36.")
        answer(page, [*"26"], "")  # the last rating is out of view
        answer(page, ["z"], "Cleared. Nothing saved was undone.")
        answer(page, [*"62", "Enter"], "Saved 62.")
        answer(page, [*"620", "Enter"], "Give a number from 0 to 100, in steps of 1.")
        answer(page, [*"63", "Enter"], "Saved 63.")
        answer(page, [*"5.5", "Enter"], "Give a number from 0 to 100, in steps of 1.")
        page.keyboard.type("7")
        expect(entry).to_have_value("7")
        page.keyboard.press("Escape")
        expect(entry).to_have_value("")
        entry.click()
        answer(page, [*"640", "Enter", *"64", "Enter"], "Saved 64.")
    assert (list(rows().label), rows().path.nunique()) == (["36", "62", "63", "64"], 4)


@pytest.mark.parametrize("width", [1366, 390])
def test_no_message_or_prompt_moves_a_control(width, page, corpus, start, serve, sheet, rows):
    prompts = ["", "A sentence that runs on and on. " * 12] * 6
    clips = corpus.clips[["speaker"]][:12].assign(path=corpus.files[:12], text=prompts)
    page.set_viewport_size({"width": width, "height": 650})
    with serve(start(ws.read(clips), per="speaker", classes=("mild", "severe"))) as (address, _):
        listen(page, address)
        at_first = places(page)
        answer(page, ["1", "Enter"], "Saved mild.")
        sheet.chmod(0o444)
        answer(page, ["2", "Enter"], "Not saved.")
        for _ in range(4):
            page.keyboard.press("n")
            assert places(page) == at_first
        expect(page.get_by_role("alert")).to_contain_text("Not saved. review.csv is read-only.")
        sheet.chmod(0o644)
        answer(page, ["Enter"], "Saved severe.")
        answer(page, ["s"], "Skipped.")
        expect(page.get_by_role("heading", name="Nothing is left to rate")).to_be_visible()
        assert places(page) == at_first
    assert list(rows().label) == ["mild", "severe", ""]


def test_cape_v_by_keyboard_alone(page, start, serve, rows):
    page.set_viewport_size({"width": 1366, "height": 650})
    with serve(start(form="cape-v")) as (address, _):
        listen(page, address)
        for control in page.locator("form :is(button, input)").all():
            expect(control).to_be_in_viewport(ratio=1)
        answer(page, [*"60", "Enter", "Enter"], "Now roughness. B leaves it blank.")
        answer(page, [*"500", "Enter"], "Give a number from 0 to 100, in steps of 1.")
        page.keyboard.type("50\n40\n30\nb10")
        answer(page, ["ArrowDown", *"65", "Enter"], "Saved 65, 50, 40, 30, blank, 10.")
        expect(page.get_by_role("slider", name="severity")).to_be_focused()
        assert [entry.input_value() for entry in page.get_by_role("textbox").all()] == [""] * 6
    assert list(rows().label) == ["65", "50", "40", "30", "", "10"]


def test_grbas_takes_one_key_a_question(page, start, serve, rows):
    with serve(start(form="grbas")) as (address, _):
        listen(page, address)
        answer(page, [*"21103", "Enter"], "Saved 2, 1, 1, 0, 3.")
        page.get_by_role("radiogroup", name="strain").get_by_role("radio", name="2").check()
        page.get_by_role("button", name="Leave roughness blank").click()
        answer(page, [*"013", "Enter"], "Saved 3, blank, 0, 1, 2.")
    assert list(rows().dimension[:5]) == ["grade", "roughness", "breathiness", "asthenia", "strain"]


def test_classes_hostile_text_and_two_tabs(page, corpus, start, serve, rows):
    markup = '<img src="x" onerror="throw 1">'
    clips = corpus.clips[["speaker"]].assign(path=corpus.files, text=markup)[:12]
    session = start(ws.read(clips), per="speaker", classes=("<b>mild", "severe"), rater=markup, question=markup)
    with serve(session) as (address, _):
        listen(page, address)
        for part in ("#prompt", "#rater", "#question", "#clips li:last-child .text"):
            expect(page.locator(part)).to_have_text(markup)
        other = page.context.new_page()
        listen(other, address)
        other.get_by_role("radio", name="<b>mild", exact=True).check()

        answer(page, ["2", "Enter"], "Saved severe.")
        other.get_by_role("button", name="Save", exact=True).click()
        expect(other.get_by_role("status")).to_have_text("Saved <b>mild.")
        assert (rows().path.nunique(), list(rows().label)) == (1, ["severe", "<b>mild"])

        answer(page, ["1", "ArrowRight", "Enter"], "Saved severe.")
        shown(page)
        page.get_by_role("button", name="Skip", exact=True).click()
        expect(page.get_by_role("heading", name="Nothing is left to rate")).to_be_visible()
        page.keyboard.press("q")
        expect(page.get_by_role("heading", name="No rating is in doubt")).to_be_visible()


def test_a_long_tone_is_drawn_at_its_pitch_and_plays_through_its_parts(page, start, serve, tmp_path, monkeypatch):
    monkeypatch.setattr("weakspeech.reviewing.playback.PART_S", 10)
    soundfile.write(tmp_path / "tone.wav", 0.3 * np.sin(2 * np.pi * 2000 * np.arange(19 * 16_000) / 16_000), 16_000)
    session = start()
    session.playback.parts = lambda clip: prepare(str(tmp_path / "tone.wav"), [Span()])
    with serve(session) as (address, _):
        shown(page, address)
        column = page.evaluate("[...spectrogram.getContext('2d').getImageData(450, 0, 1, 256).data]")
        assert (255 - np.argmax(column[1::4])) * 8000 / 256 == pytest.approx(2000, abs=32)
        page.get_by_role("slider", name="Position in the clip").press("End")
        for key in ("ArrowLeft", "Space"):
            page.keyboard.press(key)
        expect(page.get_by_role("combobox", name="Part")).to_have_value("2 of 2")
        expect(page.get_by_role("button", name="Pause")).to_be_visible()
