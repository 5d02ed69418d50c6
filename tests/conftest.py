import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from browsers import ChromiumTab, start_firefox
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """With several workers, a folder's tests stay together, so that its session fixtures are made once."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests share one cache, and never the user's."""
    os.environ["WEAKSPEECH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public corpora that WEAKSPEECH_DATA names."""
    if not os.environ.get("WEAKSPEECH_DATA"):
        pytest.skip("WEAKSPEECH_DATA is not set")
    return Path(os.environ["WEAKSPEECH_DATA"])


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, driven by Playwright."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    """A tab of headless Firefox."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not on PATH")
    with start_firefox(program, tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    """Runs the test in each browser. See browsers.py."""
    if request.param == "firefox":
        yield request.getfixturevalue("firefox")
    else:
        with request.getfixturevalue("browser").new_page() as page:
            yield ChromiumTab(page)


@pytest.fixture(scope="session")
def voices(tmp_path_factory):
    """Synthetic corpora: `training` has 12 of 30 speakers rated, and `new` has 12 others at two visits, all rated."""
    from weakspeech.synthesis import write_corpus

    folder = tmp_path_factory.mktemp("voices")
    return SimpleNamespace(
        training=write_corpus(folder / "training", speakers=30, rated=12, seed=0),
        new=write_corpus(folder / "new", speakers=12, visits=2, seed=1),
    )


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WEAKSPEECH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
