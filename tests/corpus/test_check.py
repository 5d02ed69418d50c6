import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soxr
from typer.testing import CliRunner

import weakspeech as ws
from weakspeech.cli.app import app


def run(*arguments):
    return CliRunner().invoke(app, ["check", *arguments], catch_exceptions=False)


def test_a_folder_and_a_sheet_become_a_clean_manifest(record, write):
    for name in ("P1_a", "P1_b", "P2_a", "P3_a"):
        record(f"audio/{name}.wav")
    write("out/r.csv", "File;Rater 1;Rater 2\nP1;10;20\nP2;70;60\n")
    result = run("audio", "--ratings", "out/r.csv", "--cuts", "30", "--classes", "low,high", "-o", "out/clips.csv")
    assert result.exit_code == 0
    for line in ["4 in 4 files, 4 seconds", "3 (P1, P2, P3)", "16 kHz (4)", "2 rated, 1 unrated", "low (1), high (1)"]:
        assert line in result.stdout
    assert result.stdout.endswith("No problem found.\n")
    assert pd.read_csv("out/clips.csv").values[2].tolist() == ["../audio/P2_a.wav", "P2", 65]
    with pytest.raises(ws.InputError, match="inputs"):
        run("audio", "--ratings", "out/r.csv", "-o", "out/r.csv")


def test_every_problem_at_once(record, write, voice):
    record("a.wav", voice())
    record("copy.flac", voice())
    record("quiet.wav", np.zeros(16_000))
    record("short.wav", voice(0.02))
    record("unlisted.wav")
    record("b.wav")
    write("text.wav", "Declined")
    rows = "a.wav,A,\ncopy.flac,B,\nquiet.wav,C,\nshort.wav,C,\ntext.wav,C,\nunlistd.wav,D,\nb.wav,,9\n"
    report = str(ws.check(ws.read(write("t.csv", "path,speaker,end\n" + rows))))
    for case in [
        "t.csv, row 2 (a.wav), speaker A = t.csv, row 3 (copy.flac), speaker B",
        "row 4 (quiet.wav): silent",
        "row 5 (short.wav): too short",
        "row 6 (text.wav): damaged, or not audio",
        'row 7: "unlistd.wav" (nearest: "unlisted.wav")',
        'no row (1):\n  unlisted.wav (nearest: "unlistd.wav")',
        "Clips with no speaker",
        "row 8 (b.wav): by 8.0 s",
    ]:
        assert case in report


def test_labels_that_would_stop_training_give_status_2(record, write):
    result = run(write("t.csv", f"path,label\n{record('a.wav')},3\n{record('b.wav')},3\n"))
    assert (result.exit_code, "every rating is" in result.stdout) == (2, True)


@pytest.mark.parametrize("labels", [list(range(12)), ["reflux"] * 6 + ["healthy"] * 6])
@pytest.mark.parametrize("by_telephone, warned", [(range(6), True), (range(0, 12, 2), False)])
def test_bandwidth_that_goes_with_the_label(record, voice, labels, by_telephone, warned):
    for at in range(12):  # saved at the studio's rate, so only the sound can tell
        samples = voice(0.5, 44_100, at)
        if at in by_telephone:
            samples = soxr.resample(soxr.resample(samples, 44_100, 8000), 8000, 44_100)
        record(f"{at}.wav", samples, 44_100)
    frame = pd.DataFrame({"path": [f"{at}.wav" for at in range(12)], "speaker": range(12), "label": labels})
    assert ("Bandwidth goes with the label" in str(ws.check(ws.read(frame)))) == warned


def test_a_plain_manifest_imports_no_other_formats_library(touch, write):
    touch("a.wav")
    write("t.csv", "path\na.wav\n")
    code = "import sys, weakspeech as ws; ws.read('t.csv'); print({'av', 'openpyxl', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, env=os.environ).strip() == "set()"


def test_the_clean_manifest_lacks_what_a_rater_marked_unusable(record, write):
    sheet = write("r.csv", "path,label,status\na.wav,1,\nb.wav,,unusable\nc.wav,2,\n")
    ws.check(ws.read(*(record(f"{name}.wav") for name in "abc"), ratings=sheet)).save("clips.csv")
    assert pd.read_csv("clips.csv").path.tolist() == ["a.wav", "c.wav"]


def test_each_dimension_is_described_and_survives_the_clean_manifest(record, write):
    for name in "ABC":
        record(f"audio/{name}.wav")
    rows = "A,strain,60,64\nB,strain,20,24\nC,strain,40,40\nA,grade,3,3\nB,grade,1,1\n"
    sheet = write("r.csv", "speaker,dimension,R1,R2\n" + rows)
    result = run("audio", "--ratings", sheet, "--scale", "0,100", "--scale", "grade=0,3", "-o", "clips.csv")
    _, strain, grade, _ = result.stdout.split("\n\n")
    assert all(text in strain for text in ["0 to 100", "from 22 to 62", "on 3 shared units: 0.99"])
    assert all(text in grade for text in ["0 to 3", "share 2 units: too few", "1 speaker rated only on others (C)"])
    again = ws.read("clips.csv")
    np.testing.assert_array_equal(again.labels, [[62, 3], [22, 1], [40, np.nan]])
    assert again.dimension("grade").bounds == (0, 3)


def test_the_notes_are_printed_once(record, write, caplog):
    result = run(write("t.csv", f"path,speaker\n{record('a.wav')},P01\n{record('b.wav')},P1\n"))
    assert '"P01", "P1"' in result.stdout
    assert not caplog.messages
