import pytest
from teams import BACKENDS, team_on


@pytest.fixture(params=BACKENDS)
def team(request, tmp_path):
    with team_on(request.param, tmp_path, own_indices=False) as found:
        yield found
