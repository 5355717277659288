import os
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import ROOT, Project  # noqa: E402


@pytest.fixture
def project(tmp_path):
    """Its path has what quoting, globbing and URLs get wrong."""
    return Project(tmp_path / "it's [a] 100% é?project")


@pytest.fixture
def university(project):
    shutil.copytree(
        ROOT / "examples/university", project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*")
    )
    return project


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("STOOK_TEST_DATA")
    if not folder:
        pytest.skip("STOOK_TEST_DATA does not name the folder of real inputs")
    return Path(folder).absolute()
