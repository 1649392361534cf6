import pytest
from lexical import NO_MODEL
from sync_support import Machine

from hipocampo import Kernel


@pytest.fixture(scope="module")
def kernel(database_url, tmp_path_factory):
    """It makes no vectors, which a sync does not carry."""
    home = tmp_path_factory.mktemp("sync")
    with Kernel(home=home, database_url=database_url, plugins=NO_MODEL) as shared:
        yield shared


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "shared"


@pytest.fixture
def machines(kernel, folder):
    return [Machine(kernel, folder) for _ in range(3)]
