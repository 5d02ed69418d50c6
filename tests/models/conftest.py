import pandas as pd
import pytest

import weakspeech as ws


@pytest.fixture(scope="session")
def training(voices):
    return ws.read(voices.training)


@pytest.fixture(scope="session")
def new(voices):
    return ws.read(voices.new)


@pytest.fixture(scope="session")
def features(training):
    return ws.extract_features(training, encoder="none")


@pytest.fixture(scope="session")
def new_features(new):
    return ws.extract_features(new, encoder="none")


@pytest.fixture(scope="session")
def severity(voices):
    """The generator's true severity of each new visit."""
    return pd.read_csv(voices.new.parent / "truth.csv").groupby(["speaker", "visit"]).severity.first().to_numpy()


@pytest.fixture(scope="session")
def truth(voices):
    """The true severity of each training clip."""
    return pd.read_csv(voices.training.parent / "truth.csv").severity


@pytest.fixture(scope="session")
def train():
    return lambda corpus, **options: ws.train(corpus, encoder="none", **options)


@pytest.fixture(scope="session")
def model(train, training):
    return train(training, cuts=[50], classes=["low", "high"])
