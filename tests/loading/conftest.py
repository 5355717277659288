import pytest

from orchard import Orchard, owned_database


@pytest.fixture(scope="session")
def owners_url(postgres):
    return owned_database(postgres)


@pytest.fixture
def pg(owners_url, tmp_path):
    return Orchard(tmp_path, owners_url)


@pytest.fixture
def lite(tmp_path):
    return Orchard(tmp_path)


@pytest.fixture(params=["pg", "lite"])
def db(request):
    return request.getfixturevalue(request.param)
