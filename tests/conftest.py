import os
import re
import shutil
import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

pytest.register_assert_rewrite("support", "suites")

from endpoints import Oxigraph, Virtuoso, Vivo  # noqa: E402
from servers import S3, Listener, MariaDb, Nats, Postgres  # noqa: E402
from support import ROOT, Project, memory_folder  # noqa: E402

EXAMPLE = ROOT / "examples/university"
# Crashes are tried on a real disk, and installations link to the package cache there.
ON_DISK = re.compile("crash|fault|soak|installed|deploy/")


@pytest.fixture
def tmp_path(request, tmp_path_factory):
    """In memory where there is room, and then gone after the test."""
    memory = memory_folder()
    if memory and not ON_DISK.search(request.node.nodeid.partition("::")[0]):
        with TemporaryDirectory(prefix="stook-", dir=memory, ignore_cleanup_errors=True) as folder:
            yield Path(folder).resolve()
    else:
        yield tmp_path_factory.mktemp(request.node.originalname[:30])


@pytest.fixture(autouse=True)
def _own_state(tmp_path, monkeypatch):
    """No test may reach the state that the developer's own environment names. Patches end before its folder does."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "OTEL_", "STOOK_")) and "TEST" not in name]:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDb() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with S3() as server:
        yield server


@pytest.fixture
def nats():
    with Nats() as server:
        yield server


@pytest.fixture
def shared_state(postgres, s3, monkeypatch):
    """An empty PostgreSQL database and S3 prefix."""
    for name, value in (postgres.new_place() | s3.new_place()).items():
        monkeypatch.setenv(name, value)


@pytest.fixture(params=["local", "shared"])
def storage(request):
    if request.param == "shared":
        request.getfixturevalue("shared_state")


@pytest.fixture(scope="session")
def oxigraph():
    with Oxigraph() as server:
        yield server


@pytest.fixture(scope="session")
def virtuoso():
    with Virtuoso() as server:
        yield server


@pytest.fixture
def vivo_site():
    with Vivo() as server:
        yield server


@pytest.fixture(params=["oxigraph", "virtuoso", "vivo_site"])
def endpoint(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def listener():
    with Listener() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def project(tmp_path):
    """Its path has what quoting, globbing and URLs get wrong."""
    return Project(tmp_path / "it's [a] 100% é?project")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a module an installed plugin package, for this process and its children."""
    site, modules = tmp_path / "site", []

    def install(module, code, metadata=""):
        (folder := site / f"{module}-1.dist-info").mkdir(parents=True, exist_ok=True)
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1\n{metadata}")
        (folder / "entry_points.txt").write_text(f"[stook]\n{module} = {module}\n")
        (site / f"{module}.py").write_text(code)
        monkeypatch.syspath_prepend(site)
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        monkeypatch.setenv("PYTHONPATH", str(site))
        sys.modules.pop(module, None)
        modules.append(module)

    yield install
    for module in modules:
        sys.modules.pop(module, None)


@pytest.fixture
def university(project):
    """The example, with its first two sources."""
    shutil.copytree(EXAMPLE, project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    project.write("stook.yaml", (EXAMPLE / "stook.yaml").read_text().partition("  papers:")[0])
    return project


@pytest.fixture
def whole_university(university):
    shutil.copy(EXAMPLE / "stook.yaml", university.folder)
    return university


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("STOOK_TEST_DATA")
    if not folder:
        pytest.skip("STOOK_TEST_DATA does not name the folder of real inputs")
    return Path(folder).absolute()
