import os
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from servers import S3, Postgres  # noqa: E402
from support import LOCAL, ROOT, Project  # noqa: E402


@pytest.fixture(autouse=True)
def _own_state(monkeypatch):
    """No test may reach the state that the developer's own environment names."""
    for name in [*LOCAL, *(name for name in os.environ if name.startswith("AWS_"))]:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with S3() as server:
        yield server


@pytest.fixture(params=["local", "shared"])
def storage(request, monkeypatch):
    """SQLite and a folder; or an empty PostgreSQL database and S3 prefix."""
    if request.param == "shared":
        for server in ("postgres", "s3"):
            for name, value in request.getfixturevalue(server).new_place().items():
                monkeypatch.setenv(name, value)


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
