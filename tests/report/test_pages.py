import json
import logging
import sys
from dataclasses import replace

import pandas as pd
import pytest
from browsers import UNREADABLE

import weakspeech as ws
from weakspeech.cli import main
from weakspeech.synthesis import write_corpus

MARKUP = "<img src=x onerror=alert(1)>$^&\"'"
CLASSES = [f"{MARKUP} low", "高い"]


def run(*arguments):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["weakspeech", *map(str, arguments)])
        patch.setattr(logging.getLogger("weakspeech"), "handlers", [])  # so that the handler that `main` adds goes
        main()
    return stop.value.code


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Twelve speakers seen twice, whose names and metadata are markup."""
    manifest = write_corpus(tmp_path_factory.mktemp("pages"), speakers=12, rated=10, clips=2, visits=2)
    table = pd.read_csv(manifest)
    table.assign(speaker=MARKUP + table.speaker, site=table.site + "W" * 97, **{MARKUP: MARKUP + table.sex}).to_csv(
        manifest, index=False
    )
    return manifest.parent


@pytest.fixture(scope="module")
def evaluation(folder):
    return ws.evaluate(ws.read(folder / "clips.csv"), group="site", encoder="none", cuts=[50], classes=CLASSES)


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test if the page asks the network for anything or a script goes wrong."""
    page, faults = browser.new_page(), []
    page.on(
        "request",
        lambda request: request.url.startswith("data:") or request.is_navigation_request() or faults.append(request),
    )
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))

    def open_file(path):
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert not faults


def test_the_report_in_a_browser(evaluation, tmp_path, visit):
    evaluation.save(tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.locator("#summary dd").all_inner_texts() == evaluation.to_dict()["summary"]
    plots = set(page.eval_on_selector_all("img", "all => all.map(img => img.naturalWidth && img.parentNode.id)"))
    assert plots == {
        *("scores", "confusion_matrix", "score_calibration", "class_calibration"),
        *("change", "baselines", "learning_curve", "alpha"),
    }
    assert page.locator("#metrics thead th").all_inner_texts()[1:] == ["By clip", "By visit (as rated)", "By speaker"]
    assert page.locator("#speaker-table td").first.inner_text() == f"{MARKUP}s01"

    for descending in (False, True):
        page.get_by_role("button", name="Error", exact=False).first.click()
        errors = [float(text) for text in page.locator("#speaker-table td:nth-child(7)").all_inner_texts()]
        assert len(errors) == 10 and errors == sorted(errors, reverse=descending)

    page.set_viewport_size({"width": 690, "height": 900})  # the printable width of A4
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 690
    assert page.eval_on_selector(".tall", "box => box.scrollHeight <= box.clientHeight")


def test_the_report_reads_on_a_phone_in_the_dark_and_in_print(evaluation, tmp_path, tab):
    evaluation.save(tmp_path / "report.html")
    for width, dark, printed in [(390, False, False), (390, True, False), (690, True, True), (1000, False, False)]:
        tab.open(tmp_path / "report.html", width, dark=dark, printed=printed)
        assert tab.evaluate(UNREADABLE) == []
        is_white = tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
        assert is_white == (printed or not dark)


def test_the_command_writes_its_three_files(folder, tmp_path, capsys):
    outputs = ["-o", tmp_path / "r.html", "--json", tmp_path / "r.json", "--predictions", tmp_path / "p.csv"]
    assert run("evaluate", folder / "clips.csv", "--encoder", "none", "--group", "site", "--no-curves", *outputs) == 0
    found = json.loads((tmp_path / "r.json").read_text("utf-8"), parse_constant=pytest.fail)
    assert found["level"] == "visit" and found["ratings"] == 20 and found["change"]["speakers"] == 10
    for figure in (found["metrics"]["uar"], found["metrics"]["r"], found["baselines"]["rules_only"]["difference"]["r"]):
        assert figure["lower"] < figure["value"] <= figure["upper"]
    assert set(found["baselines"]) == {"majority", "rules_only", "trusted_only", "shuffled_weak", "linear_probe"}
    assert found["baselines"]["majority"]["uar"] == {"value": 0.5, "lower": 0.5, "upper": 0.5}
    assert found["summary"][0] in " ".join(capsys.readouterr().out.split())
    assert pd.read_csv(tmp_path / "p.csv").score.count() == 48 and (tmp_path / "r.html").stat().st_size


def test_a_test_set_is_read_with_the_same_options(folder, tmp_path):
    table = pd.read_csv(folder / "clips.csv").rename(columns={"label": "x"})
    table[:24].to_csv(folder / "train.csv", index=False)
    table[24:].to_csv(folder / "test.csv", index=False)
    options = ["--column", "label=x", "--encoder", "none", "--alpha", "0", "--json", tmp_path / "r.json"]
    assert run("evaluate", folder / "train.csv", "--test", folder / "test.csv", *options) == 0
    assert json.loads((tmp_path / "r.json").read_text("utf-8"))["speakers"] == 4
    assert run("evaluate", folder / "train.csv", "--test", folder / "train.csv", *options) == 2


def test_what_the_reader_noticed_reaches_the_page_and_the_json(evaluation, tmp_path):
    dataset = evaluation.results.dataset
    corpus = replace(dataset.corpus, assumptions=("Times are in <b>ms</b>.",), problems=("Two rows are alike.",))
    dataset = replace(dataset, features=replace(dataset.features, corpus=corpus))
    noticed = ws.Evaluation(replace(evaluation.results, dataset=dataset))
    found = noticed.to_dict()
    assert (found["assumptions"], found["problems"]) == (["Times are in <b>ms</b>."], ["Two rows are alike."])
    noticed.save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Times are in &lt;b&gt;ms&lt;/b&gt;." in page and "Two rows are alike." in page


def test_no_output_replaces_an_input(evaluation, folder):
    assert run("evaluate", folder / "clips.csv", "--predictions", folder / "clips.csv") == 2
    with pytest.raises(ws.InputError, match="a page is written as"):
        evaluation.save(folder / "clips.csv")
