import pytest

from elicitlab.settings import Settings


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    """Of an empty database of each kind."""
    url = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None
    return Settings(data_dir=tmp_path, database_url=url, storage_url=None, broker_url=None)
