import base64
import io
import logging
import re
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browsers import UNREADABLE
from scipy import stats

import weakspeech as ws
from weakspeech.cli import main
from weakspeech.report.scores import page as scores_page
from weakspeech.report.scores.measures import least_clear_words
from weakspeech.synthesis import write_corpus

MARKUP = "<img src=x onerror=document.title=1></script>$^&\"'"
LONG = "W" * 98
DIMENSIONS = ["severity", "roughness", "breathiness", "strain", "pitch", f"{MARKUP}{LONG[:30]}"]
VISITS = ["baseline", "week4", "week12"]
SHOWN = "[...document.querySelectorAll('%s')].filter(each => each.checkVisibility()).map(each => each.textContent)"
NAMES = SHOWN % "#patients tbody a"


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """Eight patients seen three times, listed by the alphabet of their visits. Their names are markup."""
    manifest = write_corpus(tmp_path_factory.mktemp("clinic"), speakers=8, clips=2, visits=3)
    table = pd.read_csv(manifest)
    visits = dict(zip(table.visit.unique(), VISITS, strict=True))
    arms = np.where(table.speaker <= "s04", MARKUP, LONG)
    table = table.assign(speaker=MARKUP + table.speaker, visit=table.visit.map(visits), arm=arms)
    table.sort_values(["speaker", "visit"]).to_csv(manifest, index=False)
    return ws.extract_features(ws.read(manifest, scale=(0, 100)), encoder="none")


@pytest.fixture(scope="module")
def model(clinic):
    return ws.train(clinic, encoder="none", higher="worse", cuts=[50], classes=[f"{MARKUP} low", LONG[:40]])


@pytest.fixture(scope="module")
def explanation(model, clinic):
    return ws.explain(model, clinic, group="arm")


@pytest.fixture(scope="module")
def page(explanation, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "scores.html"
    explanation.save(path)
    return path


@pytest.fixture(scope="module")
def packed_page(clinic, tmp_path_factory):
    """Of six dimensions, with the patients' pages compressed as they are for a large clinic."""
    rated = clinic.corpus.with_labels(dict.fromkeys(DIMENSIONS, clinic.corpus.clips.label))
    features = clinic.with_corpus(rated)
    path = tmp_path_factory.mktemp("packed") / "scores.html"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scores_page, "MOST_UNPACKED", 2)
        ws.explain(ws.train(features, encoder="none"), speech_of(features), group="arm").save(path)
    return path


def speech_of(features):
    return features.select((features.corpus.clips.task != "vowel").to_numpy())


def with_clips(features, **columns):
    return replace(features, corpus=replace(features.corpus, clips=features.corpus.clips.assign(**columns)))


def text_of(explanation, folder):
    explanation.save(folder / "scores.html")
    markup = (folder / "scores.html").read_text("utf-8")
    return " ".join(re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", " ", markup).split())


def click(tab, selector):
    tab.evaluate(f"document.querySelector({selector!r}).click()")


def open_patient(tab, number, selector=None):
    """Waits for the page, which may need unpacking."""
    click(tab, selector or f"#patients [href='#patient-{number}']")
    assert any(tab.evaluate("document.querySelector('.open')?.id") == f"patient-{number}" for _ in range(2000))


def test_the_list_can_be_searched_filtered_and_sorted(tab, page, explanation):
    latest = explanation.visits.query("visit == 'week12'")
    tab.open(page)
    assert tab.evaluate(NAMES) == latest.speaker.tolist() and tab.evaluate("document.title") == "Scores"
    click(tab, "#patients th:nth-child(6) button")
    by_change = latest.sort_values("change")
    assert tab.evaluate(NAMES) == by_change.speaker.tolist()

    choose = (
        "(control => (control.value = '%s', control.dispatchEvent(new Event('input'))))(document.querySelector('%s'))"
    )
    improved = by_change.query("change < -detectable_change").speaker.tolist()
    tab.evaluate(choose % ("improved", "#filter"))
    assert improved and tab.evaluate(NAMES) == improved
    tab.evaluate(choose % ("", "#filter"))
    tab.evaluate(choose % ("S07 www", "#search"))
    assert tab.evaluate(NAMES) == [f"{MARKUP}s07"]

    tab.evaluate("void (window.print = () => {})")
    click(tab, "#print-listed")
    assert tab.evaluate("[...document.querySelectorAll('.listed')].map(page => page.id)") == ["patient-7"]


def test_a_patients_page_prints_alone_with_the_visits_in_time_order(tab, page, explanation, clinic):
    tab.open(page, 690, printed=True)
    open_patient(tab, 1)
    open_patient(tab, 2, ".open [data-step='1']")
    assert tab.evaluate(SHOWN % "h1") == [f"{MARKUP}s02"] and "s01" not in tab.evaluate("document.body.innerText")
    assert tab.evaluate(SHOWN % ".course tbody th") == VISITS

    own = explanation.visits[explanation.visits.speaker.str.endswith("s02")].set_index("visit").loc[VISITS]
    scores = tab.evaluate(SHOWN % ".course td:nth-child(2) b")
    assert [float(score) for score in scores] == pytest.approx(own.score.tolist(), abs=0.051)
    heights = tab.evaluate("[...document.querySelectorAll('.open circle')].map(dot => dot.cy.baseVal.value)")
    assert heights == pytest.approx((146 - 1.38 * own.score).tolist(), abs=0.051)  # from 0 to 100

    clips = clinic.corpus.clips.assign(jitter=clinic.measures.table.jitter_pct)
    vowels = clips[clips.speaker.str.endswith("s02") & (clips.task == "vowel")].set_index("visit").loc[own.index]
    jitter = next(row for row in tab.evaluate(SHOWN % ".measures tr") if row.startswith("Jitter"))
    assert re.findall(r"\d+\.\d\d", jitter)[:3] == [f"{value:.2f}" for value in vowels.jitter]


@pytest.mark.parametrize(("which", "dark"), [("page", True), ("packed_page", False)])
def test_every_view_reads_on_a_phone_and_in_print(tab, which, dark, request):
    for width, printed in [(390, False), (690, True)]:
        tab.open(request.getfixturevalue(which), width, dark=dark, printed=printed)
        assert tab.evaluate(UNREADABLE) == []
        open_patient(tab, 8)
        assert tab.evaluate(UNREADABLE) == [] and tab.evaluate(SHOWN % "h1") == [f"{MARKUP}s08"]
        assert tab.evaluate("document.querySelectorAll('img[src=x]').length") == 0


def test_the_figure_and_the_table_can_be_saved(tab, page, explanation):
    tab.open(page)
    tab.evaluate("addEventListener('click', event => event.preventDefault())")
    saved = {}
    for selector in ("[data-format=png]", "[data-format=svg]", "[download$=csv]"):
        click(tab, selector)
        saved[selector] = base64.b64decode(tab.evaluate(f"document.querySelector('{selector}').href").split(",")[1])
    png, svg, csv = saved.values()
    assert png.startswith(b"\x89PNG") and len(png) > 50_000 and b"week12" in svg
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(csv)).change, explanation.mean_change.change)


def test_the_mean_change_can_be_recomputed_from_the_visits(explanation):
    table = explanation.mean_change.set_index(["group", "visit"])
    assert table.loc["(all)"].index.tolist() == [*VISITS, "(latest)"]
    later = explanation.visits.query("visit != 'baseline'")
    for (arm, visit), own in [*later.groupby(["arm", "visit"]), *later.assign(arm="(all)").groupby(["arm", "visit"])]:
        row = table.loc[(arm, visit)]
        interval = stats.ttest_1samp(own.change, 0).confidence_interval()
        assert [row.change, row.change_lower, row.change_upper] == pytest.approx([own.change.mean(), *interval])
        assert (row.speakers, row.fell) == (len(own), (own.change < -own.detectable_change).sum())


def test_a_patient_who_missed_the_baseline_counts_only_under_latest(model, clinic):
    table = ws.explain(model, clinic.select(np.arange(2, len(clinic)))).mean_change
    assert dict(zip(table.visit, table.speakers, strict=True)) == {
        "baseline": 7,
        "week4": 7,
        "week12": 7,
        "(latest)": 8,
    }


def test_dates_alone_make_visits(model, clinic):
    clips = clinic.corpus.clips
    months = clips.visit.map({"baseline": "01", "week4": "02", "week12": "04"})
    dated = with_clips(clinic, visit="", date="2024-" + months + "-" + clips.speaker.str[-2:])
    assert model.predict(dated, "visit").change.equals(model.predict(clinic, "visit").change)
    assert ws.explain(model, dated).mean_change.visit.tolist() == ["visit 1", "visit 2", "visit 3", "(latest)"]


def test_the_figure_is_written_in_the_format_that_its_name_gives(explanation, model, clinic, tmp_path):
    explanation.save_figure(tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ws.InputError, match=r"\.svg"):
        explanation.save_figure(tmp_path / "figure.docx")
    with pytest.raises(ws.InputError, match="no change to draw"):
        ws.explain(model, clinic.select([0, 1])).save_figure(tmp_path / "figure.svg")


@pytest.mark.parametrize(("group", "message"), [("ward", 'no "ward"'), ("mood", "one value for each speaker")])
def test_a_group_is_a_column_with_one_value_a_speaker(model, clinic, group, message):
    with pytest.raises(ws.InputError, match=message):
        ws.explain(model, with_clips(clinic, mood=clinic.corpus.clips.visit), group=group)


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        ({"knows": False}, "does not know", "mproved|orsened|mean change"),
        ({"higher": None}, "changed", "mproved|orsened"),
    ],
)
def test_the_page_claims_no_more_than_the_model_knows(model, clinic, tmp_path, changes, said, unsaid):
    card = replace(model.card, dimensions=(replace(model.card.dimensions[0], **changes),))
    text = text_of(ws.explain(replace(model, card=card), speech_of(clinic)), tmp_path)
    assert said in text and not re.search(unsaid, text)


def test_an_unsettled_order_gives_no_change_and_says_how_to_settle_it(model, clinic, tmp_path):
    speech = speech_of(clinic)
    renamed = with_clips(speech, visit=speech.corpus.clips.visit.replace({"week4": "post", "week12": "6months"}))
    text = text_of(ws.explain(model, renamed), tmp_path)
    assert "--visits" in text and "not in time order" in text and not re.search("mproved|orsened", text)
    assert ws.explain(model, renamed, visits=["baseline", "post", "6months"]).visits.change.count() == 16


def test_a_stated_vowel_has_no_speaking_rate(model, clinic, tmp_path):
    sentence = speech_of(clinic).corpus.files[0]
    text = text_of(ws.explain(model, ws.read(pd.DataFrame({"path": [sentence], "task": "vowel"}))), tmp_path)
    assert "Held vowels" in text and "Speaking rate" not in text


def test_recordings_with_no_speaker_stand_alone_and_say_what_was_unusable(tab, model, clinic, tmp_path):
    (tmp_path / "empty.wav").write_bytes(b"")
    for files in ([clinic.corpus.files[0]], [tmp_path / "empty.wav"], [tmp_path / "empty.wav", clinic.corpus.files[0]]):
        ws.explain(model, ws.read(*files)).save(tmp_path / "scores.html")
        tab.open(tmp_path / "scores.html", 390)
        assert tab.evaluate("document.querySelectorAll('.patient').length") == len(files)
        assert ("empty file" in tab.evaluate("document.body.innerText")) == (files[0] == tmp_path / "empty.wav")
        assert tab.evaluate(UNREADABLE) == []


def test_noise_has_no_clinical_measures(model, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.05, 32_000) * np.linspace(0.2, 1, 32_000)
    ws.explain(model, ws.from_arrays([noise], 16_000)).save(tmp_path / "scores.html")
    text = (tmp_path / "scores.html").read_text("utf-8")
    assert "noise, not a voice" in text
    assert "Cepstral peak" not in text


def test_the_least_clear_words_are_each_listed_once(clinic):
    features = clinic.select([0, 1, 2])
    clarity = np.array([np.array([0.8, 0.95, 0.3]), np.array([0.1, np.nan]), np.array([])], object)
    stretches = replace(features.stretches, clips=features.stretches.clips.assign(text=["a blue spot.", "a key", "a"]))
    prompted = replace(features, stretches=stretches, measures=replace(features.measures, clarity=clarity))
    assert least_clear_words(prompted) == {0: [("a", 0.1), ("spot", 0.3)]}


def test_the_command_takes_the_order_and_the_group(model, clinic, tmp_path, monkeypatch, capsys):
    def run(*options):
        arguments = ["predict", tmp_path / "ours.wss", tmp_path / "clips.csv", *options]
        monkeypatch.setattr(sys, "argv", ["weakspeech", *map(str, arguments)])
        monkeypatch.setattr(logging.getLogger("weakspeech"), "handlers", [])  # so that the one `main` adds goes
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    model.save(tmp_path / "ours.wss")
    table = pd.DataFrame({"path": speech_of(clinic).corpus.files[:2], "speaker": "s", "visit": ["b", "a"], "arm": "x"})
    table.to_csv(tmp_path / "clips.csv", index=False)
    assert run("--per", "visit") == 0 and "--visits" in capsys.readouterr().out
    assert run("--group", "arm") == 2
    assert run("--visits", "a,b", "--group", "arm", "-o", tmp_path / "scores.html") == 0
    markup = (tmp_path / "scores.html").read_text("utf-8")
    assert "from a to b" in markup and "arm: x" in markup and "ours.wss" in markup
