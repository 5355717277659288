import os
from unittest import mock

import pytest

import stook
from clinic import clinic
from support import Project


@pytest.fixture(scope="session")
def synced_clinic(tmp_path_factory):
    """For tests that change nothing."""
    project = clinic(Project(tmp_path_factory.mktemp("clinic")))
    with mock.patch.dict(os.environ, {name: "" for name in os.environ if name.startswith("STOOK_")}):
        project.sync()
    return project


@pytest.fixture
def app(synced_clinic):
    with stook.open(synced_clinic.folder) as opened:
        yield opened
