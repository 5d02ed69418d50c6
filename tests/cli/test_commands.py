import io
import shutil
import subprocess
import sys

import pandas as pd
import pytest

NONE = ("--encoder", "none")
HEAVY = {"torch", "transformers", "sklearn", "matplotlib", "av", "openpyxl", "distributed"}


def run(*arguments, status=0, python=(), cwd=None):
    command = [sys.executable, *python, "-m", "weakspeech", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def imported(*arguments):
    lines = run(*arguments, python=["-X", "importtime"]).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


@pytest.fixture(scope="module")
def model(voices, tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "model.wss"
    assert run("train", voices.training, *NONE, "--cuts", "50", "--classes", "low,high", "-o", path).stdout == ""
    return path


def test_predict_and_info(model, voices):
    table = pd.read_csv(io.StringIO(run("predict", model, voices.new, "--per", "speaker").stdout))
    assert table.score.corr(pd.read_csv(voices.new).groupby("speaker").label.mean().reset_index().label) > 0.9
    files = sorted((voices.new.parent / "audio").iterdir())[:2]
    assert list(pd.read_csv(io.StringIO(run("predict", model, *files).stdout)).path) == list(map(str, files))
    info = run("info", model).stdout
    assert all(fact in info for fact in ("low < high", "higher is worse", "30 speakers", "sentence, vowel"))


def test_label_takes_a_rules_file_and_a_model(model, voices, tmp_path):
    (tmp_path / "mine.py").write_text("import weakspeech as ws\n@ws.rule\ndef low(clip): return clip.measures['f0_hz']")
    done = run("label", voices.new, *NONE, "--rules", "mine.py", "--rules", model, "-o", "out.xlsx", cwd=tmp_path)
    assert {"vote_low", "vote_model.wss", "weak_label", "reliability"} <= set(pd.read_excel(tmp_path / "out.xlsx"))
    assert done.stdout.split()[:6] == ["rule", "family", "coverage", "agreement", "direction", "weight"]


def test_a_manifest_saved_in_other_ways_gives_identical_predictions(voices, tmp_path):
    shutil.copytree(voices.training.parent / "audio", tmp_path / "audio")
    table = pd.read_csv(voices.training)
    table.to_csv(tmp_path / "plain.csv", index=False)
    table.to_excel(tmp_path / "book.xlsx", index=False, startrow=2)
    table.to_json(tmp_path / "lines.jsonl", orient="records", lines=True)
    table.to_csv(tmp_path / "wide.tsv", index=False, sep="\t", encoding="utf-16", na_rep="n/a")
    windows = table.assign(path=table.path.str.replace("/", "\\")).rename(columns={"speaker": "Speaker ID "})
    windows.to_csv(tmp_path / "european.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    outputs = set()
    for name in ("plain.csv", "book.xlsx", "lines.jsonl", "wide.tsv", "european.csv"):
        run("train", name, *NONE, "-o", "m.wss", cwd=tmp_path)
        outputs.add(run("predict", "m.wss", voices.new, cwd=tmp_path).stdout)
    assert len(outputs) == 1


def test_no_output_replaces_an_input(model, voices, tmp_path):
    (tmp_path / "mine.py").write_text("import weakspeech as ws\nmine = ws.rule(lambda clip: 1)")
    audio = voices.new.parent / "audio" / "s01_1_1.wav"
    for *command, target in [
        ("measure", voices.new, audio),
        ("label", voices.new, voices.new),
        ("suggest", voices.training, "-n", "1", voices.training),
        ("train", voices.new, "--rules", tmp_path / "mine.py", tmp_path / "mine.py"),
        ("predict", model, voices.new, model),
    ]:
        before = target.read_bytes()
        reason = "one of this run's inputs" if target.suffix == ".csv" else "one of those suffixes"
        assert reason in run(*command, "-o", target, status=2).stderr
        assert target.read_bytes() == before


def test_mistakes_exit_with_2_and_a_message(voices, tmp_path):
    (tmp_path / "no-path.csv").write_text("speaker,label\na,1\n")
    assert "path" in run("train", tmp_path / "no-path.csv", "-o", tmp_path / "m.wss", status=2).stderr
    assert "not a weakspeech model" in run("info", voices.new, status=2).stderr
    assert "does not exist" in run("train", voices.new, "-o", tmp_path / "gone" / "m.wss", status=2).stderr
    assert "other files" in run("demo", tmp_path, status=2).stderr


def test_commands_import_only_what_they_need(model, voices):
    assert not imported("--help") & {"numpy", "pandas", *HEAVY}
    assert not imported("predict", model, voices.new) & HEAVY


def test_the_demo_says_that_it_is_synthetic(tmp_path):
    said = run("demo", tmp_path / "demo", *NONE).stdout
    assert "synthetic" in said
    assert {"model.wss", "scores.csv", "report.html"} <= {path.name for path in (tmp_path / "demo").iterdir()}


@pytest.mark.parametrize("command", [("suggest", "-n", "2", *NONE), ("check",)])
@pytest.mark.parametrize("filled", ["path,label\na.wav,3\n", "path,label,Rater 1\na.wav,,3\n"])
def test_a_blank_sheet_never_replaces_a_filled_one(voices, tmp_path, command, filled):
    (sheet := tmp_path / "next.csv").write_text(filled)
    assert "holds ratings" in run(*command, voices.new.parent / "audio", "-o", sheet, status=2).stderr
    assert sheet.read_text() == filled


def test_an_output_is_what_its_suffix_says(voices, tmp_path):
    assert "a table is written as .csv" in run("check", voices.new, "-o", tmp_path / "clips.xls", status=2).stderr


@pytest.mark.parametrize("command", ["check -o out.csv", "evaluate --encoder none --no-curves --predictions out.csv"])
def test_a_closed_pipe_does_not_cost_the_files(voices, tmp_path, command):
    arguments = [sys.executable, "-u", "-m", "weakspeech", *command.split(), voices.training]
    with subprocess.Popen(arguments, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert len(pd.read_csv(tmp_path / "out.csv")) == 120
