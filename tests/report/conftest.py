import pytest

from tests.scripted import Scripted, make_run


@pytest.fixture(scope="session")
def standard(tmp_path_factory):
    """A small `standard` run on twins, which keeps the lighter face of most pairs. Leave it as it is."""
    folder = tmp_path_factory.mktemp("standard")
    return make_run(folder, Scripted(lighter=0.85), report=True, protocol="standard", budget=1500, seed=1)
