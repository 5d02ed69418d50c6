"""The docs' links lead somewhere, and their self-contained examples run."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import soundfile

from weakspeech.synthesis import Voice, write_corpus
from weakspeech.synthesis.visit import visit

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize("name", ["python", "label-model", "measures"])
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_corpus("weakspeech-demo/training", speakers=10, rated=6)
    write_corpus("weakspeech-demo/new", speakers=10, clips=1)
    text = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", text, re.DOTALL).group(1)
    assert "assert" in example
    exec(example, {})


def test_the_readme_goes_from_a_folder_and_a_sheet_to_scores(tmp_path):
    for folder, speakers, seed in (("recordings", 16, 0), ("new_recordings", 6, 1)):
        source = write_corpus(tmp_path / str(seed), speakers=speakers, clips=2, seed=seed).parent
        (source / "audio").rename(tmp_path / folder)
    old, new = (pd.read_csv(tmp_path / seed / "truth.csv").groupby("speaker").severity.first() for seed in "01")
    sheet = pd.DataFrame({"Rater 1": old.round(), "Rater 2": old.round() + 4}).head(8)
    sheet.to_csv(tmp_path / "ratings.csv", index_label="ID")
    soundfile.write(tmp_path / "visit.wav", visit(Voice(hnr_db=15), sentences=1).samples, 16000)
    commands = re.findall(r"^weakspeech (.*)", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE)
    for command in commands:
        subprocess.run([sys.executable, "-m", "weakspeech", *shlex.split(command)], cwd=tmp_path, check=True)
    assert (tmp_path / "report.html").exists()
    assert pd.read_csv(tmp_path / "scores.csv", index_col="speaker").score.corr(new) > 0.8
