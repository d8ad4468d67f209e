import model_server
import pytest
from lab import Lab

from unspool.recorder import faults


@pytest.fixture
def lab(monkeypatch):
    """Fails the test if unspool has warned of a fault of its own."""
    monkeypatch.setattr(faults, "_warned", set())
    with model_server.start() as server:
        for name, value in model_server.client_env(server.url).items():
            monkeypatch.setenv(name, value)
        lab = Lab(server)
        with lab.runner:
            yield lab
    assert faults._warned == set()
