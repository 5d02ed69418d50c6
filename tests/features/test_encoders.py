from itertools import groupby, product

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

import weakspeech as ws
from weakspeech.features.encoders.ctc import align
from weakspeech.features.encoders.encoder import Utterance
from weakspeech.features.encoders.loading import load_encoder
from weakspeech.features.encoders.source import CTC_FAMILY, find_encoder
from weakspeech.features.encoders.whisper import Whisper
from weakspeech.features.encoders.whisper_recogniser import share_words

TINY, CTC = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"
SENTENCES = ["The children are playing in the garden", "Please open the window", "We will have dinner at seven today"]


@pytest.fixture(scope="module")
def exact():
    return Whisper(find_encoder(TINY), "cpu", torch.float32)


def test_our_forward_pass_equals_that_of_transformers(exact, say):
    from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

    speech = np.pad(say(SENTENCES[0]), (0, 480_000))[:480_000]
    folder, tokens = find_encoder(TINY).folder, [50258, 50259, 50359, 50363, 440, 2227, 366]
    features = WhisperFeatureExtractor.from_pretrained(folder)(speech, sampling_rate=16000, return_tensors="pt")
    with torch.inference_mode():
        stock = WhisperForConditionalGeneration.from_pretrained(folder)
        theirs = stock(features.input_features, decoder_input_ids=torch.tensor([tokens]), output_hidden_states=True)
        decoder = exact.recogniser.decoding.decoder
        states = exact.network.last_states([speech[:32000], speech])  # beside another clip
        whole = decoder.logits(decoder.forward(decoder.start(states), torch.tensor([tokens, tokens])))[1]
        cache = decoder.start(states)
        decoder.forward(cache, torch.tensor([tokens[:4]] * 2))
        cache = cache.select([1])
        for token in tokens[4:]:
            (last,) = decoder.logits(decoder.forward(cache, torch.tensor([[token]])))
    np.testing.assert_allclose(whole, theirs.logits[0], atol=5e-3)
    np.testing.assert_allclose(last[0], theirs.logits[0, -1], atol=5e-3)


@pytest.mark.parametrize("dtype", [torch.int16, torch.bfloat16])
def test_a_clip_does_not_depend_on_its_batch(exact, say, dtype):
    encoder = Whisper(find_encoder(TINY), "cpu", dtype)
    with torch.inference_mode():  # 30 s of audio is slow where bfloat16 is emulated
        encoder.recogniser.decoding._padding = exact.recogniser.decoding._padding
    clips = [Utterance(say(text), prompt, True) for text in SENTENCES[:2] for prompt in (text, "")]
    for clip, together in zip(clips, encoder.process(clips, "en"), strict=True):
        (alone,) = encoder.process([clip], "en")
        np.testing.assert_allclose(alone.embedding, together.embedding, atol=2e-3)
        assert alone.recognition.scores == pytest.approx(together.recognition.scores, abs=0.02)


@pytest.mark.parametrize("name", [TINY, CTC])
def test_the_recogniser_follows_the_right_prompt_and_not_a_wrong_one(say, name):
    speech = say(SENTENCES[0])
    noisy = speech + np.random.default_rng(0).normal(0, 0.08, len(speech)).astype(np.float32)
    cases = [(speech, SENTENCES[0]), (speech, SENTENCES[2]), (speech, ""), (noisy, "")]
    right, wrong, clear, masked = load_encoder(find_encoder(name), "cpu").process(
        [Utterance(*case, True) for case in cases], "en"
    )
    assert right.recognition.scores["prompt_words_missed"] + 2 < wrong.recognition.scores["prompt_words_missed"] <= 7
    assert clear.recognition.scores["heard_probability"] > masked.recognition.scores["heard_probability"]
    assert right.recognition.clarity.mean() > wrong.recognition.clarity.mean() + 0.3
    assert "heard_probability" not in right.recognition.scores


def test_an_english_recogniser_abstains_in_italian(say):
    (output,) = load_encoder(find_encoder(CTC), "cpu").process([Utterance(say(SENTENCES[1]), "Apri", True)], "it")
    assert output.recognition.scores == {}
    assert output.embedding.shape == (5 * 768 + 2 * 3072,)


@pytest.mark.parametrize("kind", CTC_FAMILY)
def test_every_kind_of_the_wav2vec_family_gives_an_embedding(say, kind, tmp_path):
    from transformers import AutoConfig, AutoModel

    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2, "conv_dim": [16] * 7}
    AutoModel.from_config(AutoConfig.for_model(kind, num_hidden_layers=6, **sizes)).save_pretrained(tmp_path)
    (output,) = load_encoder(find_encoder(str(tmp_path)), "cpu").process([Utterance(say("Hello"), "", True)], "en")
    assert np.isfinite(output.embedding).sum() == 5 * 32 + 2 * 48


def test_a_held_vowel_gets_no_invented_words(exact, say):
    assert exact.process([Utterance(say("ah"), "", False)], "en")[0].recognition.scores == {}


def test_a_passage_past_30_s_is_heard_to_its_end(exact, say):
    passage = ". ".join(SENTENCES * 6)
    speech = say(passage)
    spoilt = np.concatenate([speech[: 31 * 16000], speech[31 * 16000 :][::-1]])
    whole, ending_badly = exact.process([Utterance(samples, passage, True) for samples in (speech, spoilt)], "en")
    assert len(speech) > 35 * 16000
    assert whole.recognition.scores["prompt_missed_share"] < 0.2
    assert np.isfinite(whole.recognition.clarity).sum() == len(passage.split())
    assert ending_badly.recognition.scores["prompt_words_missed"] > whole.recognition.scores["prompt_words_missed"] + 3
    assert np.abs(whole.embedding - ending_badly.embedding).max() > 0.01


def test_the_language_is_detected(say, tmp_path):
    soundfile.write(
        tmp_path / "a.wav", say("Guten Morgen, wir gehen heute mit der ganzen Familie in die Stadt", "de"), 16000
    )
    model = ws.measure(ws.read(tmp_path / "a.wav"))
    given_de, given_en = (ws.measure(ws.read(tmp_path / "a.wav"), language=code) for code in ("de", "en"))
    pd.testing.assert_frame_equal(model, given_de)
    assert given_de.language_log_odds[0] > given_en.language_log_odds[0]
    with pytest.raises(ws.InputError, match='no language "klingon"'):
        ws.measure(ws.read(tmp_path / "a.wav"), language="Klingon")


def test_words_go_to_the_window_that_heard_them():
    heard = [["One", "too", "three,"], ["for", "five", "six", "seven."]]
    words = ["one", "two", "three", "four", "five", "six", "seven"]
    assert share_words(words, heard) == [0, 3, 7]


@given(st.integers(0, 1000), st.lists(st.integers(1, 2), min_size=1, max_size=4))
def test_alignment_lies_on_the_best_of_all_paths(seed, codes):
    frames = np.log(np.random.default_rng(seed).dirichlet(np.ones(3), 5))
    paths = [path for path in product(range(3), repeat=5) if [c for c, _ in groupby(path) if c] == codes]
    places = align(frames, np.array(codes), 0)
    if not paths:
        assert (places == -1).all()
        return
    best = max(paths, key=lambda path: frames[range(5), path].sum())
    runs = [list(times) for code, times in groupby(range(5), best.__getitem__) if code]
    assert list(places) == [max(run, key=lambda time: frames[time, best[time]]) for run in runs]
