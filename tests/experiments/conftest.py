import os

import pytest
from planted import PlantedModel


@pytest.fixture
def model(monkeypatch):
    """The only model that the environment names."""
    for name in [name for name in os.environ if name.endswith(("_KEY", "_URL", "_BASE", "_TOKEN"))]:
        monkeypatch.delenv(name)
    with PlantedModel().running() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server
