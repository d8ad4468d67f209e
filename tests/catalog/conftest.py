import pytest
from teams import BACKENDS, team_on

from unspool.catalog import api
from unspool.catalog.remote import RemoteFinder
from unspool.remote.push import Pusher
from unspool.remote.server import Server


@pytest.fixture(params=["local", *BACKENDS[1:]])
def every_catalog(request, store, tmp_path, monkeypatch):
    """Gives a function for the catalog of the test's store.

    For a cluster, each question first pushes the store, and goes through a server.
    """
    if request.param == "local":
        yield api.open_catalog
        return
    with team_on(request.param, tmp_path, own_indices=False) as team:
        fleet = Server(team.url, team.tokens.create("fleet", "write", scores=True))
        pusher = Pusher(store, fleet, team.warnings.append)

        def pushed(catalog):
            pusher.catch_up()
            assert not team.warnings
            return catalog

        remote = RemoteFinder(Server(team.url, team.reader))
        monkeypatch.setattr(api, "_finder", lambda *_: pushed(remote))
        yield lambda: pushed(team.catalog)
