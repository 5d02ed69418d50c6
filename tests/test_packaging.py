"""What the package needs is declared, and what it does not need is optional."""

import ast
import json
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import numpy as np
import pytest

import weakspeech as ws

ROOT = Path(__file__).parent.parent


def normal(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")


def test_the_dependencies_are_what_the_source_imports():
    imported = set()
    for file in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    providers = packages_distributions()
    outside = imported - {*sys.stdlib_module_names, "weakspeech", "transformers", "distributed"}  # two are extras
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert {normal(providers[module][0]) for module in outside} == set(map(normal, project["dependencies"]))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "wav2vec2"}))
    (tmp_path / "model.safetensors").write_bytes(b"\x02" + bytes(7) + b"{}")
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.delitem(sys.modules, "weakspeech.features.encoders.wav2vec", raising=False)
    with pytest.raises(ws.InputError, match='extra "wav2vec"'):
        ws.measure(ws.from_arrays([np.sin(np.arange(16_000) / 10)], 16_000), encoder=str(tmp_path), language="en")
