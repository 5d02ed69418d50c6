"""Single words, ruined speech, numerals, and each word's clarity."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfiltfilt

import weakspeech as ws
from weakspeech.features.encoders.ctc_recogniser import CtcRecogniser
from weakspeech.features.encoders.encoder import Utterance
from weakspeech.features.encoders.loading import load_encoder
from weakspeech.features.encoders.prompts import as_spoken, spell_out
from weakspeech.features.encoders.scores import ScoredText, score
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.encoders.whisper_decoding import _Transcript, without_loop
from weakspeech.measures.speech import isolate_speech

BASE = "openai/whisper-base"
SENTENCE = "The children are playing in the garden"


def recognise(clips, prompts, language="en"):
    utterances = [Utterance(clip, as_spoken(prompt), True) for clip, prompt in zip(clips, prompts, strict=True)]
    return [output.recognition for output in load_encoder(find_encoder(BASE), "cpu").process(utterances, language)]


def said(prompt, language="en"):
    return " ".join(word for words in spell_out(as_spoken(prompt), language) for word in words)


@pytest.mark.parametrize(
    ("language", "expected", "prompts"),
    [
        ("en", "Seven", ["seven", "Seven", "SEVEN.", "7"]),
        ("en", "Now I go", ["NOW I GO", "now  i go", " Now I go. "]),
        ("en", "The blue spot is here", ["The Blue Spot Is Here", "the blue spot is here"]),
        (
            "en",
            "John has twenty one cats",
            ["John has 21 cats", "John has Twenty-One cats"],
        ),
        ("en", "One thousand, or three point five", ["1,000, or 3.5"]),
        ("en", "The third of nineteen ninety", ["the 3rd of 1990"]),
        ("en", "Zero zero seven", ["007"]),
        ("de", "Ich habe sieben Katzen", ["Ich habe 7 Katzen", "Ich habe Sieben Katzen"]),
        ("fr", "Dix sept", ["17", "dix-sept"]),
        ("ru", "Семь", ["7", "семь"]),
        ("haw", "7", ["7"]),  # no library spells these
    ],
)
def test_prompts_differ_only_by_what_is_said(language, expected, prompts):
    assert {said(prompt, language) for prompt in prompts} == {expected}


@given(st.text(st.sampled_from("aB 019.,-'é七&²٣"), max_size=12), st.sampled_from(["en", "de", "ja", "ar", "haw"]))
def test_every_written_word_is_said_as_something(prompt, language):
    spoken = spell_out(as_spoken(prompt), language)
    assert len(spoken) == len(as_spoken(prompt).split())
    assert all(words and all(words) for words in spoken)


def test_scores_by_hand():
    tokens, word = np.array([0, -3.0, -3.0]), np.array([0, 1, 1])
    text = ScoredText(("ab", "-", "cd"), 4, 2 * word, word, tokens, np.array([0, -1.0, -3.0]), tokens / 3, np.zeros(3))
    prompted, heard = score(text, 2.0, prompted=True), score(text, 3.0, prompted=False).scores
    assert prompted.scores["prompt_probability"] == pytest.approx((1 + 2 * np.exp(-3)) / 3)
    assert prompted.scores["prompt_words_missed"] == pytest.approx(1 - np.exp(-2))
    assert (prompted.scores["prompt_worst_word_nats"], prompted.scores["prompt_shortfall_nats"]) == (6, 2)
    assert prompted.scores["prompt_letters_per_s"] == 2
    np.testing.assert_allclose(prompted.clarity, [1, np.nan, np.exp(-1 / 2)], rtol=1e-6)
    assert heard["heard_words_doubted"] == pytest.approx(6 * (1 - np.exp(-2)) / 2)


def test_a_word_scores_the_same_however_it_is_written(say):
    prompts = ["seven", "Seven", "7", "4"]
    *same, wrong = recognise([say("seven")] * 4, prompts)
    for other in same[1:]:
        assert other.scores == pytest.approx(same[0].scores, abs=0.01)
        assert other.clarity == pytest.approx(same[0].clarity, abs=0.01)
    assert same[0].clarity[0] > wrong.clarity[0] + 0.3


def test_a_word_said_alone_is_heard_once(say):
    words = ["seven", "window", "hello", "computer", "five", "morning"]
    heard = [[word.lower() for word in own.words] for own in recognise(map(say, words), [""] * len(words))]
    assert all(len(set(own)) == len(own) <= 3 for own in heard)
    assert sum(own == [word] for own, word in zip(heard, words, strict=True)) >= 2


def test_real_digits_are_heard_and_told_from_the_wrong_digit(real_data):
    clips = pd.read_csv(real_data / "digits" / "clips.csv").iloc[::9]
    corpus = ws.read(clips.assign(path=[str(real_data / "digits" / path) for path in clips.path]))
    right = ws.measure(corpus, per="word", language="en").clarity
    wrong = ws.measure(ws.read(corpus.clips[["path"]].assign(text="thirty")), per="word", language="en").clarity
    assert (right > wrong).mean() >= 0.9


def _scrambled(speech, piece):
    pieces = np.split(speech, range(piece, len(speech), piece))
    return np.concatenate([pieces[index] for index in np.random.default_rng(0).permutation(len(pieces))])


DAMAGE = {
    "noise": lambda speech: [speech + np.random.default_rng(0).normal(0, sd, len(speech)) for sd in (0.02, 1)],
    "low-pass": lambda speech: [sosfiltfilt(butter(8, hz, fs=16000, output="sos"), speech) for hz in (1500, 200)],
    "scrambling": lambda speech: [_scrambled(speech, piece) for piece in (12000, 240)],
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_no_score_improves_as_damage_rises(say, kind):
    speech = say(SENTENCE)
    clips = [speech, *(isolate_speech(damaged.astype(np.float32)) for damaged in DAMAGE[kind](speech))]
    found = recognise(clips * 2, [SENTENCE] * 3 + [""] * 3)
    prompted, heard = found[:3], found[3:]
    for better, worse in [*pairwise(prompted), *pairwise(heard)]:
        for name, value in better.scores.items():
            if name.endswith(("probability", "confidence", "log_odds")):
                assert worse.scores[name] < value, name
            elif not name.endswith("per_s"):
                assert worse.scores[name] > value, name
    assert prompted[0].clarity.mean() > prompted[1].clarity.mean() > prompted[2].clarity.mean()
    assert not set("[]()*♪") & set("".join(heard[2].words))


@given(st.lists(st.integers(0, 9), max_size=5), st.lists(st.integers(10, 99), min_size=1, max_size=8, unique=True))
def test_a_loop_is_cut_back_to_its_first_round_and_a_real_repetition_stays(opening, phrase):
    assert without_loop(opening + phrase * 5, 4) == opening + phrase
    assert without_loop(opening + phrase * 3, 4) == opening + phrase * 3


@pytest.mark.parametrize("text", ["The children are playing in the garden", "குழந்தைகள் தோட்டத்தில் விளையாடுகிறார்கள்"])
def test_the_budget_holds_a_sentence_in_any_script_but_not_three(text):
    vocabulary = load_encoder(find_encoder(BASE), "cpu").recogniser.vocabulary
    tokens, transcript = vocabulary.encode(text, "ta").tokens, _Transcript(vocabulary, 12 + 30 * 2.5, 444)
    assert all(transcript.extend(token) for token in tokens)
    assert not all(transcript.extend(token) for token in tokens * 2)
    assert transcript.tokens[: len(tokens) + 1] in (tokens, [*tokens, tokens[0]])


def test_no_word_is_dropped_from_a_prompt_longer_than_the_decoder_holds(say):
    words = [*SENTENCE.split(), "&", *["antidisestablishmentarianism"] * 90]
    (found,) = recognise([say(SENTENCE)], [" ".join(words)])
    assert np.isfinite(found.clarity).sum() == len(words)


def test_ctc_scores_numerals_accents_and_a_prompt_too_long_for_its_clip():
    letters = "|ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    recogniser = CtcRecogniser({"<pad>": 0} | {letter: 1 + code for code, letter in enumerate(letters)}, blank=0)
    frames = np.log(np.eye(28)[[1 + letters.index(letter) for letter in "SEVEN|CAFE"]] * 0.972 + 0.001)
    assert recogniser.recognise(frames, "", 1.0, "en").words == ("seven", "cafe")
    np.testing.assert_allclose(recogniser.recognise(frames, "7 café", 1.0, "en").clarity, 0.973, rtol=1e-3)
    too_long = recogniser.recognise(frames, "Seven cafes and a bar", 1.0, "en")
    assert too_long.scores["prompt_words_missed"] == pytest.approx(5, abs=0.01)


def test_a_table_of_words_and_no_transcript_in_the_cache(say, tmp_path, empty_cache):
    soundfile.write(tmp_path / "a.wav", say(SENTENCE), 16000)
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 16000)
    paths = [str(tmp_path / name) for name in ("a.wav", "a.wav", "silent.wav")]
    prompts = ["THE CHILDREN ARE SWIMMING - IN THE GARDEN .", "", "2 words"]
    corpus = ws.read(pd.DataFrame({"path": paths, "text": prompts, "take": ["x", "y", "z"]}))
    ws.measure(corpus, encoder=BASE, language="en")
    table = ws.measure(corpus, per="word", encoder=BASE, language="en")
    prompted, heard, silent = (own for _, own in table.groupby("take"))
    assert list(table) == ["path", "text", "take", "position", "word", "clarity", "note"]
    assert list(prompted.word) == prompts[0].split()
    assert list(prompted.position) == list(range(1, 10))
    assert prompted.word[prompted.clarity.idxmin()] == "SWIMMING"
    assert list(prompted.word[prompted.clarity.isna()]) == ["-", "."]
    assert {"children", "garden"} <= set(heard.word)
    assert heard.clarity.between(0, 1).all()
    assert (list(silent.word), list(silent.note)) == (["2", "words"], ["silent"] * 2)
    assert not any(b"children" in file.read_bytes().lower() for file in empty_cache.iterdir())
    with pytest.raises(ws.InputError, match="need a recogniser"):
        ws.measure(corpus, per="word", encoder="none")
