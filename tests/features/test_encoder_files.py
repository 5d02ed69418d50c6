"""Encoders as they lie on users' disks: fine-tuned, sharded, half downloaded or damaged."""

import hashlib
import json
import shutil
from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import weakspeech as ws
from weakspeech.features.encoders import weights
from weakspeech.features.encoders.loading import load_encoder
from weakspeech.features.encoders.source import find_encoder
from weakspeech.features.encoders.whisper_vocabulary import WhisperVocabulary

TINY = "openai/whisper-tiny"
TENSORS = {"first": torch.arange(2_000_000.0), "second": torch.ones(3).bfloat16(), "third": torch.zeros(2, 2)}


def saved(folder, shards, name="model.safetensors"):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text('{"model_type": "hubert"}')
    save = save_file if name.endswith("safetensors") else torch.save
    files = [name] if len(shards) == 1 else [name.replace(".", f"-{part}.") for part in range(len(shards))]
    for file, shard in zip(files, shards, strict=True):
        save(shard, folder / file)
    if len(shards) > 1:
        weight_map = {tensor: file for file, shard in zip(files, shards, strict=True) for tensor in shard}
        (folder / f"{name}.index.json").write_text(json.dumps({"weight_map": weight_map}))
    return folder


def linked(folder, *names):
    for name in names:
        (folder / name).symlink_to(find_encoder(TINY).folder / name)
    return folder


@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin"])
def test_the_fingerprint_covers_every_weight_however_it_is_stored(tmp_path, name):
    whole = find_encoder(saved(tmp_path / "whole", [TENSORS])).id.fingerprint
    shards = [{key: TENSORS[key]} for key in reversed(TENSORS)]
    assert find_encoder(saved(tmp_path / "sharded", shards, name)).id.fingerprint == whole
    changed = TENSORS["first"].clone()
    changed[1_234_567] += 1
    assert find_encoder(saved(tmp_path / "whole", [TENSORS | {"first": changed}])).id.fingerprint != whole


def test_the_fingerprint_is_computed_once(tmp_path, monkeypatch):
    first = find_encoder(saved(tmp_path, [TENSORS]))
    monkeypatch.setattr(weights, "read_weights", None)
    assert find_encoder(tmp_path) == first


def test_a_model_file_of_format_1_still_finds_its_folder(tmp_path):
    source, other = find_encoder(saved(tmp_path / "a", [TENSORS])), find_encoder(TINY)
    content = (source.folder / "model.safetensors").read_bytes()
    blocks = b"".join(content[(start := len(content) * block // 512) : start + 1024] for block in range(512))
    stored = replace(source.id, fingerprint=hashlib.sha256(blocks).hexdigest()[:16])
    assert source.matches(stored)
    assert source.matches(source.id)
    assert not other.matches(stored)


@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin"])
def test_a_missing_shard_is_named(tmp_path, name):
    lost = name.replace(".", "-1.")
    (saved(tmp_path, [{key: value} for key, value in TENSORS.items()], name) / lost).unlink()
    with pytest.raises(ws.InputError, match=f"it has no {lost}"):
        find_encoder(tmp_path)


def test_wav2vec_weights_under_other_names_are_refused(tmp_path):
    from transformers import AutoConfig, AutoModel

    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2, "conv_dim": [16] * 7}
    AutoModel.from_config(AutoConfig.for_model("hubert", num_hidden_layers=1, **sizes)).save_pretrained(tmp_path)
    renamed = {f"module.{name}": value.clone() for name, value in load_file(tmp_path / "model.safetensors").items()}
    save_file(renamed, tmp_path / "model.safetensors")
    with pytest.raises(ws.InputError, match=r"it lacks \d+ of the weights"):
        load_encoder(find_encoder(tmp_path), "cpu")


def test_a_whisper_that_lacks_a_layer_is_refused(tmp_path):
    config = find_encoder(TINY).read_json("config.json") | {"decoder_layers": 5}
    (linked(tmp_path, "model.safetensors", "tokenizer.json") / "config.json").write_text(json.dumps(config))
    with pytest.raises(ws.InputError, match=r"it lacks \d+ of the weights .* decoder\.layers\.4"):
        load_encoder(find_encoder(tmp_path), "cpu")


@pytest.mark.parametrize("special_tokens", ["added_tokens.json", "tokenizer_config.json"])
def test_a_tokenizer_saved_as_vocab_and_merges_gives_the_same_tokens(tmp_path, special_tokens):
    usual = load_encoder(find_encoder(TINY), "cpu").recogniser.vocabulary
    usual.tokenizer.model.save(str(linked(tmp_path, "config.json", "model.safetensors", special_tokens)))
    older, text = WhisperVocabulary(find_encoder(tmp_path), 51865, "cpu"), "Größe, isn't it? 七 apples"
    assert older.encode(text, "de").tokens == usual.encode(text, "de").tokens
    assert (older.texts, older.opening("de"), older.end) == (usual.texts, usual.opening("de"), usual.end)


def test_a_half_downloaded_encoder_is_completed(tmp_path, monkeypatch):
    whole, asked = find_encoder(TINY), []

    def download(name, revision, allow_patterns):
        asked.append((revision, allow_patterns))
        shutil.copy(whole.folder / "tokenizer.json", tmp_path)
        return str(tmp_path)

    config = linked(tmp_path, "config.json", "model.safetensors") / "config.json"
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: str(config))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert find_encoder(TINY).id.fingerprint == find_encoder(TINY).id.fingerprint == whole.id.fingerprint
    assert asked == [(tmp_path.name, ["*.json", "merges.txt"])]


def test_a_path_serves_as_the_encoder(voices, tmp_path):
    corpus, folder = ws.read(voices.new).select([0]), find_encoder(TINY).folder
    by_path, by_name = (ws.measure(corpus, encoder=encoder, language="en") for encoder in (folder, TINY))
    np.testing.assert_array_equal(by_path.select_dtypes("number"), by_name.select_dtypes("number"))
    with pytest.raises(ws.InputError, match="there is no such folder"):
        ws.measure(corpus, encoder=tmp_path / "gone")


@pytest.mark.parametrize("content", [None, "{}", '{"model_type": "bert"}', '{"model_type": "hubert"}'])
def test_an_encoder_that_cannot_be_loaded_names_the_way_out(tmp_path, content):
    if content:
        (tmp_path / "config.json").write_text(content)
        (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ws.InputError, match='encoder="none"'):
        find_encoder(tmp_path)
