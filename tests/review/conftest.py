import socket
from contextlib import contextmanager
from unittest import mock

import pandas as pd
import pytest

from weakspeech import Config, extract_features, read
from weakspeech.pipeline.training_set import prepare
from weakspeech.reviewing.choose_form import FormOptions
from weakspeech.reviewing.serve import open_session, serving
from weakspeech.synthesis import write_corpus


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    """Twenty unrated synthetic speakers, each with two visits of a vowel and a sentence."""
    return write_corpus(tmp_path_factory.mktemp("voices"), speakers=20, rated=0, clips=2, visits=2)


@pytest.fixture(scope="session")
def corpus(manifest):
    return read(manifest)


@pytest.fixture(scope="session")
def severity(manifest):
    """Each clip's true severity, in whole points."""
    return pd.read_csv(manifest.with_name("truth.csv")).severity.round().astype(int).to_numpy()


@pytest.fixture(scope="session")
def features(corpus):
    return extract_features(corpus, encoder="none")


@pytest.fixture
def sheet(tmp_path):
    return tmp_path / "review.csv"


@pytest.fixture(scope="session")
def open_sheet(features):
    """Opens a session, as a start of the server does. Sessions share the slow work that reads no rating."""
    prepared = {}

    def prepare_once(features, config, *, to_rate_per):
        key = features.measures, to_rate_per, len(config.rules), config.classes, features.corpus.dimensions
        if key not in prepared:
            prepared[key] = prepare(features, config, to_rate_per=to_rate_per)
        return prepared[key]

    def make(output, data=features, per="visit", rater="A", **options):
        of_form = {name: options.pop(name) for name in ("form", "dimensions", "question") if name in options}
        with mock.patch("weakspeech.pipeline.suggest.prepare", prepare_once):
            return open_session(data, output, per, rater, FormOptions(**of_form), Config(encoder="none", **options))

    return make


@pytest.fixture
def start(open_sheet, features, sheet):
    return lambda data=features, output=sheet, **options: open_sheet(output, data, **options)


@pytest.fixture
def head():
    """The item that a session shows, with what the page is never told."""
    return lambda session, queue="main": session._items[session.view()[queue][0]["id"]]


@pytest.fixture
def rate(head, severity):
    """Gives a session's next items their true severity, and returns them."""

    def give(session, number=1):
        items = []
        for _ in range(number):
            items.append(head(session))
            session.answer(
                items[-1].id, "rated", [str(severity[items[-1].clips[0]])] * len(session.store.form.questions)
            )
        return items

    return give


@pytest.fixture
def rows(sheet):
    return lambda: pd.read_csv(sheet, dtype=str, keep_default_na=False, encoding="utf-8-sig")


@pytest.fixture
def serve():
    @contextmanager
    def run(session):
        with socket.create_server(("127.0.0.1", 0)) as listener, serving(session, listener) as addresses:
            yield addresses

    return run
